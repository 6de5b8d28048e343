package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
	"github.com/ttd/ttd/testdata/fixture"
)

const poolSize = 96

var (
	// In a template Q, D and B are a register of 8, 4 and 1 bytes, X is a vector, M is memory and N is a number.
	shuffleTemplates = []string{
		"mov Q, Q", "mov D, D", "mov B, B", "mov Q, M", "mov M, Q", "mov D, M", "mov M, D", "mov M, B", "mov B, M",
		"movzx D, byte ptr M", "movsxd Q, D", "xchg Q, Q", "xchg M, Q", "push Q; pop Q", "push qword ptr M; pop qword ptr M",
		"cmp Q, Q; cmovl Q, Q", "cmp D, D; cmovbe D, M", "cmp B, B; cmovo Q, Q", "cmpxchg M, Q", "cmpxchg Q, Q", "bsf Q, Q",
		"movups X, M", "movups M, X", "movq X, Q", "movq Q, X", "movaps X, X", "pshufd X, X, N", "punpcklbw X, X", "movhps X, M",
		"lea rsi, M; lea rdi, M; mov ecx, 9; rep movsb", "lea rdi, M; mov ecx, 2; rep stosq",
		"add Q, Q", "imul D, D, N", "mov D, N", "paddb X, X", "rdtsc", "mov eax, 39; syscall",
	}
	shuffled = [][3]string{
		{"rax", "eax", "al"}, {"rdx", "edx", "dl"}, {"rbx", "ebx", "bl"}, {"rbp", "ebp", "bpl"},
		{"r8", "r8d", "r8b"}, {"r9", "r9d", "r9b"}, {"r12", "r12d", "r12b"},
	}
	operandLetter = regexp.MustCompile(`[QDBXMN]`)
)

// shuffleProgram moves values about, with loops between that mostly leave them alone and so are run inside a fence.
func shuffleProgram(r *rand.Rand) string {
	some := func(count int) (text string) {
		for range count {
			text += operandLetter.ReplaceAllStringFunc(shuffleTemplates[r.IntN(len(shuffleTemplates))], func(letter string) string {
				names := shuffled[r.IntN(len(shuffled))]
				return map[string]string{
					"Q": names[0], "D": names[1], "B": names[2], "X": fmt.Sprint("xmm", r.IntN(3)),
					"M": fmt.Sprintf("[pool+%d]", r.IntN(poolSize/4-4)*4), "N": fmt.Sprint(r.IntN(256)),
				}[letter]
			}) + "\n"
		}
		return text
	}
	text := ".intel_syntax noprefix\n.globl _start\n_start:\n"
	for range 3 {
		// Of the loop's rare paths, one is taken by a branch, one by an indirect call and one by a return.
		text += some(30) + fmt.Sprintf(`mov r15d, 300
1: cmp r15d, %d; jne 2f; %s
2: lea r14, [5f]; lea r13, [4f]; cmp r15d, %d; cmove r14, r13; call r14
3: dec r15d; jnz 1b; jmp 8f
4: %s
5: lea r14, [3b]; lea r13, [6f]; cmp r15d, %d; cmove r14, r13; mov [rsp], r14; ret
6: %s jmp 3b
8:
`, 1+r.IntN(200), some(2), 1+r.IntN(200), some(2), 1+r.IntN(200), some(2))
	}
	return text + fmt.Sprintf("mov eax, 60; xor edi, edi; syscall\n.data\npool: .fill %d, 1, 5\n.size pool, .-pool\n", poolSize)
}

// hop is one step in the past of a byte.
type hop struct {
	at      Position
	how     dataflow.How
	earlier *hop
}

// shadow has the past of each byte that has been written. It is built forwards, an instruction at a time.
type shadow map[dataflow.Place]*hop

func byteAt(p dataflow.Place, i uint64) dataflow.Place {
	p.At, p.Len = p.At+i%p.Len, 1
	return p
}

