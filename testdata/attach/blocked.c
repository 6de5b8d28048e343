// Threads wait in many kinds of call. Each must end for its own reason, with its own result, and never with EINTR.
// flags: -pthread
#include "rounds.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum { HOUR = 3600, LARGE = 300000 };

struct waiter {
  void (*wait)(struct waiter *), (*wake)(struct waiter *);
  int transfers; // so it waits only from an even round to the next
  int ends[2], tid;
  pthread_t thread;
  sem_t go, begun, done, semaphore;
};

static __thread volatile int signals;
static void count(int signal) { signals++; }

static void send_byte(struct waiter *w) { CHECK(write(w->ends[1], "x", 1) == 1); }
static void send_signal(struct waiter *w) { CHECK(pthread_kill(w->thread, SIGUSR1) == 0); }
static void send_awaited(struct waiter *w) { CHECK(pthread_kill(w->thread, SIGUSR2) == 0); }
static void post(struct waiter *w) { sem_post(&w->semaphore); }

static void in_read(struct waiter *w) {
  char data[100] = "";
  CHECK(read(w->ends[0], data, sizeof data) == 1 && data[0] == 'x');
}

static void polls(struct waiter *w, int timeout) {
  struct pollfd watched = {w->ends[0], POLLIN};
  CHECK(poll(&watched, 1, timeout) == 1 && watched.revents == POLLIN);
  in_read(w);
}

static void in_poll(struct waiter *w) { polls(w, -1); }
static void in_timed_poll(struct waiter *w) { polls(w, HOUR * 1000); }

static void in_select(struct waiter *w) {
  struct timeval left = {HOUR};
  fd_set set;
  FD_ZERO(&set);
  FD_SET(w->ends[0], &set);
  CHECK(select(w->ends[0] + 1, &set, NULL, NULL, &left) == 1 && FD_ISSET(w->ends[0], &set) && left.tv_sec < HOUR);
  in_read(w);
}

static void in_epoll(struct waiter *w) {
  struct epoll_event event = {EPOLLIN, {.u64 = 77}}, got = {0};
  int epoll = epoll_create1(0);
  CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, w->ends[0], &event) == 0);
  CHECK(epoll_wait(epoll, &got, 1, HOUR * 1000) == 1 && got.data.u64 == 77 && close(epoll) == 0);
  in_read(w);
}

static void in_timed_receive(struct waiter *w) {
  CHECK(setsockopt(w->ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){HOUR}, sizeof(struct timeval)) == 0);
  in_read(w);
}

static void in_futex(struct waiter *w) { CHECK(sem_wait(&w->semaphore) == 0); }
static void in_timed_futex(struct waiter *w) { CHECK(sem_timedwait(&w->semaphore, &(struct timespec){time(NULL) + HOUR}) == 0); }

static void in_sleep(struct waiter *w) {
  struct timespec length = {HOUR}, left = {0};
  signals = 0;
  CHECK(nanosleep(&length, &left) == -1 && errno == EINTR && signals == 1);
  CHECK(length.tv_sec == HOUR && left.tv_sec > HOUR / 2 && left.tv_sec <= HOUR);
}

static void in_sigsuspend(struct waiter *w) {
  sigset_t none, all, after;
  sigemptyset(&none);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  signals = 0;
  CHECK(sigsuspend(&none) == -1 && errno == EINTR && signals == 1);
  CHECK(pthread_sigmask(SIG_SETMASK, NULL, &after) == 0 && sigismember(&after, SIGUSR1));
}

static void in_sigwait(struct waiter *w) {
  sigset_t wanted;
  siginfo_t info;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &wanted, NULL);
  CHECK(sigwaitinfo(&wanted, &info) == SIGUSR2 && info.si_pid == getpid());
}

static int listener;
static struct sockaddr_in address = {AF_INET};

static void in_accept(struct waiter *w) {
  struct sockaddr_in peer = {0};
  int client = accept(listener, (void *)&peer, &(socklen_t){sizeof peer});
  CHECK(client >= 0 && peer.sin_addr.s_addr == htonl(INADDR_LOOPBACK) && close(client) == 0);
}

static void call_listener(struct waiter *w) {
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(connect(fd, (void *)&address, sizeof address) == 0 && close(fd) == 0);
}

static char large[LARGE];

static void in_large_write(struct waiter *w) { CHECK(write(w->ends[1], large, LARGE) == LARGE); }

static void drain(struct waiter *w) {
  static char copy[LARGE];
  CHECK(recv(w->ends[0], copy, LARGE, MSG_WAITALL) == LARGE && memcmp(copy, large, LARGE) == 0);
}

static void in_half_done_receive(struct waiter *w) {
  char data[4] = "";
  CHECK(write(w->ends[1], "ab", 2) == 2);
  CHECK(recv(w->ends[0], data, 3, MSG_WAITALL) == 3 && strcmp(data, "abx") == 0);
}

static struct waiter waiters[] = {
    {in_read, send_byte},     {in_poll, send_byte},         {in_timed_poll, send_byte},
    {in_select, send_byte},   {in_epoll, send_byte},        {in_timed_receive, send_byte},
    {in_futex, post},         {in_timed_futex, post},       {in_sleep, send_signal},
    {in_accept, call_listener}, {in_sigsuspend, send_signal}, {in_sigwait, send_awaited},
    {in_large_write, drain, 1}, {in_half_done_receive, send_byte, 1},
};

static void *waits(void *argument) {
  struct waiter *w = argument;
  w->tid = gettid();
  for (;;) {
    take(&w->go);
    sem_post(&w->begun);
    w->wait(w);
    sem_post(&w->done);
  }
}

static void work(int round) {
  for (struct waiter *w = waiters; w < waiters + sizeof waiters / sizeof *w; w++) {
    if (round == 0) {
      CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, w->ends) == 0);
      CHECK(setsockopt(w->ends[1], SOL_SOCKET, SO_SNDBUF, &(int){LARGE / 10}, sizeof(int)) == 0);
      w->thread = start(waits, w);
    } else if (!w->transfers || round % 2 == 1) {
      w->wake(w);
      take(&w->done);
    }
    if (!w->transfers || round % 2 == 0) {
      sem_post(&w->go);
      take(&w->begun);
      await_state(w->tid, 'S');
    }
  }
}

int main(void) {
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count}, NULL) == 0);
  for (int i = 0; i < LARGE; i++) large[i] = i % 251;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  listener = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
  CHECK(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
  serve(work);
}
