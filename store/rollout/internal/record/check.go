package record

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"codex-node/store/rawjson"
)

// A check tells whether a value, nil if absent, is what its field must hold.
type check = func(rawjson.Value) bool

// A shape gives the checks for an object's fields. Other fields may hold anything.
type shape map[string]check

// fits checks an object; if shallow, without looking into its arrays and objects.
func (s shape) fits(o rawjson.Object, shallow bool) bool {
	for name, ok := range s {
		v := o.Get(name)
		if unchecked := shallow && (v.IsArray() || v.IsObject()); !unchecked && !ok(v) {
			return false
		}
	}
	return o != nil
}

func object(s shape) check {
	return func(v rawjson.Value) bool { return s.fits(v.Object(), false) }
}

// tagged checks an object against the shape that its "type" names, or against
// unknown, which is nil if no other type is allowed.
func tagged(variants map[string]shape, unknown shape) check {
	return func(v rawjson.Value) bool {
		o := v.Object()
		s, known := variants[string(o.Get("type").Bytes())]
		if !known {
			s = unknown
		}
		return s != nil && o.Get("type").IsString() && s.fits(o, false)
	}
}

// maybe allows a field to be absent or null.
func maybe(ok check) check {
	return func(v rawjson.Value) bool { return v.IsNull() || ok(v) }
}

// defaulted allows a field to be absent, but not null.
func defaulted(ok check) check {
	return func(v rawjson.Value) bool { return v == nil || ok(v) }
}

func either(a, b check) check {
	return func(v rawjson.Value) bool { return a(v) || b(v) }
}

func list(ok check) check {
	return func(v rawjson.Value) bool {
		for element := range v.Elements() {
			if !ok(element) {
				return false
			}
		}
		return v.IsArray()
	}
}

func mapOf(ok check) check {
	return func(v rawjson.Value) bool {
		return v.IsObject() && !slices.ContainsFunc(v.Object(), func(m rawjson.Member) bool { return !ok(m.Value) })
	}
}

func oneOf(words ...string) check {
	return func(v rawjson.Value) bool { return slices.ContainsFunc(words, v.Is) }
}

func anything(rawjson.Value) bool { return true }

// freeForm accepts any value without an integer of 65 to 128 bits, on which
// Codex's decoder gives up.
func freeForm(v rawjson.Value) bool {
	const shortest, longest = len("-9223372036854775809"), len("-170141183460469231731687303715884105728")
	switch {
	case v.IsArray():
		return list(freeForm)(v)
	case v.IsObject():
		return mapOf(freeForm)(v)
	case len(v) < shortest || len(v) > longest || v.IsString():
		return true
	}
	n, whole := new(big.Int).SetString(string(v), 10)
	return !whole || n.IsInt64() || n.IsUint64() || n.BitLen() > 128
}

func text(v rawjson.Value) bool { return v.IsString() }

func boolean(v rawjson.Value) bool { return v.IsTrue() || string(v) == "false" }

func integer(v rawjson.Value) bool {
	_, ok := v.Int()
	return ok
}

func count(v rawjson.Value) bool {
	n, ok := v.Int()
	return ok && n >= 0
}

func number(v rawjson.Value) bool {
	_, err := strconv.ParseFloat(string(v), 64)
	return err == nil
}

func threadID(v rawjson.Value) bool { return uuid.Validate(v.Text()) == nil }

func agentPath(v rawjson.Value) bool {
	path := v.Text()
	return path == "/root" || strings.HasPrefix(path, "/root/")
}

// absolutePath accepts the paths of every system, since homes move between them.
func absolutePath(v rawjson.Value) bool {
	path := v.Text()
	return strings.HasPrefix(path, "/") || strings.HasPrefix(path, `\\`) || len(path) > 2 && path[1] == ':'
}
