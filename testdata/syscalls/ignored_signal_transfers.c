// Signals that are ignored do not cut a transfer short, and every byte arrives once and in order.
#include "calls.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { SIZE = 30000, FIRST = 7001, STEP = 6000, SLOW = 4000 };
static unsigned char pattern[SIZE], got[SIZE];
static int mine, theirs;
static pid_t peer;

static void drain(void) {
  for (long done = 0, n; done < SIZE; done += n) {
    usleep(SLOW);
    CHECK((n = read(theirs, got + done, SIZE - done < STEP ? SIZE - done : STEP)) > 0);
  }
  CHECK(!memcmp(got, pattern, SIZE) && read(theirs, got, 1) == 0);
}

static void feed(void) {
  for (int done = 0; done < SIZE; done += STEP) {
    CHECK(write(theirs, pattern + done, STEP) == STEP);
    usleep(SLOW);
  }
}

// There is often more to read by the time a signal has woken the reader.
static void trickle(void) {
  enum { BATCH = 1000, DROP = 3 };
  static struct iovec drops[BATCH];
  static struct mmsghdr each[BATCH];
  for (int done = 0; done < SIZE;) {
    for (int i = 0; i < BATCH; i++, done += DROP) {
      drops[i] = (struct iovec){pattern + done, DROP};
      each[i].msg_hdr = (struct msghdr){.msg_iov = drops + i, .msg_iovlen = 1};
    }
    CHECK(sendmmsg(theirs, each, BATCH, 0) == BATCH);
  }
}

// Connects to a slow peer, by a socket of some type or else by a pipe.
static void begin(int type, void (*behaviour)(void)) {
  int ends[2];
  if (type) {
    CHECK(socketpair(AF_UNIX, type, 0, ends) == 0 && setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){1}, 4) == 0);
  } else {
    CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, 4096) > 0);
  }
  theirs = ends[0], mine = ends[1];
  memset(got, 0, SIZE);
  if ((peer = fork()) == 0) {
    close(mine);
    behaviour();
    _exit(0);
  }
  close(theirs);
}

static void end(void) {
  int status;
  CHECK(close(mine) == 0 && waitpid(peer, &status, 0) == peer && status == 0);
}

#define SENDS(type, outcome) (begin(type, drain), CHECK(outcome), end())
#define RECEIVES(type, outcome) (begin(type, feed), CHECK(outcome), CHECK(!memcmp(got, pattern, SIZE)), end())

static void sending(void) {
  struct iovec parts[] = {{pattern, FIRST}, {NULL, 0}, {pattern + FIRST, SIZE - FIRST}};
  struct mmsghdr each[] = {{{.msg_iov = parts, .msg_iovlen = 2}, 0}, {{.msg_iov = parts + 2, .msg_iovlen = 1}, 0}};
  SENDS(0, write(mine, pattern, SIZE) == SIZE);
  SENDS(0, writev(mine, parts, 3) == SIZE);
  SENDS(0, pwritev2(mine, parts, 3, -1, 0) == SIZE);
  SENDS(SOCK_STREAM, send(mine, pattern, SIZE, 0) == SIZE);
  SENDS(SOCK_STREAM, sendmsg(mine, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0) == SIZE);
  SENDS(SOCK_STREAM, sendmmsg(mine, each, 2, 0) == 2 && each[0].msg_len == FIRST && each[1].msg_len == SIZE - FIRST);

  int file = memfd_create("pattern", 0);
  off_t offset = 0;
  CHECK(write(file, pattern, SIZE) == SIZE);
  SENDS(SOCK_STREAM, sendfile(mine, file, &offset, SIZE) == SIZE && offset == SIZE);
}

static void receiving(void) {
  struct iovec parts[] = {{got, FIRST}, {got + FIRST, SIZE - FIRST}}, steps[SIZE / STEP];
  struct mmsghdr each[SIZE / STEP] = {{{.msg_iov = parts, .msg_iovlen = 1}, 0}, {{.msg_iov = parts + 1, .msg_iovlen = 1}, 0}};
  RECEIVES(SOCK_STREAM, recv(mine, got, SIZE, MSG_WAITALL) == SIZE);
  RECEIVES(SOCK_STREAM, recvmsg(mine, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL) == SIZE);
  RECEIVES(SOCK_STREAM, recvmmsg(mine, each, 2, MSG_WAITALL, NULL) == 2 && each[0].msg_len == FIRST);
  RECEIVES(SOCK_STREAM, !setsockopt(mine, SOL_SOCKET, SO_RCVLOWAT, &(int){SIZE}, 4) && read(mine, got, SIZE) == SIZE);
  for (int i = 0; i < SIZE / STEP; i++) {
    steps[i] = (struct iovec){got + i * STEP, STEP};
    each[i].msg_hdr = (struct msghdr){.msg_iov = steps + i, .msg_iovlen = 1};
  }
  RECEIVES(SOCK_DGRAM, recvmmsg(mine, each, SIZE / STEP, 0, NULL) == SIZE / STEP && recv(mine, got, 1, MSG_DONTWAIT) == -1 && errno == EAGAIN);
  begin(SOCK_STREAM, trickle);
  CHECK(recvmmsg(mine, each, SIZE / STEP, MSG_WAITALL, NULL) == SIZE / STEP && !memcmp(got, pattern, SIZE));
  end();
}

// These never sleep, but look for signals after each page.
static void generating(void) {
  enum { LARGE = 2 << 20 };
  char *large = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(syscall(SYS_getrandom, large, LARGE, 0) == LARGE);
  CHECK(read(open("/dev/urandom", O_RDONLY), large, LARGE) == LARGE);
  observe_bytes(large + LARGE - 100, 100);
  CHECK(munmap(large, LARGE) == 0);
}

static void cases(void) {
  sending();
  receiving();
  generating();
}

int main(void) {
  RANDOMISE(pattern);
  pid_t pest = start_pestering();
  alone_then_threaded(cases);
  stop_pestering(pest);
  finish();
}
