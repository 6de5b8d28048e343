package main

import (
	"os"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestScriptEncodings(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "true")
	// The first line is shorter than a byte-order mark.
	lines := []string{"c\n", "print 6*7\r\n"}
	want := u.ttd(0, "query", "--json", "-e", "c", "-e", "print 6*7").out
	for name, as := range map[string]encoding.Encoding{
		"plain": encoding.Nop, "marked": unicode.UTF8BOM,
		"little-endian": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "big-endian": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		reader, writer, err := os.Pipe()
		u.check(err)
		u.stdin = reader
		j := u.start("query", "--json")
		reader.Close()
		encoded := as.NewEncoder().Writer(writer)
		for _, line := range lines {
			_, err := encoded.Write([]byte(line))
			u.check(err)
			j.out.await(u, "\n")
		}
		writer.Close()
		u.equal(name, j.wait(0).out, want)
	}
}
