// Stacks that are hard to walk. The argument chooses one.
// flags: -O0 -fno-stack-protector
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static void handler(int number) {
  exit(number); // @handler
}

static void fault(int *pointer) {
  *pointer = 1; // @fault
}

static void call(void (*function)(void)) {
  function(); // @call
}

static void smash(void) {
  memset(__builtin_frame_address(0), 'A', 64);
  fault(NULL);
}

static int dive(int depth) {
  if (depth == 0)
    fault(NULL);
  return dive(depth - 1) + 1;
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "signal")) {
    static char room[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    fault(NULL);
  } else if (!strcmp(argv[1], "null")) {
    call(NULL);
  } else if (!strcmp(argv[1], "smash")) {
    smash();
  }
  return dive(100000);
}
