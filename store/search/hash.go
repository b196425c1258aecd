package search

import "encoding/binary"

// These hashes are FNV-1a. hash/fnv cannot go on from a hash that was stored.
const (
	emptyHash = 14695981039346656037
	hashPrime = 1099511628211
)

func hashString[T string | []byte](hash uint64, s T) uint64 {
	for i := range len(s) {
		hash = (hash ^ uint64(s[i])) * hashPrime
	}
	return hash
}

func hashNumber(hash, n uint64) uint64 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], n)
	return hashString(hash, bytes[:])
}
