package goruntime

import (
	"bytes"

	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// A stripped program has no symbols for its data, so addresses are read from the code that uses them.

func codeOf(file *object.File, function string) (code []byte, address uint64) {
	for _, symbol := range file.Lookup(function) {
		return file.Read(symbol.Address, symbol.Size), symbol.Address
	}
	return nil, 0
}

// findList returns the address of runtime.allgs, or 0. It is the one slice whose start and length forEachG loads.
func findList(file *object.File) uint64 {
	const length, ripRelative, modeAndBase = 7, 0x05, 0xc7
	if symbols := file.Lookup("runtime.allgs"); len(symbols) > 0 {
		return symbols[0].Address
	}
	code, start := codeOf(file, "runtime.forEachG")
	loaded := map[uint64]bool{}
	for at := 0; at+length <= len(code); at++ {
		if bytes.HasPrefix(code[at:], []byte(loadWord)) && code[at+2]&modeAndBase == ripRelative {
			address := start + uint64(at+length) + uint64(wire.SignExtend(wire.Uint(code[at+3:at+length]), 32))
			if loaded[address-8] {
				return address - 8
			} else if loaded[address+8] {
				return address
			}
			loaded[address] = true
		}
	}
	return 0
}

const loadWord = "\x48\x8b" // mov to one of the first eight registers

// findSlot returns the offset from the thread pointer at which a thread keeps its goroutine.
func findSlot(file *object.File) uint64 {
	const fs, usual = "\x64", ^uint64(7)
	code, _ := codeOf(file, "runtime.morestack")
	_, operands, _ := bytes.Cut(code, []byte(fs+loadWord))
	if len(operands) < 6 || operands[1] != 0x25 { // not an absolute address
		return usual
	}
	return uint64(wire.SignExtend(wire.Uint(operands[2:6]), 32))
}
