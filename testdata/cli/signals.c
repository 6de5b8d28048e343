// Catches every signal, and prints a line for each delivery. Each line of input is a signal to send to its own group.
// The argument is how it takes them: by "handler" or "signalfd", or by handler in a group of its own, "apart".
#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static void report(int number, int code, int value) {
  if (code == SI_QUEUE)
    dprintf(1, "%d=%d\n", number, value);
  else
    dprintf(1, "%d\n", number);
}

static void handle(int number, siginfo_t *info, void *context) { report(number, info->si_code, info->si_int); }

int main(int argc, char **argv) {
  struct pollfd sources[] = {{0, POLLIN}, {-1, POLLIN}};
  if (!strcmp(argv[1], "signalfd")) {
    unsigned long all = -1; // the C library would leave out signals 32 and 33
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    sources[1].fd = syscall(SYS_signalfd, -1, &all, sizeof all);
  } else {
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (int number = 1; number <= SIGRTMAX; number++)
      sigaction(number, &action, NULL);
  }
  if (!strcmp(argv[1], "apart"))
    setpgid(0, 0);
  dprintf(1, "ready\n");
  for (;;) {
    struct signalfd_siginfo info;
    char line[16] = "";
    if (poll(sources, 2, -1) < 0)
      continue;
    if (sources[1].revents && read(sources[1].fd, &info, sizeof info) > 0)
      report(info.ssi_signo, info.ssi_code, info.ssi_int);
    else if (read(0, line, sizeof line - 1) > 0)
      kill(0, atoi(line));
    else
      return 0;
  }
}
