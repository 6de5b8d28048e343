// Asks for an address that ttd has taken, and exits with the error.
#define _GNU_SOURCE
#include <errno.h>
#include <sys/mman.h>

int main(void) {
  mmap((void *)0x70000000, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  return errno;
}
