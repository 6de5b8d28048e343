// Modes, window size and queues of a pseudo-terminal, with a thread blocked reading a line.
#include "calls.h"

#include <poll.h>
#include <termios.h>

static int master, slave;

static void *read_line(void *unused) {
  char line[32];
  SPOIL(line);
  CHECK(read(slave, line, sizeof line) == 6 && !memcmp(line, "hello\n", 6));
  OBSERVE(line);
  return NULL;
}

int main(void) {
  master = posix_openpt(O_RDWR | O_NOCTTY);
  CHECK(master >= 0 && unlockpt(master) == 0);
  slave = open(ptsname(master), O_RDWR | O_NOCTTY);
  CHECK(isatty(slave));

  struct termios modes = {0};
  CHECK(tcgetattr(slave, &modes) == 0 && modes.c_lflag & ECHO);
  modes.c_lflag &= ~ECHO;
  CHECK(tcsetattr(slave, TCSADRAIN, &modes) == 0);

  // The kernel's structure is shorter than the C library's.
  unsigned char raw[sizeof modes];
  SPOIL(raw);
  CHECK(ioctl(slave, TCGETS, raw) == 0 && raw[35] != POISON && raw[36] == POISON);

  struct winsize wanted, got;
  RANDOMISE(wanted);
  CHECK(ioctl(master, TIOCSWINSZ, &wanted) == 0 && ioctl(slave, TIOCGWINSZ, &got) == 0);
  CHECK(!memcmp(&wanted, &got, sizeof got));

  pthread_t reader = start(read_line);
  dawdle();
  CHECK(write(master, "hellx\177o\r", 8) == 8);
  join(reader);

  int waiting = -1, number = -1;
  CHECK(write(slave, "ab", 2) == 2 && tcdrain(slave) == 0 && poll(&(struct pollfd){master, POLLIN}, 1, -1) == 1);
  CHECK(ioctl(master, FIONREAD, &waiting) == 0 && waiting == 2);
  CHECK(ioctl(master, TIOCGPTN, &number) == 0 && number >= 0);
  CHECK(tcflush(master, TCIFLUSH) == 0 && ioctl(master, FIONBIO, &(int){1}) == 0);
  CHECK(read(master, raw, 1) == -1 && errno == EAGAIN);
  CHECK(tcgetpgrp(slave) == -1 && errno == ENOTTY);
  OBSERVE(raw), OBSERVE(got), observe(number);
  finish();
}
