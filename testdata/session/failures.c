// Fails in the way that its argument names.
// flags: -O0
#include <assert.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  int *block = malloc(4 * sizeof *block), answer = 41;
  if (!strcmp(argv[1], "assert"))
    assert(answer == 42); // @assert
  if (!strcmp(argv[1], "overflow"))
    block[argc + 2] = 1; // @overflow
  if (!strcmp(argv[1], "null"))
    return *(volatile int *)8; // @null
  return 3;
}
