// Two fibers take turns in the same code, the second on the higher stack. Then a fault is handled.
// flags: -O0
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

static ucontext_t scheduler, fibers[2];
static char stacks[2][1 << 16];
static sigjmp_buf recovery;

static int yield(int id) {
  swapcontext(&fibers[id], &scheduler);
  return id; // @resumed
}

static void task(int id) {
  int sum = yield(id); // @first
  sum += yield(id);    // @second
}

static void recover(int signal) { siglongjmp(recovery, signal); }

int main(void) {
  for (int id = 0; id < 2; id++) {
    getcontext(&fibers[id]);
    fibers[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = sizeof stacks[id]};
    fibers[id].uc_link = &scheduler;
    makecontext(&fibers[id], (void (*)(void))task, 1, id);
  }
  for (int turn = 0; turn < 6; turn++) swapcontext(&scheduler, &fibers[turn % 2]);
  signal(SIGSEGV, recover);
  if (!sigsetjmp(recovery, 1)) *(volatile int *)0 = 1;
  return 0; // @recovered
}
