package replay

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/term"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

const (
	rax = x86.RAX
	rcx = x86.RCX // a routine's argument
	rdx = x86.RDX
)

// programReg says where a routine finds the registers that are not the program's while it runs.
var programReg = map[x86.Reg]base.Addr{rcx: layout.RCX, x86.RSP: layout.RSP, rax: layout.RAX, rdx: layout.RDX, x86.R11: layout.R11}

var (
	savedFlags = asm.Abs(layout.Target)
	verdict    = asm.Abs(layout.Spare)
	storeAddr  = asm.Abs(layout.StoreAddr)
)

// compiler emits the routines that instrumented code calls. They keep all that the program can see.
type compiler struct {
	*asm.Asm
	p                *probes
	pass, hit, leave asm.Label
	faults           map[uint64]*asm.Label
	terms            term.Emitter
	afterStore       bool // conditions are about the state just after a store
}

func (p *probes) compile(addrs []base.Addr) {
	ctx := &p.m.run.Context
	err := p.m.run.Code.SetRoutines(func(a *asm.Asm) {
		c := compiler{Asm: a, p: p, faults: map[uint64]*asm.Label{}}
		c.terms = term.Emitter{Asm: a, Register: c.emitRegister, ThreadBase: asm.Abs(layout.FSBase), Faults: c.faults}
		c.emitEndings()
		ctx.Set(layout.OnBreak, c.emitPrologue())
		c.emitSearch(addrs)
		ctx.Set(layout.OnStore, c.emitPrologue())
		c.emitOnStore()
		ctx.Set(layout.OnMayStore, c.emitPrologue())
		c.emitOnMayAccess(p.writtenPlaces())
		ctx.Set(layout.OnLoad, c.emitPrologue())
		c.emitIfTouched(p.readPlaces(), &c.hit)
		ctx.Set(layout.OnMayLoad, c.emitPrologue())
		c.emitOnMayAccess(p.readPlaces())
		p.onFault = map[uint64]uint64{}
		for at, label := range c.faults {
			p.onFault[at] = label.Addr
		}
	})
	tracee.Check(err)
}

func (c *compiler) emitPrologue() uint64 {
	start := c.Here()
	c.Store(asm.Abs(programReg[rax]), rax)
	c.Store(asm.Abs(programReg[rdx]), rdx)
	c.FlagsToAX()
	c.Store(savedFlags, rax)
	return start
}

func (c *compiler) emitEpilogue() {
	c.Load(rax, savedFlags)
	c.FlagsFromAX()
	c.Load(rax, asm.Abs(programReg[rax]))
	c.Load(rdx, asm.Abs(programReg[rdx]))
}

func (c *compiler) emitEndings() {
	c.Bind(&c.hit)
	c.DoMemImm(asm.Cmp, asm.Abs(layout.Skip), 0)
	c.GotoIf(x86.Equal, &c.leave)
	c.DecMem(asm.Abs(layout.Skip))
	c.Bind(&c.pass)
	c.emitEpilogue()
	c.Ret()
	c.Bind(&c.leave)
	c.emitEpilogue()
	c.Jump(c.p.m.env.cache.Links().LeaveSite)
}

// emitSearch finds the breakpoints at the address in rcx by bisection, and tests them.
func (c *compiler) emitSearch(addrs []base.Addr) {
	if len(addrs) > 1 {
		var upper asm.Label
		c.MovImm(rax, uint64(addrs[len(addrs)/2]))
		c.Do(asm.Cmp, rcx, rax)
		c.GotoIf(x86.AboveOrEqual, &upper)
		c.emitSearch(addrs[:len(addrs)/2])
		c.Bind(&upper)
		c.emitSearch(addrs[len(addrs)/2:])
		return
	}
	for _, addr := range addrs {
		if c.p.tapper != nil {
			c.p.tapper.emit(c, addr)
		}
		for _, b := range c.p.breakpoints[addr] {
			fails := new(asm.Label)
			c.emitCondition(&b.Condition, fails)
			c.Goto(&c.hit)
			c.Bind(fails)
		}
	}
	c.Goto(&c.pass)
}

