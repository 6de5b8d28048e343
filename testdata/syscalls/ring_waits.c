// io_uring on what waits: sockets, polls, timeouts, cancelling, provided buffers, and each way to hear of a completion.
#include "ring.h"

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

static char sent[64], got[64];
static int near, far;
static struct __kernel_timespec soon = {0, 1000000}, never = {1000, 0};

static void connect_ends(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}, caller;
  socklen_t length = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(bind(listener, (void *)&address, length) == 0 && listen(listener, 1) == 0 && getsockname(listener, (void *)&address, &length) == 0);
  CHECK((near = RUN(SOCKET, .fd = AF_INET, .off = SOCK_STREAM)) >= 0);
  QUEUE(ACCEPT, .fd = listener, .addr = AT(&caller), .addr2 = AT(&length), .user_data = 1);
  QUEUE(CONNECT, .fd = near, .addr = AT(&address), .off = length, .user_data = 2);
  submit(2);
  CHECK((far = result_of(1)) >= 0 && result_of(2) == 0 && caller.sin_addr.s_addr == address.sin_addr.s_addr && close(listener) == 0);
  OBSERVE(caller);
}

static void start_receiving(void) {
  RANDOMISE(sent);
  QUEUE(RECV, .fd = far, .addr = AT(got), .len = sizeof got, .user_data = 7), submit(0);
}

static void have_received(void) {
  CHECK(*CQ(head) != *CQ(tail) && result_of(7) == 20 && memcmp(got, sent, 20) == 0);
  OBSERVE(got);
}

static void *sends_later(void *unused) { return dawdle(), CHECK(write(near, sent, 20) == 20), unused; }

static void transfers(void) {
  start_receiving();
  QUEUE(SEND, .fd = near, .addr = AT(sent), .len = 20), submit(2);
  have_received(), CHECK(result_of(0) == 20);

  int pair[2];
  char rights[CMSG_SPACE(4)] = {0}, room[64];
  struct msghdr out = {.msg_iov = &(struct iovec){sent, 30}, .msg_iovlen = 1, .msg_control = rights, .msg_controllen = sizeof rights};
  struct msghdr in = {.msg_iov = (struct iovec[]){{got, 5}, {got + 5, 9}}, .msg_iovlen = 2, .msg_control = room, .msg_controllen = sizeof room};
  *CMSG_FIRSTHDR(&out) = (struct cmsghdr){CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS};
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
  QUEUE(RECVMSG, .fd = pair[1], .addr = AT(&in), .user_data = 1), QUEUE(SENDMSG, .fd = pair[0], .addr = AT(&out)), submit(2);
  CHECK(result_of(0) == 30 && result_of(1) == 14 && in.msg_flags == MSG_TRUNC && in.msg_controllen == sizeof rights);
  CHECK(memcmp(got, sent, 14) == 0 && in.msg_iov[1].iov_base == got + 5 && close(*(int *)CMSG_DATA(CMSG_FIRSTHDR(&in))) == 0);
}

static void hearing(void) {
  start_receiving();
  pthread_t sender = start(sends_later);
  while (*CQ(head) == *CQ(tail))
    observe(1);
  have_received(), join(sender);

  struct pollfd ready = {ring.fd, POLLIN};
  start_receiving(), sender = start(sends_later);
  while (poll(&ready, 1, -1) != 1)
    CHECK(errno == EINTR);
  have_received(), join(sender);
  CHECK(poll(&ready, 1, 0) == 0);

  int bell = eventfd(0, EFD_NONBLOCK);
  CHECK(enrol(IORING_REGISTER_EVENTFD, &bell, 1) == 0);
  start_receiving(), sender = start(sends_later);
  for (eventfd_t count; eventfd_read(bell, &count) != 0;)
    usleep(100);
  have_received(), join(sender);
  CHECK(enrol(IORING_UNREGISTER_EVENTFD, NULL, 0) == 0);
}

static void timeouts(void) {
  CHECK(RUN(TIMEOUT, .addr = AT(&soon), .len = 1) == -ETIME);
  QUEUE(RECV, .fd = far, .addr = AT(got), .len = 1, .flags = IOSQE_IO_LINK, .user_data = 1);
  QUEUE(LINK_TIMEOUT, .addr = AT(&soon), .len = 1, .user_data = 2), submit(2);
  CHECK(result_of(1) == -ECANCELED && result_of(2) == -ETIME);
  QUEUE(TIMEOUT, .addr = AT(&never), .len = 1, .user_data = 1), QUEUE(TIMEOUT, .addr = AT(&never), .len = 1, .user_data = 2), submit(0);
  CHECK(RUN(TIMEOUT_REMOVE, .addr = 1) == 0 && result_of(1) == -ECANCELED && RUN(TIMEOUT_REMOVE, .addr = 1) == -ENOENT);
  CHECK(RUN(TIMEOUT_REMOVE, .addr = 2, .off = AT(&soon), .timeout_flags = IORING_TIMEOUT_UPDATE) == 0 && result_of(2) == -ETIME);

  // Signals that the program ignores neither end a wait nor prolong it.
  pid_t pesterer = start_pestering();
  struct __kernel_timespec a_while = {0, 30000000};
  struct io_uring_getevents_arg limit = {.ts = AT(&a_while)};
  CHECK(syscall(SYS_io_uring_enter, ring.fd, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &limit, sizeof limit) == -1 && errno == ETIME);
  start_receiving();
  pthread_t sender = start(sends_later);
  QUEUE(NOP), submit(2);
  have_received(), CHECK(result_of(0) == 0);
  join(sender), stop_pestering(pesterer);
}

