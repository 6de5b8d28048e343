// The faults that name their instruction give its own address.
#include "case.h"

#include <setjmp.h>
#include <signal.h>

extern char divide_site[], relative_site[], vector_site[], x87_site[], illegal_site[];
void divide(void), relative(void), vector(void), x87(void), illegal(void);
const int zero = 0, unmasked_mxcsr = 0, unmasked_control = 0x340;
__asm__(".text\n"
        "divide: xor %ecx, %ecx\n"
        "divide_site: div %ecx; ret\n"
        "relative: xor %edx, %edx\n"
        "relative_site: divl zero(%rip); ret\n"
        "vector: ldmxcsr unmasked_mxcsr(%rip); xorps %xmm0, %xmm0\n"
        "vector_site: divss %xmm0, %xmm0; ret\n"
        "x87: fldcw unmasked_control(%rip); fldz; fdiv %st(0), %st(0)\n"
        "x87_site: fwait; ret\n"
        "illegal: xor %eax, %eax\n"
        "illegal_site: .byte 0xf0, 0x01, 0xc0; ret\n"); // lock add %eax, %eax

static sigjmp_buf back;
static char *volatile site;

static void on_fault(int number, siginfo_t *info, void *context) {
  const greg_t resume_flag = 1 << 16, *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  CHECK(info->si_addr == site && registers[REG_RIP] == (greg_t)site);
  observe(registers[REG_EFL] & resume_flag);
  observe((unsigned long)info->si_addr);
  siglongjmp(back, 1);
}

static void expect_fault(void (*run)(void), char *at) {
  site = at;
  if (!sigsetjmp(back, 1)) {
    run();
    CHECK(!"it has not faulted");
  }
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGFPE, &action, NULL) == 0 && sigaction(SIGILL, &action, NULL) == 0);
  expect_fault(divide, divide_site);
  expect_fault(relative, relative_site);
  expect_fault(vector, vector_site);
  expect_fault(x87, x87_site);
  expect_fault(illegal, illegal_site);
  finish();
}
