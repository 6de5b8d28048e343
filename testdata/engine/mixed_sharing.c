// Maps one page of a file both shared and private. With an argument, the shared one becomes writable only afterwards.
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int fd = memfd_create("both", 0);
  void *shared = mmap(0, 4096, argc > 1 ? PROT_READ : PROT_WRITE, MAP_SHARED, fd, 0);
  return ftruncate(fd, 4096) != 0 || mmap(0, 4096, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED || mprotect(shared, 4096, PROT_WRITE) != 0;
}
