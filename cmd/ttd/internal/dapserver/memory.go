package dapserver

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

const maxInstructions = 5000

func hex[N ~uint64](n N) string { return fmt.Sprintf("%#x", uint64(n)) }

func parseAddress(reference string, offset int) (session.Addr, error) {
	address, err := strconv.ParseUint(reference, 0, 64)
	if err != nil {
		return 0, fmt.Errorf("%.80q is not an address", reference)
	}
	return session.Addr(address + uint64(offset)), nil
}

func (d *server) readMemory(ctx context.Context, args dap.ReadMemoryArguments) (body dap.ReadMemoryResponseBody, err error) {
	address, err := parseAddress(args.MemoryReference, args.Offset)
	body.Address = hex(address)
	switch {
	case err != nil || args.Count == 0:
		return body, err
	case args.Count < 0:
		return body, errors.New("count cannot be negative")
	}
	memory, err := d.session.ReadMemory(ctx, session.Span{Addr: address, Len: uint64(args.Count)})
	readable := leading(memory.Mapped, true)
	body.Data = base64.StdEncoding.EncodeToString(memory.Bytes[:readable])
	body.UnreadableBytes = leading(memory.Mapped[readable:], false)
	return body, err
}

// leading counts the flags at the start that have a value.
func leading(flags []bool, value bool) int {
	if n := slices.Index(flags, !value); n >= 0 {
		return n
	}
	return len(flags)
}

// instruction adds a field that go-dap lacks.
type instruction struct {
	dap.DisassembledInstruction
	PresentationHint string `json:"presentationHint,omitempty"`
}

type disassembly struct {
	Instructions []instruction `json:"instructions"`
}

// disassemble returns exactly as many instructions as were asked for, with placeholders of one byte where there are none.
func (d *server) disassemble(ctx context.Context, args dap.DisassembleArguments) (body disassembly, err error) {
	pc, err := parseAddress(args.MemoryReference, args.Offset)
	if err != nil {
		return body, err
	}
	from, count := args.InstructionOffset, args.InstructionCount
	if count < 0 || count > maxInstructions || from < -maxInstructions || from > maxInstructions {
		return body, fmt.Errorf("instructionCount and instructionOffset can be at most %d", maxInstructions)
	}
	found, err := d.session.Disassemble(ctx, pc, max(-from, 0), max(from+count, 1), false)
	if err != nil {
		return body, err
	}
	origin := slices.IndexFunc(found, func(in session.Instruction) bool { return in.PC >= pc })
	if origin < 0 {
		origin = len(found)
	}
	last := found[len(found)-1]
	body.Instructions = make([]instruction, count)
	for n := range count {
		switch index := origin + from + n; {
		case index < 0:
			body.Instructions[n] = placeholder(found[0].PC + session.Addr(index))
		case index >= len(found):
			body.Instructions[n] = placeholder(last.PC + session.Addr(len(last.Bytes)+index-len(found)))
		default:
			body.Instructions[n] = d.describeInstruction(found[index])
		}
	}
	return body, nil
}

func placeholder(at session.Addr) instruction {
	return instruction{dap.DisassembledInstruction{Address: hex(at), Instruction: "??"}, "invalid"}
}

func (d *server) describeInstruction(in session.Instruction) (shown instruction) {
	shown.Address, shown.InstructionBytes, shown.Instruction, shown.Symbol = hex(in.PC), fmt.Sprintf("% x", in.Bytes), in.Text, in.Symbol
	if in.Line > 0 {
		shown.Location = d.showSource(in.File)
	}
	if shown.Location != nil {
		shown.Line = d.client.line(in.Line)
	}
	return shown
}