func (c *compiler) emitCondition(condition *probe.Condition, fails *asm.Label) {
	if condition.Thread != 0 {
		c.DoMemImm(asm.Cmp, asm.Abs(layout.Thread), int32(condition.Thread))
		c.GotoIf(x86.NotEqual, fails)
	}
	c.terms.Require(condition.If, fails)
}

// emitRegister loads one of the program's registers into rax.
func (c *compiler) emitRegister(r x86.Reg) {
	if r == x86.RSP && c.afterStore {
		c.emitStackAfterStore()
	} else if word, moved := programReg[r]; moved {
		c.Load(rax, asm.Abs(word))
	} else {
		c.Mov(rax, r)
	}
}

// emitStackAfterStore loads the program's rsp into rax. Of a call only the write is done so far, and rsp has yet to move.
func (c *compiler) emitStackAfterStore() {
	c.MovImm(rax, layout.Code)
	c.Load32(rdx, asm.Abs(layout.From))
	c.Load8(rdx, asm.Indexed(rax, rdx, 0, 0)) // the kind of the site's exit
	c.Load(rax, asm.Abs(layout.RSP))
	c.DoImm(asm.Cmp, rdx, int32(translate.Pushed))
	whole := c.SkipIf(x86.NotEqual)
	c.Lea(rax, asm.At(rax, -8))
	c.Land(whole)
}

// emitOverlap sets the flags to Below if the rcx bytes at the store's address touch a span.
func (c *compiler) emitOverlap(span base.Span) {
	c.MovImm(rax, ^uint64(span.Addr))
	c.DoMem(asm.Add, rax, storeAddr)
	c.Do(asm.Add, rax, rcx)
	c.MovImm(rdx, span.Len-1)
	c.Do(asm.Add, rdx, rcx)
	c.Do(asm.Cmp, rax, rdx)
}

// emitOnStore tests a store of rcx bytes that has just been made. Every small watch that it touches is brought up to date.
func (c *compiler) emitOnStore() {
	c.afterStore = true
	c.StoreImm(verdict, 0)
	for _, w := range c.p.armed {
		var touched asm.Label
		next := new(asm.Label)
		for _, place := range w.places[1:] {
			c.emitOverlap(place)
			c.GotoIf(x86.Below, &touched)
		}
		c.emitOverlap(w.places[0])
		c.GotoIf(x86.AboveOrEqual, next)
		c.Bind(&touched)
		if w.small {
			c.MovImm(rax, uint64(w.Span.Addr))
			c.faults[c.Here()] = &c.leave
			c.LoadSized(rax, asm.At(rax, 0), int(w.Span.Len), false)
			c.Load(rdx, asm.Abs(w.slot))
			c.Store(asm.Abs(w.slot), rax)
			c.Store(asm.Abs(w.slot+8), rdx)
			if w.Changes {
				c.Do(asm.Cmp, rax, rdx)
				c.GotoIf(x86.Equal, next)
			}
			c.emitCondition(&w.Condition, next)
		}
		c.StoreImm(verdict, 1)
		c.Bind(next)
	}
	c.DoMemImm(asm.Cmp, verdict, 0)
	c.GotoIf(x86.NotEqual, &c.hit)
	c.Goto(&c.pass)
}

// emitOnMayAccess leaves if any of rcx bytes from the access's address on is watched, or before it if they run downwards.
func (c *compiler) emitOnMayAccess(places []base.Span) {
	const direction, element = 1 << 10, 8
	c.PushFlags()
	c.Pop(rax)
	c.TestImm32(rax, direction)
	upwards := c.SkipIf(x86.Equal)
	c.Load(rax, storeAddr)
	c.Do(asm.Sub, rax, rcx)
	c.Store(storeAddr, rax)
	c.Lea(rcx, asm.Indexed(rcx, rcx, 0, element))
	c.Land(upwards)
	c.emitIfTouched(places, &c.leave)
}

// emitIfTouched jumps if the rcx bytes at the access's address touch any of some spans, and otherwise passes.
func (c *compiler) emitIfTouched(places []base.Span, to *asm.Label) {
	for _, place := range places {
		c.emitOverlap(place)
		c.GotoIf(x86.Below, to)
	}
	c.Goto(&c.pass)
}
