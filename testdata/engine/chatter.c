// Processes that write output at once, by the fast path and by the slow, and from a handler.
// With an argument, one is killed while it is blocked in a write, and another waits behind it.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static void tick(int number) { (void)!write(1, "tick\n", 5); }

static void chatter(int who) {
  signal(SIGALRM, tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, 0);
  for (int i = 0; i < 3000; i++) {
    char line[32];
    struct iovec whole = {line, sprintf(line, "%d %d\n", who, i)};
    (void)!(i % 100 == 7 ? writev(1, &whole, 1) : write(1 + (i % 5 == 0), line, whole.iov_len));
  }
  signal(SIGALRM, SIG_IGN);
}

static void block(void) {
  static char page[4096];
  pid_t holder = fork();
  while (holder == 0)
    (void)!write(1, memset(page, 'x', sizeof page), sizeof page);
  for (int queued = 0; queued < 65536; usleep(1000))
    ioctl(1, FIONREAD, &queued);
  if (fork() == 0)
    _exit(write(1, "done\n", 5) != 5);
  usleep(20000);
  kill(holder, SIGKILL);
  waitpid(holder, 0, 0);
  (void)!write(2, "!", 1);
}

int main(int argc, char **argv) {
  if (argc > 1)
    block();
  else
    chatter(2 * !fork() + !fork());
  while (wait(0) > 0) {
  }
}
