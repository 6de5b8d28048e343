// flags: -O0
// A handler passes a fault on in the way that the argument names. With "later" it recovers, and the end is another matter.
#include <setjmp.h>
#include <signal.h>
#include <string.h>

static sigjmp_buf recovery;
static const char *way;

static void handle(int number) {
  signal(number, SIG_DFL);
  if (!strcmp(way, "later")) siglongjmp(recovery, 1);
  raise(number);
}

static int *find(void) {
  return 0; // @null
}

int main(int argc, char **argv) {
  way = argv[1];
  struct sigaction action = {.sa_handler = handle, .sa_flags = strcmp(way, "nodefer") ? 0 : SA_NODEFER};
  sigaction(SIGSEGV, &action, 0);
  if (sigsetjmp(recovery, 1)) {
    raise(SIGSEGV); // @later
  }
  int *p = find();
  return *p; // @fault
}