static void cancelling(void) {
  for (int i = 0; i < 3; i++)
    start_receiving();
  CHECK(RUN(ASYNC_CANCEL, .addr = 8) == -ENOENT && RUN(ASYNC_CANCEL, .addr = 7) == 0 && result_of(7) == -ECANCELED);
  CHECK(RUN(ASYNC_CANCEL, .addr = 7, .cancel_flags = IORING_ASYNC_CANCEL_ALL) == 2 && result_of(7) == -ECANCELED && result_of(7) == -ECANCELED);
  start_receiving();
  CHECK(RUN(ASYNC_CANCEL, .fd = far, .cancel_flags = IORING_ASYNC_CANCEL_FD) == 0 && result_of(7) == -ECANCELED);
  struct io_uring_sync_cancel_reg now = {.addr = 7, .timeout = {-1, -1}};
  start_receiving();
  CHECK(enrol(IORING_REGISTER_SYNC_CANCEL, &now, 1) == 0 && result_of(7) == -ECANCELED);
  CHECK(enrol(IORING_REGISTER_SYNC_CANCEL, &now, 1) == -1 && errno == ENOENT);

  QUEUE(POLL_ADD, .fd = far, .poll32_events = POLLIN, .len = IORING_POLL_ADD_MULTI, .user_data = 1), submit(0);
  for (int name = 1; name < 3; name++) {
    CHECK(write(near, sent, 1) == 1);
    struct outcome ready = take(name);
    CHECK(ready.res & POLLIN && ready.flags & IORING_CQE_F_MORE && read(far, got, 9) == 1);
    CHECK(RUN(POLL_REMOVE, .addr = name, .off = name + 1, .len = IORING_POLL_UPDATE_USER_DATA | IORING_POLL_ADD_MULTI) == 0);
  }
  CHECK(RUN(POLL_REMOVE, .addr = 3) == 0 && result_of(3) == -ECANCELED);
}

static char pool[4][32];

static int receive_in_pool(void) {
  RANDOMISE(sent);
  CHECK(write(near, sent, 10) == 10);
  struct outcome done = take(5);
  int id = done.flags >> IORING_CQE_BUFFER_SHIFT;
  CHECK(done.res == 10 && done.flags & IORING_CQE_F_BUFFER && memcmp(pool[id], sent, 10) == 0);
  OBSERVE(pool);
  return id;
}

static void provided_buffers(void) {
  CHECK(RUN(PROVIDE_BUFFERS, .fd = 4, .addr = AT(pool), .len = 32, .buf_group = 9) == 0);
  for (int i = 0; i < 6; i++) {
    QUEUE(RECV, .fd = far, .len = 32, .flags = IOSQE_BUFFER_SELECT, .buf_group = 9, .user_data = 5), submit(0);
    int id = receive_in_pool();
    CHECK(RUN(PROVIDE_BUFFERS, .fd = 1, .addr = AT(pool[id]), .len = 32, .off = id, .buf_group = 9) == 0);
  }
  CHECK(RUN(REMOVE_BUFFERS, .fd = 9, .buf_group = 9) == 4);

  struct io_uring_buf_ring *spare = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct io_uring_buf_reg group = {.ring_addr = AT(spare), .ring_entries = 2, .bgid = 3};
  CHECK(enrol(IORING_REGISTER_PBUF_RING, &group, 1) == 0);
  for (int i = 0; i < 7; i++) {
    struct io_uring_buf *next = &spare->bufs[i % 2];
    next->addr = AT(pool[i % 4]), next->len = 32, next->bid = i % 4;
    __atomic_store_n(&spare->tail, i + 1, __ATOMIC_RELEASE);
    if (i == 1)
      QUEUE(RECV, .fd = far, .ioprio = IORING_RECV_MULTISHOT, .flags = IOSQE_BUFFER_SELECT, .buf_group = 3, .user_data = 5), submit(0);
    if (i > 0)
      CHECK(receive_in_pool() == (i - 1) % 4);
  }
  CHECK(RUN(ASYNC_CANCEL, .addr = 5) == 0 && result_of(5) == -ECANCELED && enrol(IORING_UNREGISTER_PBUF_RING, &(struct io_uring_buf_reg){.bgid = 3}, 1) == 0);
}

static void in_a_child(void) {
  int status;
  if (fork() == 0) {
    start_receiving(), CHECK(write(near, sent, 20) == 20 && enter(0, 1) == 0), have_received();
    _exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0 && RUN(NOP) == 0);
}

// A request holds its socket open, until the ring goes.
static void closing(void) {
  start_receiving();
  CHECK(close(far) == 0);
  close_ring();
  CHECK(read(near, got, 1) == 0);
}

int main(void) {
  open_ring(8, 0);
  connect_ends(), transfers(), hearing(), timeouts(), cancelling(), in_a_child(), provided_buffers(), closing();
  open_ring(8, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
  connect_ends(), transfers(), timeouts(), cancelling(), provided_buffers();
  finish();
}
