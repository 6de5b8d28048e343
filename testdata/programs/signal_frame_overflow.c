// The kernel has written part of a signal's frame when it finds that the rest does not fit, and raises SIGSEGV.
#include "case.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE = 4096, ROOM = 4 * PAGE };

// The first half is out of bounds.
static long stack[2 * ROOM / 8] __attribute__((aligned(PAGE)));
static char other_stack[1 << 16];
static sigjmp_buf back;
static volatile int fitted;

static void on_signal(int number) { fitted = 1; }
static void on_fault(int number) { siglongjmp(back, 1); }

int main(void) {
  stack_t other = {.ss_sp = other_stack, .ss_size = sizeof other_stack};
  struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
  CHECK(sigaltstack(&other, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
  CHECK(signal(SIGUSR1, on_signal) != SIG_ERR && mprotect(stack, ROOM, PROT_NONE) == 0);
  char *bottom = (char *)stack + ROOM;
  for (volatile int room = 256; !fitted; room += 64) {
    CHECK(room <= ROOM);
    memset(bottom, 0xee, room);
    if (!sigsetjmp(back, 1)) {
      long number = SYS_kill;
      __asm__ volatile("xchg %%rsp, %%rbx; syscall; xchg %%rsp, %%rbx"
                       : "+a"(number)
                       : "b"(bottom + room), "D"((long)getpid()), "S"((long)SIGUSR1)
                       : "rcx", "r11", "memory");
    }
    for (int i = 0; i < room / 8; i++)
      observe(stack[ROOM / 8 + i]);
  }
  finish();
}
