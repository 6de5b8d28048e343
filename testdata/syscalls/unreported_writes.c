// Calls that write more than their results tell, and calls whose buffers are bad.
#include "calls.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { PAGE = 4096 };
static unsigned char content[2 * PAGE];

static void direct_read(void) {
  static char block[2 * PAGE] __attribute__((aligned(PAGE)));
  int file = open("data", O_WRONLY | O_CREAT, 0600);
  CHECK(write(file, content, 10) == 10 && close(file) == 0);
  if ((file = open("data", O_RDONLY | O_DIRECT)) < 0)
    return;
  for (int i = 0; i < 2; i++) { // ttd sees the first read into any memory
    SPOIL(block);
    CHECK(pread(file, block, sizeof block, 0) == 10);
    OBSERVE(block);
  }
}

static void negative_address_length(void) {
  char data[1000], from[128];
  int pair[2], length = -1;
  SPOIL(data);
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
  CHECK(bind(pair[1], &(struct sockaddr){AF_UNIX, ""}, 2) == 0 && write(pair[1], content, 900) == 900);
  CHECK(syscall(SYS_recvfrom, pair[0], data, sizeof data, 0, from, &length) == -1 && errno == EINVAL);
  CHECK(!memcmp(data, content, 900));
  OBSERVE(data);
}

static void flow_label(void) {
  enum { MANAGE = 32, CREATE = 1, EXCLUSIVE = 1 };
  struct {
    struct in6_addr to;
    uint32_t label;
    uint8_t action, share;
    uint16_t flags, expires, linger;
    uint32_t padding;
  } request = {IN6ADDR_LOOPBACK_INIT, .share = EXCLUSIVE, .flags = CREATE};
  int fd = socket(AF_INET6, SOCK_DGRAM, 0);
  if (setsockopt(fd, IPPROTO_IPV6, MANAGE, &request, sizeof request) == 0)
    CHECK(request.label != 0);
  OBSERVE(request);
}

// A pipe counts whole pieces only, and keeps the one that it could not finish.
static void second_piece_faults(void) {
  unsigned char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned char *buffer = pages + PAGE - 100;
  int ends[2], left;
  CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], content, 10) == 10 && read(ends[0], buffer, 2 * PAGE) == 10);
  CHECK(mprotect(pages + 2 * PAGE, PAGE, PROT_READ) == 0);
  for (int flags = O_NONBLOCK, i = 0; i < 2; i++, flags = 0) {
    CHECK(pipe2(ends, flags) == 0 && write(ends[1], content, 2 * PAGE) == 2 * PAGE);
    memset(pages, 0, 2 * PAGE);
    CHECK(read(ends[0], buffer, 2 * PAGE) == PAGE && ioctl(ends[0], FIONREAD, &left) == 0 && left == PAGE);
    observe_bytes(pages, 2 * PAGE);
  }
}

static void read_only(void) {
  static const struct timespec limit = {0, 1000};
  static const char constant[16] = "unchanged";
  char data[16];
  int ends[2];
  CHECK(syscall(SYS_ppoll, NULL, 0, &limit, NULL, 8) == 0 && limit.tv_nsec == 1000);
  CHECK(pipe(ends) == 0 && write(ends[1], "kept", 4) == 4);
  CHECK(syscall(SYS_read, ends[0], constant, 4) == -1 && errno == EFAULT);
  CHECK(fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 && read(ends[0], data, sizeof data) == 4);
}

static void cases(void) {
  RANDOMISE(content);
  direct_read();
  negative_address_length();
  flow_label();
  second_piece_faults();
  read_only();
}

int main(void) {
  alone_then_threaded(cases);
  finish();
}
