// Moves a word deep inside some data by each kind of call. The first argument is a folder to work in.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : abort())

enum { SIZE = 4000, AT = 2995, PIECES = 40, MESSAGES = 6, HUGE = 40 << 20 };
static char out[SIZE], in[SIZE];

// The word lies across the 30th and 31st of 40 pieces.
static void fill(const char *word) {
  memset(out, '.', SIZE);
  memcpy(out + AT, word, strlen(word));
}

// They lie backwards in memory, so only their order joins the word.
static struct iovec *split(char *storage, const char *from) {
  struct iovec *v = calloc(PIECES, sizeof *v);
  for (int i = 0, n = SIZE / PIECES; i < PIECES; i++) {
    v[i] = (struct iovec){storage + SIZE - (i + 1) * n, n};
    if (from)
      memcpy(v[i].iov_base, from + i * n, n);
  }
  return v;
}

static void messages(int from, int to) {
  static char pieces[SIZE], many[MESSAGES][SIZE];
  fill("by-message");
  MUST(sendmsg(from, &(struct msghdr){.msg_iov = split(pieces, out), .msg_iovlen = PIECES}, 0) == SIZE);
  MUST(recvmsg(to, &(struct msghdr){.msg_iov = &(struct iovec){in, SIZE}, .msg_iovlen = 1}, 0) == SIZE);

  struct mmsghdr sent[MESSAGES] = {0}, received[MESSAGES] = {0};
  struct iovec dull = {"nothing", 7}, last = {out, SIZE}, room[MESSAGES];
  fill("by-the-sixth");
  for (int i = 0; i < MESSAGES; i++) {
    room[i] = (struct iovec){many[i], SIZE};
    sent[i].msg_hdr = (struct msghdr){.msg_iov = i == MESSAGES - 1 ? &last : &dull, .msg_iovlen = 1};
    received[i].msg_hdr = (struct msghdr){.msg_iov = &room[i], .msg_iovlen = 1};
  }
  MUST(sendmmsg(from, sent, MESSAGES, 0) == MESSAGES && recvmmsg(to, received, MESSAGES, 0, NULL) == MESSAGES);

  fill("cut-off");
  MUST(send(from, out, SIZE, 0) == SIZE && recv(to, in, 100, MSG_TRUNC) == SIZE);
}

static void queue(void) {
  static struct { long type; char text[SIZE]; } message = {1};
  int id = msgget(IPC_PRIVATE, 0600);
  fill("by-queue");
  memcpy(message.text, out, SIZE);
  MUST(msgsnd(id, &message, SIZE, 0) == 0 && msgrcv(id, &message, SIZE, 0, 0) == SIZE);
  msgctl(id, IPC_RMID, NULL);
}

int main(int argc, char **argv) {
  static char pieces[SIZE];
  int pair[2], ends[2];
  MUST(chdir(argv[1]) == 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0 && pipe(ends) == 0);
  int file = open("data", O_RDWR | O_CREAT, 0600);
  fill("Plain\r\n\033[2J");
  MUST(write(file, out, SIZE) == SIZE && pread(file, in, SIZE, 0) == SIZE);
  fill("by-vector");
  MUST(pwritev(file, split(pieces, out), PIECES, 0) == SIZE && preadv(file, split(in, NULL), PIECES, 0) == SIZE);
  messages(pair[0], pair[1]);
  queue();

  if (fork() == 0) {
    if (fork() == 0) {
      fill("by-grandchild");
      _exit(write(ends[1], out, SIZE) != SIZE);
    }
    _exit(wait(NULL) < 0);
  }
  MUST(read(ends[0], in, SIZE) == SIZE && wait(NULL) > 0);

  MUST(sendfile(ends[1], file, &(off_t){0}, SIZE) == SIZE);

  char *huge = calloc(HUGE, 1); // more than a record holds
  fill("far-away");
  MUST(pwrite(file, out, SIZE, HUGE - SIZE) == SIZE && pread(file, huge, HUGE, 0) == HUGE);
  return 0;
}
