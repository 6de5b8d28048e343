// Moves marked data through io_uring, prints through it, and asks for what is not recorded.
#include "../syscalls/ring.h"

static char sent[300], got[300];

static void refused(void) {
  struct io_uring_probe *probe = calloc(1, sizeof *probe + 256 * sizeof *probe->ops);
  CHECK(enrol(IORING_REGISTER_PROBE, probe, 256) == 0 && probe->ops[IORING_OP_READ].flags && !probe->ops[IORING_OP_SPLICE].flags);
  for (int i = 0; i < 2; i++)
    CHECK(RUN(SPLICE) == -EINVAL);
  CHECK(syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){.flags = IORING_SETUP_SQPOLL}) == -1 && errno == EINVAL);
}

int main(void) {
  int channel[2];
  open_ring(4, 0);
  CHECK(pipe(channel) == 0);
  memset(sent, '.', sizeof sent);
  memcpy(sent + 200, "far-in", 6);
  QUEUE(READV, .fd = channel[0], .addr = AT(((struct iovec[]){{got, 202}, {got + 202, 98}})), .len = 2, .user_data = 1), submit(0);
  CHECK(close(channel[0]) == 0 && open("/dev/null", O_RDONLY) == channel[0]);
  CHECK(RUN(WRITE, .fd = channel[1], .addr = AT(sent), .len = sizeof sent) == sizeof sent && result_of(1) == sizeof got);
  CHECK(RUN(WRITE, .fd = 1, .addr = AT("printed\n"), .len = 8, .off = -1) == 8);
  refused();
}
