// Reports the signals that a terminal sends, and ends with status 7 after a line of input.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void report(int number) {
  int saved = errno;
  struct winsize size = {0};
  ioctl(0, TIOCGWINSZ, &size);
  if (number == SIGWINCH)
    dprintf(1, "resized to %dx%d\n", size.ws_col, size.ws_row);
  else
    dprintf(1, "caught %s\n", number == SIGINT ? "INT" : number == SIGQUIT ? "QUIT" : "CONT");
  errno = saved;
}

int main(void) {
  int numbers[] = {SIGINT, SIGQUIT, SIGWINCH, SIGCONT};
  for (int i = 0; i < 4; i++)
    signal(numbers[i], report);
  dprintf(1, "ready as %d.\n", getpid());
  char line[80];
  dprintf(1, "read %s", fgets(line, sizeof line, stdin));
  return 7;
}
