// Calls that never stop, with results of many sizes, fill the fast path's buffers again and again. A child that
// does the same is killed at any point.
#include "case.h"

#include <signal.h>
#include <sys/wait.h>

static void fill(int round) {
  static unsigned char bytes[24000];
  size_t size = 1 + round * 7919UL % (round % 16 ? 3000 : sizeof bytes);
  CHECK(getrandom(bytes, size, 0) == (ssize_t)size);
  observe(bytes[0] << 8 | bytes[size - 1]);
}

int main(void) {
  pid_t child = fork();
  for (int round = 0; child == 0 || round < 2000; round++)
    fill(round);
  int status;
  CHECK(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status));
  finish();
}
