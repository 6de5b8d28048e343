// Package api is the answers to commands as scripts read them. The JSON names are a promise: add, but never change.
// It holds no logic and no state. Package command fills these in.
package api

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/ttd/ttd/symbols/spelling"
)

// Text is a string that is escaped before it is encoded, so that it is safe for a terminal after a script has decoded it.
type Text string

// MarshalText implements encoding.TextMarshaler.
func (t Text) MarshalText() ([]byte, error) { return []byte(spelling.Escape(string(t))), nil }

// Hex is a number that is encoded as "0x…", since many readers of JSON would round it.
type Hex uint64

// MarshalText implements encoding.TextMarshaler.
func (h Hex) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%#x", uint64(h)), nil }

// Encode returns one line with one object, which has the members of all the structs that are not nil.
func Encode(parts ...any) []byte {
	var members [][]byte
	for _, part := range parts {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(part) // nothing in this package can fail to encode
		if object, ok := bytes.CutPrefix(out.Bytes(), []byte("{")); ok {
			members = append(members, bytes.TrimSuffix(object, []byte("}\n")))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

// Registers is an object whose members keep their order.
type Registers [][2]string

// MarshalJSON implements json.Marshaler.
func (r Registers) MarshalJSON() ([]byte, error) {
	var members []any
	for _, register := range r {
		members = append(members, map[string]string{register[0]: register[1]})
	}
	return Encode(members...), nil
}
