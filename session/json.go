package session

import (
	"fmt"
	"strconv"
)

// object is the members of a JSON object, encoded, in the order in which they were added.
type object []byte

func (o object) key(name string) object {
	if len(o) > 0 {
		o = append(o, ',')
	}
	return append(appendString(o, name), ':')
}

func (o object) text(name, value string) object { return appendString(o.key(name), value) }

func (o object) optional(name, value string) object {
	if value == "" {
		return o
	}
	return o.text(name, value)
}

func (o object) number(name string, value uint64) object {
	return strconv.AppendUint(o.key(name), value, 10)
}

func (o object) integer(name string, value int) object {
	return strconv.AppendInt(o.key(name), int64(value), 10)
}

func (o object) flag(name string, value bool) object { return strconv.AppendBool(o.key(name), value) }

func (o object) hex(name string, value uint64) object { return o.text(name, fmt.Sprintf("%#x", value)) }

func (o object) object(name string, value object) object { return value.appendTo(o.key(name)) }

func (o object) texts(name string, values []string) object {
	return appendArray(o.key(name), values, appendString)
}

// join adds the members of another object.
func (o object) join(other object) object {
	if len(o) > 0 && len(other) > 0 {
		o = append(o, ',')
	}
	return append(o, other...)
}

func (o object) appendTo(out []byte) []byte { return append(append(append(out, '{'), o...), '}') }

// list returns an object whose one member is an array of objects.
func list[T any](name string, items []T, encode func(T) object) object {
	return appendArray(object{}.key(name), items, func(out []byte, item T) []byte { return encode(item).appendTo(out) })
}

func appendArray[T any](out []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	out = append(out, '[')
	for n, item := range items {
		if n > 0 {
			out = append(out, ',')
		}
		out = appendItem(out, item)
	}
	return append(out, ']')
}

// appendString escapes twice, so that the text is still safe for a terminal after a script has decoded it.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, c := range []byte(Escape(text)) {
		if c == '"' || c == '\\' {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return append(out, '"')
}

// source adds the function, file and line that are known.
func (o object) source(function, file string, line int) object {
	o = o.optional("function", function).optional("file", file)
	if line > 0 {
		o = o.integer("line", line)
	}
	return o
}

func (o object) location(l Location) object {
	return o.source(l.Function, l.File, l.Line).hex("pc", l.PC)
}

func (o object) at(at At) object {
	p := at.Position
	return o.object("at", object{}.text("position", p.String()).number("image", uint64(p.Image)).
		number("event", uint64(p.Event)).number("tick", uint64(p.Tick)).integer("pid", int(at.PID)).
		integer("tid", int(at.TID)).hex("pc", uint64(at.PC)).source(at.Function, at.File, at.Line))
}

func (o object) write(w Write) object {
	return o.text("old", w.Old).text("new", w.New).optional("syscall", w.Syscall)
}

func (o object) frame(f Frame) object {
	o = o.location(f.Location)
	if f.Inlined {
		o = o.flag("inlined", true)
	}
	return o
}
