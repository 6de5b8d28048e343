// A signal that comes just before a popf finds the program's own flags, with no trap flag among them.
#include "case.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100, POPF = 0x9d };
static volatile int handled;

static void on_signal(int signal, siginfo_t *info, void *context) {
  const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
  CHECK(*(unsigned char *)regs[REG_RIP] == POPF);
  CHECK(!(regs[REG_EFL] & TRAP_FLAG));
  handled++;
}

int main(void) {
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL) == 0);
  long result = SYS_kill, self = getpid();
  __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; syscall; popfq; lea 128(%%rsp), %%rsp"
                   : "+a"(result)
                   : "D"(self), "S"((long)SIGUSR1)
                   : "rcx", "r11", "memory");
  CHECK(result == 0 && handled == 1);
  finish();
}
