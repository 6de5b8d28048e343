// Gets descriptors in many ways, and marks each with an lseek to an offset of its own. The first argument is a folder.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : abort())

static void mark(int fd, int n) { lseek(fd, 1000 + n, SEEK_SET); }

static int create(int under, const char *name, int flags) { return openat(under, name, O_RDWR | O_CREAT | flags, 0600); }

static int port(int fd) {
  struct sockaddr_in address;
  MUST(getsockname(fd, (void *)&address, &(socklen_t){sizeof address}) == 0);
  return ntohs(address.sin_port);
}

// Two connections get the same descriptor, one after the other. Only the first accept asks for the address.
static void connections(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}}, peer;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  MUST(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 2) == 0);
  address.sin_port = htons(port(listener));
  printf("%d", port(listener));
  for (int i = 0; i < 2; i++) {
    int client = socket(AF_INET, SOCK_STREAM, 0);
    MUST(connect(client, (void *)&address, sizeof address) == 0);
    printf(" %d", port(client));
    int served = i == 0 ? accept(listener, (void *)&peer, &(socklen_t){sizeof peer}) : accept(listener, NULL, NULL);
    MUST(write(client, i == 0 ? "one" : "two", 3) == 3 && read(served, (char[3]){0}, 3) == 3);
    MUST(getpeername(served, (void *)&peer, &(socklen_t){sizeof peer}) == 0);
    int copy = dup(served);
    close(served);
    MUST(write(copy, i == 0 ? "ONE!" : "TWO!", 4) == 4);
    close(copy), close(client);
  }
  close(listener);
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc == 3) {
    mark(40, 20), mark(41, 21);
    return 0;
  }
  mark(0, 0);
  MUST(chdir(argv[1]) == 0 && mkdir("sub", 0700) == 0);
  int plain = create(AT_FDCWD, "./plain", 0), dir = open("sub", O_DIRECTORY);
  mark(plain, 1), mark(dir, 2), mark(create(dir, "inner", 0), 3), mark(create(dir, "../outer", 0), 4);
  mark(dup(plain), 5), mark(fcntl(dir, F_DUPFD, 30), 6), mark(dup2(plain, 30), 7);
  MUST(fchdir(dir) == 0);
  close(plain);
  mark(plain, 8), mark(create(AT_FDCWD, "again", 0), 9);
  connections();
  dup2(plain, 40), dup3(dir, 41, O_CLOEXEC);
  if (fork() == 0) {
    mark(30, 10);
    close_range(30, 30, 0);
    mark(30, 11);
    execl("/proc/self/exe", "descriptors", "after", "exec", NULL);
  }
  close(40);
  wait(NULL);
  mark(30, 12);
  return 0;
}
