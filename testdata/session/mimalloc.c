// Blocks that mimalloc gives out by other ways than malloc, at addresses that it has given out before.
// flags: -O0 -w -fno-builtin -Wl,--no-as-needed -lmimalloc
#include <stdlib.h>

void *mi_zalloc(size_t);

int main(void) {
  for (int n = 0; n < 2000; n++) free(malloc(100));
  char *array = reallocarray(0, 10, 10), *zeros = mi_zalloc(100);
  if (reallocarray(array, 1UL << 63, 2)) abort();
  array[0] = zeros[0];
  free(array);
  free(zeros);
  zeros[50] = 1; // @stale
}
