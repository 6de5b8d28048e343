// Batches of datagrams and a TCP connection on the loopback interface, received by blocked threads.
#include "calls.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

enum { BATCH = 3 };

static int udp, listener;
static unsigned char payloads[BATCH][16];

static int bound(int type, struct sockaddr_in *address) {
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof *address;
  int fd = socket(AF_INET, type, 0);
  CHECK(fd >= 0 && bind(fd, (void *)address, length) == 0 && getsockname(fd, (void *)address, &length) == 0);
  return fd;
}

static void *receive_batch(void *unused) {
  struct {
    unsigned char data[32];
    struct sockaddr_storage from;
    _Alignas(struct cmsghdr) char control[64];
  } slots[BATCH];
  struct iovec data[BATCH];
  struct mmsghdr messages[BATCH];
  SPOIL(slots);
  for (int i = 0; i < BATCH; i++) {
    data[i] = (struct iovec){slots[i].data, sizeof slots[i].data};
    messages[i].msg_hdr = (struct msghdr){.msg_name = &slots[i].from, .msg_namelen = sizeof slots[i].from,
                                          .msg_iov = &data[i], .msg_iovlen = 1,
                                          .msg_control = slots[i].control, .msg_controllen = sizeof slots[i].control};
  }
  struct timespec patience = {1000, 0};
  CHECK(recvmmsg(udp, messages, BATCH, 0, &patience) == BATCH);
  CHECK(patience.tv_sec < 1000);
  for (int i = 0; i < BATCH; i++) {
    CHECK(messages[i].msg_len == 10u + i && !memcmp(slots[i].data, payloads[i], 10 + i));
    CHECK(slots[i].data[10 + i] == POISON && messages[i].msg_hdr.msg_namelen == sizeof(struct sockaddr_in));
    CHECK(CMSG_FIRSTHDR(&messages[i].msg_hdr)->cmsg_type == SCM_TIMESTAMPNS);
  }
  OBSERVE(slots), OBSERVE(patience);
  return NULL;
}

static void datagrams(void) {
  struct sockaddr_in address;
  int on = 1;
  udp = bound(SOCK_DGRAM, &address);
  CHECK(setsockopt(udp, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on) == 0);
  pthread_t receiver = start(receive_batch);
  struct iovec data[BATCH];
  struct mmsghdr messages[BATCH];
  for (int i = 0; i < BATCH; i++) {
    data[i] = (struct iovec){payloads[i], 10 + i};
    messages[i] = (struct mmsghdr){{.msg_name = &address, .msg_namelen = sizeof address, .msg_iov = &data[i], .msg_iovlen = 1}};
  }
  dawdle();
  CHECK(sendmmsg(udp, messages, BATCH, 0) == BATCH && messages[2].msg_len == 12);
  join(receiver);
}

static void *serve(void *unused) {
  unsigned char peer[32], data[16];
  socklen_t length = 8; // too short for the address
  SPOIL(peer), SPOIL(data);
  int fd = accept4(listener, (void *)peer, &length, SOCK_CLOEXEC);
  CHECK(fd >= 0 && length == sizeof(struct sockaddr_in) && peer[4] == 127 && peer[8] == POISON);
  CHECK(recv(fd, data, 4, MSG_TRUNC | MSG_WAITALL) == 4 && data[0] == POISON);
  CHECK(recv(fd, data, 12, MSG_WAITALL) == 12 && !memcmp(data, payloads[0] + 4, 12));

  struct tcp_info info;
  length = sizeof info;
  CHECK(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) == 0 && info.tcpi_state == TCP_ESTABLISHED);
  OBSERVE(peer), OBSERVE(data), OBSERVE(info);
  return NULL;
}

static void stream(void) {
  struct sockaddr_in address;
  listener = bound(SOCK_STREAM, &address);
  CHECK(listen(listener, 1) == 0);
  pthread_t server = start(serve);
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  dawdle();
  CHECK(connect(fd, (void *)&address, sizeof address) == 0);
  for (int half = 0; half < 2; half++) {
    dawdle();
    CHECK(send(fd, payloads[0] + 8 * half, 8, 0) == 8);
  }
  join(server);
}

int main(void) {
  RANDOMISE(payloads);
  datagrams();
  stream();
  finish();
}
