// poll, select and the sleeps: woken by another thread, and interrupted by a signal.
#include "calls.h"

#include <poll.h>
#include <sys/select.h>
#include <sys/time.h>

static int channel[2];

static void consume(void) {
  char byte;
  CHECK(read(channel[0], &byte, 1) == 1);
}

static void *wait_in_turn(void *unused) {
  struct pollfd watched[] = {{channel[0], POLLIN, -1}, {-1, POLLIN, -1}};
  CHECK(poll(watched, 2, -1) == 1 && watched[0].revents == POLLIN && watched[1].revents == 0);
  consume();

  // The C library hides the time that ppoll leaves.
  struct timespec precise = {1000, 0};
  CHECK(syscall(SYS_ppoll, watched, 2, &precise, NULL, 8) == 1 && precise.tv_sec < 1000);
  consume();

  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(channel[0], &readable);
  FD_SET(channel[1], &readable);
  struct timeval coarse = {1000, 0};
  CHECK(syscall(SYS_select, FD_SETSIZE, &readable, NULL, NULL, &coarse) == 1 && coarse.tv_sec < 1000);
  CHECK(FD_ISSET(channel[0], &readable) && !FD_ISSET(channel[1], &readable));
  consume();
  OBSERVE(precise), OBSERVE(coarse);
  return NULL;
}

static void on_alarm(int number) {}

static void interrupted(void) {
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL) == 0);

  struct pollfd watched = {channel[0], POLLIN, -1};
  CHECK(poll(&watched, 1, 1000000) == -1 && errno == EINTR && watched.revents == 0);

  // Timer slack can leave a little more than was asked for.
  struct timespec left = {-1, -1};
  CHECK(nanosleep(&(struct timespec){1000, 0}, &left) == -1 && errno == EINTR && left.tv_sec > 900);

  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(channel[0], &readable);
  struct timeval timeout = {1000, 0};
  CHECK(select(channel[0] + 1, &readable, NULL, NULL, &timeout) == -1 && errno == EINTR);
  CHECK(timeout.tv_sec < 1000 && FD_ISSET(channel[0], &readable));

  struct itimerval previous;
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, &previous) == 0);
  OBSERVE(left), OBSERVE(timeout), OBSERVE(previous);
}

int main(void) {
  CHECK(pipe(channel) == 0);
  pthread_t waiter = start(wait_in_turn);
  for (int i = 0; i < 3; i++) {
    dawdle();
    CHECK(write(channel[1], "x", 1) == 1);
  }
  join(waiter);
  interrupted();
  finish();
}
