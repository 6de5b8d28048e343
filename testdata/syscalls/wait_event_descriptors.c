// A thread waits in epoll for a timerfd, a signalfd, an eventfd and an inotify descriptor.
#include "calls.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

enum { TIMER, SIGNAL, COUNTER, WATCH, SOURCES };

static int epoll, sources[SOURCES];
static uint32_t amount;

static void take(int source) {
  union {
    uint64_t count;
    struct signalfd_siginfo signal;
    struct inotify_event change;
    unsigned char bytes[512];
  } got;
  SPOIL(got);
  ssize_t size = read(sources[source], &got, sizeof got);
  CHECK(size > 0 && got.bytes[size] == POISON);
  CHECK(source != TIMER || got.count == 1);
  CHECK(source != SIGNAL || (got.signal.ssi_signo == SIGUSR1 && got.signal.ssi_int == (int)amount));
  CHECK(source != COUNTER || got.count == amount + 1UL);
  CHECK(source != WATCH || (got.change.mask & IN_CREATE && !strcmp(got.change.name, "new")));
  OBSERVE(got);
}

static void *dispatch(void *unused) {
  for (int seen = 0; seen < SOURCES;) {
    struct epoll_event events[SOURCES + 1];
    SPOIL(events);
    int ready = epoll_wait(epoll, events, SOURCES + 1, seen % 2 ? -1 : 1000000);
    CHECK(ready > 0 && ((unsigned char *)&events[ready])[0] == POISON);
    OBSERVE(events);
    for (int i = 0; i < ready; i++, seen++)
      take(events[i].data.u32);
  }
  return NULL;
}

int main(void) {
  char directory[] = "/tmp/watchedXXXXXX";
  sigset_t signals;
  sigemptyset(&signals), sigaddset(&signals, SIGUSR1);
  RANDOMISE(amount);
  CHECK(mkdtemp(directory) && sigprocmask(SIG_BLOCK, &signals, NULL) == 0);
  sources[TIMER] = timerfd_create(CLOCK_MONOTONIC, 0);
  sources[SIGNAL] = signalfd(-1, &signals, 0);
  sources[COUNTER] = eventfd(0, 0);
  sources[WATCH] = inotify_init1(0);
  CHECK(inotify_add_watch(sources[WATCH], directory, IN_CREATE) >= 0);
  epoll = epoll_create1(0);
  for (int i = 0; i < SOURCES; i++)
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, sources[i], &(struct epoll_event){EPOLLIN, {.u64 = i}}) == 0);

  pthread_t dispatcher = start(dispatch);
  struct itimerspec previous;
  CHECK(timerfd_settime(sources[TIMER], 0, &(struct itimerspec){.it_value = {1000, 0}}, NULL) == 0);
  CHECK(timerfd_settime(sources[TIMER], 0, &(struct itimerspec){.it_value = {0, 2000000}}, &previous) == 0);
  dawdle();
  CHECK(sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = amount}) == 0);
  dawdle();
  CHECK(eventfd_write(sources[COUNTER], amount + 1UL) == 0);
  int parent = open(directory, O_DIRECTORY);
  CHECK(mkdirat(parent, "new", 0700) == 0);
  join(dispatcher);

  CHECK(unlinkat(parent, "new", AT_REMOVEDIR) == 0 && rmdir(directory) == 0);
  CHECK(previous.it_value.tv_sec > 900);
  OBSERVE(previous);
  finish();
}
