// Descriptors and credentials pass through a socket to a thread that is blocked in recvmsg.
#include "calls.h"

#include <sys/socket.h>

static int ends[2];
static unsigned char secret[24];

static void send_descriptor(int fd) {
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof fd)];
  } control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
  struct iovec data[] = {{secret, 10}, {secret + 10, 14}};
  struct msghdr message = {.msg_iov = data, .msg_iovlen = 2, .msg_control = &control, .msg_controllen = sizeof control};
  CHECK(sendmsg(ends[0], &message, 0) == sizeof secret);
}

static void *receive(void *unused) {
  unsigned char head[7], tail[40];
  _Alignas(struct cmsghdr) char control[128];
  SPOIL(head), SPOIL(tail), SPOIL(control);
  struct iovec data[] = {{head, sizeof head}, {tail, sizeof tail}};
  struct msghdr message = {.msg_iov = data, .msg_iovlen = 2, .msg_control = control, .msg_controllen = sizeof control};
  CHECK(recvmsg(ends[1], &message, MSG_CMSG_CLOEXEC) == sizeof secret);
  CHECK(message.msg_iov == data && message.msg_control == control && data[1].iov_base == tail);
  CHECK(!memcmp(head, secret, 7) && !memcmp(tail, secret + 7, 17) && tail[17] == POISON);

  struct cmsghdr *who = CMSG_FIRSTHDR(&message), *what = CMSG_NXTHDR(&message, who);
  CHECK(who->cmsg_type == SCM_CREDENTIALS && ((struct ucred *)CMSG_DATA(who))->pid == getpid());
  CHECK(what && what->cmsg_type == SCM_RIGHTS);
  CHECK(write(*(int *)CMSG_DATA(what), head, 1) == 1);
  OBSERVE(tail), OBSERVE(control);

  // Now there is too little room, for the data and for the control messages.
  message.msg_iovlen = 1;
  message.msg_controllen = 20;
  CHECK(recvmsg(ends[1], &message, MSG_TRUNC) == sizeof secret);
  CHECK(message.msg_flags == (MSG_TRUNC | MSG_CTRUNC));
  observe(message.msg_controllen), OBSERVE(control);
  return NULL;
}

int main(void) {
  int channel[2], on = 1;
  RANDOMISE(secret);
  CHECK(pipe(channel) == 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
  CHECK(setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0);
  pthread_t receiver = start(receive);
  for (int i = 0; i < 2; i++) {
    dawdle();
    send_descriptor(channel[1]);
  }
  join(receiver);
  unsigned char echoed;
  CHECK(read(channel[0], &echoed, 1) == 1 && echoed == secret[0]);

  struct ucred peer;
  socklen_t length = sizeof peer;
  CHECK(getsockopt(ends[0], SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.pid == getpid());
  finish();
}
