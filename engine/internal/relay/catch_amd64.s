#include "go_asm.h"
#include "textflag.h"

#define SYS_write 1
#define SI_KERNEL 0x80
#define SI_TIMER -2

// handler is called by the kernel, with the signal in DI, its siginfo in SI and the context in DX. It writes a signal
// from outside to the pipe, and leaves ttd's own to the handler that was there before, with those registers intact.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVL siginfo_code(SI), AX
	CMPL AX, $SI_KERNEL
	JEQ  kernel
	CMPL AX, $SI_TIMER
	JEQ  own
	CMPL AX, $0
	JGT  own                    // a fault, or news of a child
	MOVL siginfo_sender(SI), AX
	CMPL AX, ·ownPID(SB)
	JEQ  own                    // preemption, a wake-up, or a write to a broken pipe
	JMP  outside

kernel:
	MOVQ $const_ownFromKernel, AX
	BTQ  DI, AX
	JCS  own

outside:
	MOVL ·pipeInput(SB), DI
	MOVL $siginfo__size, DX
	MOVL $SYS_write, AX
	SYSCALL
	MOVL $1, ·arrived(SB)
	RET

own:
	LEAQ ·formerHandlers(SB), AX
	MOVQ (AX)(DI*8), AX
	CMPQ AX, $const_ignoreAction
	JLS  none
	JMP  AX

none:
	RET

// func handlerAddress() uintptr
TEXT ·handlerAddress(SB), NOSPLIT, $0-8
	LEAQ handler<>(SB), AX
	MOVQ AX, ret+0(FP)
	RET
