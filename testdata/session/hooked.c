// A hook maps a table for itself in the middle of an allocation, next to the block.
// flags: -O0
#include <stdlib.h>
#include <sys/mman.h>

enum { LARGE = 1 << 20, PAGE = 4096 };
void *__libc_malloc(size_t);
static char *table;

void *malloc(size_t size) {
  void *block = __libc_malloc(size);
  if (size == LARGE) table = mmap(0, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return block;
}

int main(void) {
  char *block = malloc(LARGE);
  if (block - (table + LARGE) > PAGE) abort();
  table[LARGE - 1] = 1;
  block[LARGE + 1] = 1; // @past
  return 0;
}
