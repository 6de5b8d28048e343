package syscalls

import "slices"

// Fast describes, as plain data, a call that can run and be logged inside the program.
// Entries may share a Number: the first whose Guards all hold applies.
type Fast struct {
	Number      uint64
	Row         *Row // what Lookup returns for the calls that this entry takes
	Guards      []Guard
	Outs        []FastOut
	Notes       []FastNote
	SentArg     int // points to `result` sent bytes, or -1; the first NoteLimit of them are the last note
	FDArg       int // the descriptor that decides whether the call may block, or -1
	TargetArg   int // as Row.Target, or -1
	TruncateArg int // open flags that may hold O_TRUNC, or -1
	ClosesArg   int // the descriptor that is closed, or -1
	Wait        Wait
}

// Guard holds if the argument's low 32 bits, masked, equal Value. A Wide guard holds if all 64 bits are zero.
type Guard struct {
	Arg         int
	Mask, Value uint32
	Wide        bool
}

// FastOut is memory written on success, unless the pointer is null: Size bytes, or Size*min(result, cap).
type FastOut struct {
	Arg       int
	Size      uint32
	PerResult bool
	CapArg    int // the argument that bounds the result, or -1
}

// FastNote is input memory to log, unless the pointer is null.
type FastNote struct {
	Arg  int
	Size uint32 // 0 is a C string with its NUL
}

func allHold(guards []Guard, c *Call) bool {
	for _, g := range guards {
		if v := c.Args[g.Arg]; uint32(v)&g.Mask != g.Value || g.Wide && v != 0 {
			return false
		}
	}
	return true
}

// FastCalls returns the entries of the fast path, ordered by Number.
func FastCalls() []Fast {
	var entries []Fast
	for _, r := range table {
		if r == nil {
			continue
		}
		for _, v := range slices.Concat(r.variants, []*Row{r}) {
			if v.traits&runsFast != 0 {
				entries = append(entries, v.fastEntry())
			}
		}
	}
	return entries
}

func (r *Row) fastEntry() Fast {
	f := Fast{
		Number: r.number, Row: r, Guards: slices.Concat(r.guards, r.fastIf), Wait: r.Wait,
		SentArg: r.find(isSent), FDArg: r.find(mayBlock), TargetArg: r.find(isTarget),
		TruncateArg: r.find(isOpenFlags), ClosesArg: r.find(isClosed),
	}
	for at, a := range r.args {
		if slices.Contains(f.Guards, null(at)) {
			continue
		}
		if a.fastOut != nil {
			out := *a.fastOut
			out.Arg = at
			f.Outs = append(f.Outs, out)
		}
		if a.fastNote != nil {
			f.Notes = append(f.Notes, FastNote{at, a.fastNote.Size})
		}
	}
	return f
}
