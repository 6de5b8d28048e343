package trace

import (
	"encoding/binary"
	"errors"
	"time"
)

// codec moves fields to or from bytes. A type lists its fields once, in a method that serves both directions.
type codec struct {
	data    []byte // written so far, or left to read
	reading bool
	bad     bool
}

// message is anything with a wire form.
type message interface{ fields(*codec) }

var errMalformed = errors.New("its fields are malformed")

func marshal(buf []byte, m message) []byte {
	c := codec{data: buf}
	m.fields(&c)
	return c.data
}

func unmarshal(data []byte, m message) error {
	c := codec{data: data, reading: true}
	m.fields(&c)
	if c.bad || len(c.data) > 0 {
		return errMalformed
	}
	return nil
}

func (c *codec) fail() { c.bad, c.data = true, nil }

func number[T ~int | ~int32 | ~int64 | ~uint32 | ~uint64](c *codec, v *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*v))
		return
	}
	value, n := binary.Uvarint(c.data)
	if n <= 0 || uint64(T(value)) != value {
		c.fail()
		return
	}
	*v, c.data = T(value), c.data[n:]
}

func (c *codec) flag(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	number(c, &n)
	if c.reading {
		*v = n != 0
	}
}

func (c *codec) fixed(v []byte) {
	switch {
	case !c.reading:
		c.data = append(c.data, v...)
	case len(c.data) < len(v):
		c.fail()
	default:
		c.data = c.data[copy(v, c.data):]
	}
}

func (c *codec) text(v *string) {
	n := uint64(len(*v))
	number(c, &n)
	switch {
	case !c.reading:
		c.data = append(c.data, *v...)
	case n > uint64(len(c.data)):
		c.fail()
	default:
		*v, c.data = string(c.data[:n]), c.data[n:]
	}
}

func (c *codec) texts(v *[]string) { sequence(c, v, c.text) }

func (c *codec) time(v *time.Time) {
	var nanos int64
	if !v.IsZero() {
		nanos = v.UnixNano()
	}
	number(c, &nanos)
	if c.reading && nanos != 0 {
		*v = time.Unix(0, nanos)
	}
}

func sequence[T any](c *codec, v *[]T, item func(*T)) {
	n := uint64(len(*v))
	number(c, &n)
	if c.reading && n > 0 {
		if n > min(uint64(len(c.data)), maxStrings) {
			c.fail()
			return
		}
		*v = make([]T, n)
	}
	for i := range *v {
		item(&(*v)[i])
	}
}
