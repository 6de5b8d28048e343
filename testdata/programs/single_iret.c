// Loads rip, rsp and the flags at once by iretq, as .NET and Wine do, while a timer interrupts.
#include "case.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

struct frame { unsigned long rip, cs, flags, rsp, ss; };
struct seen { unsigned long flags, rsp, rax, rcx; };

// Goes through a frame to arrive, which notes what it finds and returns.
void restore(struct frame *frame, struct seen *seen);
void arrive(void), at_iret(void);
__asm__(".text\n"
        "restore: mov %rsp,%rdx; mov %rdi,%rsp; mov $11,%eax; mov $12,%ecx; cmp %eax,%ecx\n"
        "at_iret: iretq\n"
        "arrive: mov %rsp,8(%rsi); mov %rax,16(%rsi); mov %rcx,24(%rsi); mov %rdx,%rsp; pushf; pop (%rsi); cld; ret\n");

static sigjmp_buf back;
static void *expected_rsp;
static char handler_stack[1 << 16];

static void on_timer(int signal) { (void)signal; }

static void on_fault(int signal, siginfo_t *info, void *context) {
  greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
  CHECK(signal == SIGSEGV && info->si_code == SEGV_ACCERR);
  CHECK(regs[REG_RIP] == (greg_t)at_iret && regs[REG_RSP] == (greg_t)expected_rsp && regs[REG_RAX] == 11);
  siglongjmp(back, 1);
}

int main(void) {
  enum { arithmetic = 0x8d5, direction = 0x400, page = 4096 };
  CHECK(sigaltstack(&(stack_t){handler_stack, 0, sizeof handler_stack}, 0) == 0);
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_ONSTACK | SA_RESTART}, 0) == 0);
  CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_ONSTACK | SA_SIGINFO}, 0) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, 0) == 0);
  for (unsigned long n = 0; n < 500; n++) {
    unsigned long flags = n * 0x9e37 & (arithmetic | direction);
    struct frame frame = {(unsigned long)arrive, 0x33, flags | 0x202, 0x10000 + 8 * n, 0x2b};
    struct seen seen;
    restore(&frame, &seen);
    CHECK((seen.flags & (arithmetic | direction)) == flags && seen.rsp == frame.rsp && seen.rax == 11 && seen.rcx == 12);
  }

  // The end of the frame cannot be read.
  char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  expected_rsp = pages + page - 16;
  if (!sigsetjmp(back, 1)) {
    restore(expected_rsp, 0);
    CHECK(!"it goes on");
  }
  finish();
}
