package engine_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// A generated program keeps all its data, and its stack, in one arena.
const (
	arenaData = 512 // scribbled on at random
	arenaSize = 4096
	copiedTo  = 0x100_0000_0000 // where a program that copies itself runs
)

// style is what kind of program to generate.
type style struct {
	copied bool // it copies itself to writable memory, and runs there
	large  bool // its code is padded to the size of a compiler's
	// stormy makes it run for long under a fast timer. It does nothing that stops it, so signals find it anywhere.
	stormy bool
}

// generator writes a random program that always ends. It is heavy in what the translator has to rewrite.
type generator struct {
	*rand.Rand
	strings.Builder
	style
	labels    int
	slots     int
	functions int // how many may be called
}

var registerNames = [][4]string{
	{"rax", "eax", "ax", "al"}, {"rcx", "ecx", "cx", "cl"}, {"rdx", "edx", "dx", "dl"}, {"rbx", "ebx", "bx", "bl"},
	{"rbp", "ebp", "bp", "bpl"}, {"rsi", "esi", "si", "sil"}, {"rdi", "edi", "di", "dil"}, {"r8", "r8d", "r8w", "r8b"},
	{"r9", "r9d", "r9w", "r9b"}, {"r10", "r10d", "r10w", "r10b"}, {"r11", "r11d", "r11w", "r11b"},
	{"r12", "r12d", "r12w", "r12b"}, {"r13", "r13d", "r13w", "r13b"}, {"r14", "r14d", "r14w", "r14b"},
	{"r15", "r15d", "r15w", "r15b"},
}

