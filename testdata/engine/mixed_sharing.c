// Maps one page of a file both shared and private.
#define _GNU_SOURCE
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
  int fd = memfd_create("both", 0);
  return ftruncate(fd, 4096) != 0 || mmap(0, 4096, PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED ||
         mmap(0, 4096, PROT_READ, MAP_PRIVATE, fd, 0) == MAP_FAILED;
}
