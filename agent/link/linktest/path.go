package linktest

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	minPacketBytes = 1500
	maxPacketBytes = 64 << 10
	// maxPackets bounds a direction that has no rate to bound it.
	maxPackets = 1024
)

// path is one forwarded connection.
type path struct {
	near, far *net.TCPConn
	stalled   atomic.Bool
	gone      chan struct{}
	once      sync.Once
}

type packet struct {
	data []byte // nil for the end of the stream
	due  time.Time
}

func (p *path) cut() {
	p.once.Do(func() {
		close(p.gone)
		_ = p.near.Close()
		_ = p.far.Close()
	})
}

// carry moves one direction. Arrival times are computed, not accumulated from
// sleeps, so a busy machine does not lower the rate.
func (p *path) carry(from, to *net.TCPConn, bitsPerSecond int, delay time.Duration, delivered *atomic.Int64) {
	packets := make(chan packet, maxPackets)
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { p.send(from, packets, bitsPerSecond, delay) })

	var err error
	for packet := range packets {
		if !p.sleepUntil(packet.due) {
			continue
		}
		if p.stalled.Load() {
			<-p.gone
		}
		switch {
		case packet.data == nil:
			_ = to.CloseWrite()
		case err == nil:
			_, err = to.Write(packet.data)
			delivered.Add(int64(len(packet.data)))
		default:
			// The receiver has gone. What it said last may still be on its way back.
			time.AfterFunc(2*delay+100*time.Millisecond, p.cut)
			<-p.gone
		}
	}
}

func (p *path) send(from *net.TCPConn, packets chan<- packet, bitsPerSecond int, delay time.Duration) {
	defer close(packets)
	size := maxPacketBytes
	transmission := func(int) time.Duration { return 0 }
	if bitsPerSecond > 0 {
		size = min(max(bitsPerSecond/8/1000, minPacketBytes), maxPacketBytes)
		transmission = func(n int) time.Duration { return time.Duration(n) * 8 * time.Second / time.Duration(bitsPerSecond) }
		_ = from.SetReadBuffer(queueBytes / 4) // or the system would hide megabytes more
	}
	buffer := make([]byte, size)
	var idleAt time.Time
	for p.sleepUntil(idleAt.Add(-transmission(queueBytes))) {
		n, err := from.Read(buffer)
		if now := time.Now(); idleAt.Before(now) {
			idleAt = now
		}
		idleAt = idleAt.Add(transmission(n))
		if err != nil {
			packets <- packet{due: idleAt.Add(delay)}
			return
		}
		packets <- packet{bytes.Clone(buffer[:n]), idleAt.Add(delay)}
	}
}

// sleepUntil returns false if the path is cut first.
func (p *path) sleepUntil(moment time.Time) bool {
	wait := time.Until(moment)
	if wait <= 0 {
		return true
	}
	select {
	case <-time.After(wait):
		return true
	case <-p.gone:
		return false
	}
}