func (s shadow) step(c *cursor) {
	var in x86.Inst
	code, regs, written := make([]byte, 15), c.regs(), shadow{}
	_, _ = c.View().ReadMemory(c.at().PC, code) // the last instruction may be near the end of its page
	check(c.t, x86.Decode(code, &in))
	for _, w := range dataflow.Analyze(&in, dataflow.State{PC: c.at().PC, Regs: &regs, Memory: c.View()}) {
		for i := range w.To.Len {
			h := &hop{at: c.at(), how: w.How}
			if in.Flow == x86.Syscall {
				h.how = dataflow.Outside
			} else if w.How == dataflow.Copied {
				h.earlier = s[byteAt(w.From, i)]
			}
			written[byteAt(w.To, i)] = h
		}
	}
	for place, h := range written {
		s[place] = h
	}
	c.step(Forward, 1)
}

// past returns the positions that a byte has come through, and how it began.
func (s shadow) past(place dataflow.Place, start Position) (chain []Position, how dataflow.How, end Ending) {
	for h := s[place]; h != nil; h = h.earlier {
		chain = append(chain, h.at)
		if h.how != dataflow.Copied {
			return chain, h.how, map[dataflow.How]Ending{
				dataflow.Computed: Computed, dataflow.Extended: Computed, dataflow.Constant: Constant,
				dataflow.Outside: CameIn, dataflow.NotModelled: NotModelled,
			}[h.how]
		}
	}
	return append(chain, start), dataflow.Copied, FromStart
}

// compare asks for the origin of a place. That of one byte must be its past exactly. That of several must pass
// only through their pasts, and unless it is assembled end where each does that is not fill.
func (s shadow) compare(c *cursor, place dataflow.Place) {
	asked := Place{Memory: place.Span()}
	if place.Space != dataflow.Memory {
		asked.Register, _, _ = strings.Cut(place.String(), "[")
	}
	origin := c.origin(asked)
	var got, known []Position
	for _, link := range origin.Chain {
		got = append(got, link.At)
	}
	for i := range place.Len {
		want, how, end := s.past(byteAt(place, i), c.image.Start)
		known = append(known, want...)
		exact := place.Len == 1
		if exact && !slices.Equal(got, want) || (exact || origin.End != Assembled && how != dataflow.Extended) &&
			(origin.End != end || got[len(got)-1] != want[len(want)-1]) {
			c.t.Fatalf("at %v, byte %d of %v came through %v (%s), not\n%s", c.at(), i, place, want, end, chainText(origin))
		}
	}
	if i := slices.IndexFunc(got, func(p Position) bool { return !slices.Contains(known, p) }); i >= 0 {
		c.t.Fatalf("at %v, no byte of %v came through %v:\n%s", c.at(), place, got[i], chainText(origin))
	}
}

func TestOriginAgreesWithSingleStepping(t *testing.T) {
	for seed := range *rounds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, source := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "shuffle.s")
			check(t, os.WriteFile(source, []byte(shuffleProgram(r)), 0o600))
			program := fixture.Build(t, source, "-nostdlib", "-static")
			c := newCursor(t, recordRun(t, RecordOptions{}, 0, program).Recording, 1, ReplayOptions{})
			pool, s := findSymbol(t, program, 0, "pool"), shadow{}
			for c.at() != c.image.End {
				s.step(c)
				if r.IntN(1500) > 0 && c.at() != c.image.End {
					continue
				}
				for _, size := range []int{1, 1, 8} {
					s.compare(c, dataflow.InRegister([]x86.Reg{x86.RAX, x86.RDX, x86.RBX, x86.RBP, x86.R8, x86.R9, x86.R12}[r.IntN(7)], size))
					s.compare(c, dataflow.InMemory(Span{Addr: pool.Addr + Addr(r.IntN(poolSize/4-2)*4), Len: uint64(size)}))
				}
				s.compare(c, dataflow.InVector(uint8(r.IntN(3)), 16))
			}
		})
	}
}