// In a template, {a|b} is one of the choices. The other placeholders are in expand.
var (
	flagSetters = []string{
		"{add|sub|and|or|xor|cmp|test|adc|sbb} {@q,@q|@d,@d|@w,@w|@b,@b|@i,@q|@i,@d|@s,@b|@m,@q|@d,@m}",
		"{add|sub|and|or|xor|cmp|test|adc}{q|l} {@i|@s},@m", "{cmp|test|add}{w|b} @s,@m", "{cmp|test} {@q,@q|@d,@m}",
		"{inc|dec|neg}{q @q|l @d|b @b|q @m|w @m}", "{shl|shr|sar|rol|ror|rcl}{q|l} {@n|%cl|$0|$1},@m",
		"{shl|shr|sar|rol|rcr} {@n|%cl|$0|$1},{@q|@d|@b}", "imul {@q,@q|@i,@m,@q|@s,@m,@d}", "{mul|imul}q {@q|@m}",
		"{bt|bts|btc}q @n,{@q|@m}", "{bsf|bsr|popcnt} {@q|@m},@q", "shld @n,@q,{@q|@m}", "{stc|clc|cmc|sahf}",
		"lock {xadd|cmpxchg|add} @q,@a", "lock cmpxchg16b @a", "{ucomisd|comiss|ptest} {@x|@a},@x",
	}
	flagKeepers = []string{
		"mov {@q,@q|@d,@d|@b,@b|@i,@q|@i,@d}", "lea @o(@q,@q,4),{@q|@d}", "lea @m,{@q|@d|@w}", "{movzbl @b,@d|movslq @d,@q}",
		"{not|bswap} @q", "xchg @q,@q", "{nop|pause|endbr64|cqo|cltq|nopl @m}", "{pxor|paddq|movdqa} @x,@x",
	}
	others = []string{
		"mov {@m,@q|@m,@d|@m,@b|@q,@m|@w,@m|@b,@m}", "mov{q|l} @i,@m", "mov{w|b} @s,@m", "{movsbq|movzwq} @m,@q",
		"set@c {@b|@m}", "cmov@c {@q|@m},@q", "lahf", "xchg @q,@a", "mov {%fs:@o,@q|@q,%fs:@o}",
		"{movdqu @m,@x|movups @x,@m|movq @q,@x|movq @x,@q}", "{paddd|pcmpeqb|mulps|pshufb} @a,@x", "{pshufd|palignr} @n,@a,@x",
		"pextrb $3,@x,@m", "pinsrq $1,@m,@x", "crc32q @m,@q", "fildl @m; fistpq @m",
		"push {@q|@i}; @p; pop @q", "pushq @m; popq @m", "mov @q,-@r(%rsp)", "add -@r(%rsp),@q",
		"lea @m,%rdi; mov @n,%ecx; rep {stosb|stosw}", "lea @m,%rdi; lea @m,%rsi; mov @n,%ecx; {rep movsb|repe cmpsb|repne scasb|movsq}",
		"lea arena+256(%rip),%rdi; mov @n,%ecx; std; rep stosl; cld", "lea @m,%rdi; maskmovdqu @x,@x",
		"lea @m,@R; {add @q,(@R)|mov (@R),@R|xchg @R,(@R)|movzbl 1(@R),@d|movups (@R),@x|xadd @R,(@R)}",
		"{cvtsi2sd @q,@x|pmovmskb @x,@d|pextrw $1,@x,@d|pinsrw $2,@d,@x|movmskps @x,@d}", "xor @R,@R",
		"mov $3,%eax; mov $-1,%rdi; syscall", "mov $0,%eax; mov $0,%edi; lea @m,%rsi; mov $8,%edx; syscall",
	}
	vectorOthers = []string{
		"vmovdqu {@m,@y|@y,@m}", "{vpaddq|vpxor|vpshufb} {@m|@y},@y,@y", "vpermq @n,@m,@y", "vextracti128 $1,@y,@m",
		"vpbroadcastb @m,@y", "vpmaskmovd @y,@y,@m", "vzeroupper", "{andn|mulx} @m,@q,@q", "{shlx|bzhi} @q,@m,@q", "rorx @n,@m,@q",
	}
	// In these, @1 to @4 are new labels, @B is a nested block, @F a function, @S a word of the template's own, and @R one register.
	transfers = []string{
		"@f; j@c @1; @B; @1:", "j@c @1; @p; @1:", "j@c @1; @B; jmp @2; @1: @B; @2:", "and $1,%ecx; {jrcxz|jecxz|loop|loope|loopne} @1; @p; @1:",
		"jmp @2; @1: @B; jmp @3; @2: @f; {j@c|j@c|jmp} @1; @3:", "jmp @2; @1: @B; jmp @3; @2: @f; @k; @k; {j@c|jmp} @1; @3:",
		"jmp @2; @1: @p; jmp @3; @2: {j@c|jrcxz|loopne|addr32 loop} @1; @3:",
		"movq $3,@S; @1: @B; {decq @S|subq $1,@S}; {@k|}; jnz @1", "movq $3,@S; @1: @B; mov @S,@R; dec @R; mov @R,@S; {test @R,@R|cmp $0,@R|cmpq $0,@S}; jg @1",
		"movq $2,@S; @1: @B; mov @S,%rcx; lea -1(%rcx),%rcx; mov %rcx,@S; jrcxz @2; jmp @1; @2:",
		"mov $5,%ecx; @1: adc %rcx,@m; {loop|loopne|loope} @1", "mov $4,%ecx; @1: loop @1", "mov $6,@R; @1: {add $-1,@R|sub $1,@R|dec @R}; jnz @1",
		"movq ${1|2|3|4|5|8},@S; @1: @p; decq @S; cmpq $0,@S; {@k|}; jg @1", "mov ${1|2|3|4|9},@R; @1: mov @R,@m; dec @R; {mov @R,@m|}; jnz @1",
		"call @F", "call @F", "lea @F(%rip),@R; {call|notrack call} *@R", "lea @F(%rip),@R; mov @R,@S; call *@S",
		"lea @F(%rip),@R; push @R; call *(%rsp); pop @q", "lea @F(%rip),@R; mov @R,-8(%rsp); call *-8(%rsp)",
		"lea @1(%rip),@R; jmp *@R; ud2; @1:", "lea @1(%rip),@R; mov @R,@S; jmp *@S; int3; @1:",
		"lea @1(%rip),@R; mov @R,-16(%rsp); jmp *-16(%rsp); @1:", "lea @1(%rip),@R; mov @R,%fs:8; jmp *%fs:8; @1:",
		"lea @1(%rip),@R; push @R; ret; .byte 0x0f; @1:", "call @1; @1: pop @q", "call @1; .byte 0xe8; @1: lea 8(%rsp),%rsp",
		"push @q; push @i; call @1; jmp @2; @1: @B; ret $16; @2:", "jmp @2; @1: addq $2,(%rsp); ret; @2: call @1; ud2",
		"lea @F(%rip),@R; mov @R,@S; jmp @2; @1: {endbr64|}; {jmp|bnd jmp} *@S; @2: @f; call @1",
		"lea @F(%rip),@R; mov @R,@S; @f; call @1; jmp @2; @1: {endbr64|}; jmp *@S; @2:",
		"lea @1(%rip),@R; mov @R,@S; @p; @1: lea @F(%rip),@R; {call @F|call *@R}; mov @S,@R; movq $0,@S; test @R,@R; jz @2; jmp *@R; @2:",
		"jmp @1+1; @1: .byte 0xb8; stc; cmc; nop; nop", "j@c @1+1; @1: lock incl @a",
	}
	// In these, @T is a read-only word that points to a function, as a dynamic linker leaves them.
	linked = []string{
		"@f; call *@T", "jmp @2; @1: {endbr64|}; jmp *@T; @2: @f; call @1", "@f; call @1; jmp @2; @1: {endbr64|}; jmp *@T; @2:",
		"call @1; jmp @2; @1: {@f|@k|@p}; jmp *@T; @2:",
	}
	// The handler of a fault goes on at the address in the first word after the data.
	resumeAt3 = fmt.Sprintf("lea @3(%%rip),@R; mov @R,arena+%d(%%rip); ", arenaData)
	fault     = "{mov 8,@q|add @q,8|cmp 8,@q|testb $1,8|pushq 8|call *8|jmp *8|ud2|hlt|movaps arena+1(%rip),@x|paddd arena+1(%rip),@x}"
	stoppers  = []string{
		resumeAt3 + "@f; " + fault + "; @3:", resumeAt3 + "@f; " + fault + "; call @F; @3:", "mov $24,%eax; syscall",
		resumeAt3 + "jmp @2; @1: jmp @3; @2: @f; {@k|}; " + fault + "; {@f|@k|}; {j@c @1|jmp @1|ret}; @3:",
		resumeAt3 + "jmp @2; @1: jmp *arena+0x10000000(%rip); @2: @f; {call @1|call @4}; @4: endbr64; jmp *arena+0x10000000(%rip); @3: pop @q",
		resumeAt3 + "lea @F(%rip),@R; mov %rsp,@S; mov $8,%esp; @f; {call @F|call *@R|ret}; @3: mov @S,%rsp",
		resumeAt3 + "@f; mov $0,%ecx; {div %rcx|call *8(%rcx)}; @3:",
		resumeAt3 + "mov ${1|2|3|4|5},%ecx; @1: mov %ecx,@m; dec %ecx; xor %edx,%edx; div %ecx; test %ecx,%ecx; jns @1; @3:",
		resumeAt3 + "mov ${1|2|3|4|5},%ecx; lea @m,%rdi; @1: sub $1,%ecx; cmovz %rcx,%rdi; mov %eax,(%rdi); jns @1; @3:",
	}
	// In these, @C moves a label to the copy that runs. Flipping its low bit turns clc into stc and back.
	flipped  = "@1: clc; adcq $0,@m"
	rewrites = []string{
		"mov @d,@1+1(%rip); @1: mov $0,%eax", "xorb $1,@1(%rip); @k; @1: clc", "xorb $1,@1(%rip); @1: jz @2; not %rdx; @2:",
		"movabs $@1@C-64,@R; xorb $1,64(@R); {j@c @1|}; nop; " + flipped,
		"movabs $payload@C,@R; incb (@R); {add $@1-payload,@R|lea @1(%rip),@R|push @R; addq $@1-payload,(%rsp); pop @R}; xorb $1,(@R); " + flipped,
		"movabs $payload@C,%rax; {add $@1-payload,%rax|lea @1(%rip),%rdx; xchg %rdx,%rax}; xorb $1,(%rax); " + flipped,
		"movabs $payload@C,%rax; mov $@1-payload,%edx; xorb $1,(%rax,%rdx); " + flipped,
		"lea @1(%rip),@R; j@c @2; movabs $payload@C,@R; @2: xorb $1,(@R); " + flipped,
		"movq $2,@S; j@c @1; nop; " + flipped + "; xorb $1,@1(%rip); decq @S; jnz @1",
	}

	choices     = regexp.MustCompile(`\{[^{}]*\}`)
	placeholder = regexp.MustCompile(`@.`)
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (g *generator) register(size int) string {
	if g.IntN(3) == 0 {
		return "%" + registerNames[pick(g.Rand, 0, 1, 5, 10, 10)][size] // the ones that the translator borrows or takes
	}
	return "%" + pick(g.Rand, registerNames...)[size]
}

func (g *generator) plain() string {
	kinds := [][]string{flagSetters, flagKeepers, others, others}
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI2 {
		kinds = append(kinds, vectorOthers)
	}
	return g.expand(pick(g.Rand, pick(g.Rand, kinds...)...), 0)
}

func (g *generator) block(depth, length int) string {
	var parts []string
	for range length {
		switch {
		case !g.stormy && depth > 0 && g.IntN(12) == 0:
			parts = append(parts, g.expand(pick(g.Rand, stoppers...), 0))
		case !g.stormy && g.copied && g.IntN(6) == 0:
			parts = append(parts, g.expand(pick(g.Rand, rewrites...), 0))
		case !g.copied && g.IntN(16) == 0:
			parts = append(parts, g.expand(pick(g.Rand, linked...), 0))
		case depth > 0 && g.IntN(2) == 0:
			parts = append(parts, g.expand(pick(g.Rand, transfers...), depth-1))
		default:
			parts = append(parts, g.plain())
		}
	}
	return strings.Join(parts, "\n")
}

func (g *generator) expand(template string, depth int) string {
	template = choices.ReplaceAllStringFunc(template, func(s string) string { return pick(g.Rand, strings.Split(s[1:len(s)-1], "|")...) })
	g.labels++
	if strings.Contains(template, "@S") {
		g.slots++
	}
	label, slot, own := g.labels, g.slots, g.register(0)
	number := func(format string, n int) func() string {
		return func() string { return fmt.Sprintf(format, g.IntN(n)) }
	}
	meanings := map[byte]func() string{
		'q': func() string { return g.register(0) }, 'd': func() string { return g.register(1) },
		'w': func() string { return g.register(2) }, 'b': func() string { return g.register(3) },
		'x': number("%%xmm%d", 16), 'y': number("%%ymm%d", 16), 'n': number("$%d", 32), 's': number("$%d-128", 256),
		'i': number("$%d-0x40000000", 1<<31), 'o': number("%d", 256), 'r': number("(%d*8+8)", 16),
		'm': number("arena+%d(%%rip)", arenaData-128), 'a': number("arena+16*%d(%%rip)", arenaData/16-1),
		'c': func() string { return pick(g.Rand, strings.Fields("o no b ae e ne be a s ns p np l ge le g")...) },
		'f': func() string { return g.expand(pick(g.Rand, flagSetters...), 0) },
		'k': func() string { return g.expand(pick(g.Rand, flagKeepers...), 0) },
		'p': g.plain, 'B': func() string { return g.block(depth, 1+g.IntN(4)) }, 'F': number("function%d", g.functions),
		'C': func() string { return fmt.Sprintf("-payload+%d", copiedTo) },
		'T': number("pointers+8*%d(%%rip)", g.functions),
		'R': func() string { return own }, 'S': func() string { return fmt.Sprintf("arena+%d(%%rip)", arenaData+8*slot) },
	}
	return placeholder.ReplaceAllStringFunc(template, func(s string) string {
		if meaning := meanings[s[1]]; meaning != nil {
			return meaning()
		}
		return fmt.Sprintf(".L%d_%c", label, s[1])
	})
}

// prologue gives signals a stack outside the arena.
const prologue = `.lcomm signal_stack, 0x10000; .globl _start
	_start: lea signal_stack+0x10000(%rip),%rsp
	push $0x10000; push $0; lea signal_stack(%rip),%rax; push %rax; mov $131,%eax; mov %rsp,%rdi; syscall
`

var handlers = fmt.Sprintf(`on_fault: mov arena+%d(%%rip),%%rax; mov %%rax,168(%%rdx); ret
	on_timer: xor %%ebx,%%ebx; pcmpeqb %%xmm0,%%xmm0; ret
	restore: mov $15,%%eax; syscall
`, arenaData)

func (g *generator) handle(signal unix.Signal, handler string) {
	const onStackWithInfoAndRestorer = 0xc000004
	fmt.Fprintf(g, `push $0; lea restore(%%rip),%%rax; push %%rax; push $%d; lea %s(%%rip),%%rax; push %%rax
		mov $13,%%eax; mov $%d,%%edi; mov %%rsp,%%rsi; xor %%edx,%%edx; mov $8,%%r10d; syscall
		`, onStackWithInfoAndRestorer, handler, signal)
}

// link fills in the pointers and protects them. Dropping a page of code then has all of it translated anew.
func (g *generator) link() {
	for i := range g.functions {
		fmt.Fprintf(g, "lea function%d(%%rip),%%rax; mov %%rax,pointers+8*%[1]d(%%rip)\n", i)
	}
	fmt.Fprintf(g, `.pushsection .data.rel.ro,"aw"; .balign 64; pointers: .skip 64; .popsection
		lea pointers(%%rip),%%rdi; and $-4096,%%rdi; mov $4096,%%esi; mov $%d,%%edx; mov $%d,%%eax; syscall
		lea _start(%%rip),%%rdi; and $-4096,%%rdi; mov $%d,%%edx; mov $%d,%%eax; syscall
		`, unix.PROT_READ, unix.SYS_MPROTECT, unix.MADV_DONTNEED, unix.SYS_MADVISE)
}

func (g *generator) main() {
	fmt.Fprintf(g, "main: lea arena+%d(%%rip),%%rsp; mov $158,%%eax; mov $0x1002,%%edi; lea arena(%%rip),%%rsi; syscall\n", arenaSize)
	for _, signal := range []unix.Signal{unix.SIGSEGV, unix.SIGILL, unix.SIGFPE} {
		g.handle(signal, "on_fault")
	}
	rounds := 2 // the second runs code that is already translated and linked
	if g.stormy {
		rounds = 4000
		g.handle(unix.SIGALRM, "on_timer")
		g.WriteString(".rept 2; push $700; push $0; .endr; mov $38,%eax; xor %edi,%edi; mov %rsp,%rsi; syscall\n")
	}
	for _, names := range registerNames {
		fmt.Fprintf(g, "movabs $%d,%%%s\n", g.Int64(), names[0])
	}
	fmt.Fprintf(g, "%s\n", g.expand(fmt.Sprintf("movq $%d,@S; @1: %s; decq @S; jnz @1", rounds, g.block(3, 60)), 0))
	g.WriteString("mov $231,%eax; xor %edi,%edi; syscall\n")
}

// generate returns the source of a program.
func generate(seed uint64, style style) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), style: style}
	functions := []string{"function0: ret"}
	for g.functions = 1; g.functions < 6; g.functions++ {
		functions = append(functions, fmt.Sprintf("function%d: %s; %s", g.functions, g.block(2, 4), pick(g.Rand, "ret", "rep ret", "jmp function0")))
	}
	g.Shuffle(len(functions), func(i, j int) { functions[i], functions[j] = functions[j], functions[i] })

	padding := 0
	if g.large {
		padding = 5 << 20
	}
	g.WriteString(prologue)
	if g.copied {
		fmt.Fprintf(g, `mov $9,%%eax; movabs $%d,%%rdi; mov $0x20000+%d,%%esi; mov $7,%%edx; mov $0x32,%%r10d; mov $-1,%%r8; syscall
			lea payload(%%rip),%%rsi; mov $(arena-payload+%d)/8,%%ecx; rep movsq; add $main-payload,%%rax; jmp *%%rax
			`, copiedTo, padding, arenaData)
	} else {
		g.link()
	}
	fmt.Fprintf(g, "jmp main; .balign 64; payload: .quad 0; %s\n", strings.Join(functions[:3], "\n"))
	g.main()
	fmt.Fprintf(g, "%s%s\n", handlers, strings.Join(functions[3:], "\n"))
	if !g.copied {
		fmt.Fprintf(g, ".skip %d; .data\n", padding)
	}
	g.WriteString(".balign 4096; arena:\n")
	for range arenaData / 8 {
		fmt.Fprintf(g, ".quad %d\n", g.Uint64())
	}
	fmt.Fprintf(g, ".skip %d\n.section .note.GNU-stack,\"\"\n", arenaSize-arenaData)
	return g.String()
}
