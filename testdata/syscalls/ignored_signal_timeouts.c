// Signals that are ignored neither lengthen a time limit nor shorten it, and leave a sleep's remainder alone.
#include "calls.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <termios.h>

enum { MILLIS = 20 };
static const struct timespec limit = {0, MILLIS * 1000000}; // read-only, so the kernel cannot count it down
static const struct timeval coarse_limit = {0, MILLIS * 1000};

static long micros(int (*ask)(clockid_t, struct timespec *), clockid_t clock) {
  struct timespec t;
  CHECK(ask(clock, &t) == 0);
  return t.tv_sec * 1000000 + t.tv_nsec / 1000;
}

#define LASTS(start_clock, margin, outcome)                                                        \
  do {                                                                                             \
    long began = micros(clock_gettime, start_clock);                                               \
    CHECK(outcome);                                                                                \
    CHECK(micros(clock_gettime, CLOCK_MONOTONIC) - began >= MILLIS * 1000 - (margin));             \
  } while (0)

#define TIMES_OUT(outcome) LASTS(CLOCK_MONOTONIC, 10000, outcome)

// A socket's limit is counted in the kernel's ticks, and can be short by one. It runs from the last tick that was
// counted, as the coarse clock does, and that is several ticks ago if a virtual processor has stalled.
#define TIMES_OUT_IN_TICKS(outcome) LASTS(CLOCK_MONOTONIC_COARSE, micros(clock_getres, CLOCK_MONOTONIC_COARSE), outcome)

static void arguments(void) {
  struct timespec left = {-1, -1};
  TIMES_OUT(nanosleep(&limit, &left) == 0 && left.tv_sec == -1 && left.tv_nsec == -1);
  OBSERVE(left);

  sigset_t none;
  sigemptyset(&none);
  TIMES_OUT(sigtimedwait(&none, NULL, &limit) == -1 && errno == EAGAIN);

  struct epoll_event event;
  int epoll = epoll_create1(0);
  TIMES_OUT(epoll_wait(epoll, &event, 1, MILLIS) == 0);
  if (syscall(SYS_epoll_pwait2, -1, &event, 1, &limit, NULL, 8) == -1 && errno == EBADF)
    TIMES_OUT(syscall(SYS_epoll_pwait2, epoll, &event, 1, &limit, NULL, 8) == 0);

  fd_set set;
  FD_ZERO(&set);
  FD_SET(epoll, &set);
  TIMES_OUT(syscall(SYS_select, epoll + 1, &set, NULL, NULL, &coarse_limit) == 0 && !FD_ISSET(epoll, &set));
  TIMES_OUT(syscall(SYS_ppoll, NULL, 0, &limit, NULL, 8) == 0);
  left = limit;
  TIMES_OUT(syscall(SYS_ppoll, NULL, 0, &left, NULL, 8) == 0 && left.tv_nsec == 0);

  int semaphore = semget(IPC_PRIVATE, 1, 0600);
  int outcome = semtimedop(semaphore, &(struct sembuf){0, -1, 0}, 1, &limit), error = errno;
  CHECK(semctl(semaphore, 0, IPC_RMID) == 0 && outcome == -1 && error == EAGAIN);
}

static void set_limits(int fd) {
  CHECK(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &coarse_limit, sizeof coarse_limit) == 0);
  CHECK(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &coarse_limit, sizeof coarse_limit) == 0);
}

static void sockets(void) {
  static char data[4096];
  int pair[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
  set_limits(pair[0]);
  TIMES_OUT_IN_TICKS(read(pair[0], data, 10) == -1 && errno == EAGAIN);
  CHECK(write(pair[1], "abc", 3) == 3);
  TIMES_OUT_IN_TICKS(recv(pair[0], data, 10, MSG_WAITALL) == 3);
  while (send(pair[0], data, sizeof data, MSG_DONTWAIT) > 0)
    ;
  TIMES_OUT_IN_TICKS(write(pair[0], data, sizeof data) == -1 && errno == EAGAIN);

  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
  set_limits(listener);
  TIMES_OUT_IN_TICKS(accept(listener, NULL, NULL) == -1 && errno == EAGAIN);
}

static void terminal(void) {
  int master = posix_openpt(O_RDWR | O_NOCTTY);
  CHECK(master >= 0 && unlockpt(master) == 0);
  int line = open(ptsname(master), O_RDWR | O_NOCTTY);
  struct termios modes;
  CHECK(tcgetattr(line, &modes) == 0);
  cfmakeraw(&modes);
  modes.c_cc[VMIN] = 0, modes.c_cc[VTIME] = 1;
  CHECK(tcsetattr(line, TCSANOW, &modes) == 0);
  char key;
  TIMES_OUT(read(line, &key, 1) == 0);
}

static void cases(void) {
  arguments();
  sockets();
  terminal();
}

int main(void) {
  pid_t pest = start_pestering();
  alone_then_threaded(cases);
  stop_pestering(pest);
  finish();
}
