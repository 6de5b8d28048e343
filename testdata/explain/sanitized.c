// flags: -O0 -fsanitize=address
// Makes the mistake that the argument names, for AddressSanitizer to report.
#include <stdlib.h>
#include <string.h>

static void drop(int *p) {
  free(p); // @free
}

int main(int argc, char **argv) {
  int *p = malloc(8); // @malloc
  int local[2] = {0}, index = argc; // @index
  if (!strcmp(argv[1], "past")) {
    return p[index]; // @past
  }
  if (!strcmp(argv[1], "stack")) {
    return local[index]; // @stack
  }
  drop(p);
  if (!strcmp(argv[1], "twice")) {
    free(p); // @twice
  }
  if (!strcmp(argv[1], "copy")) {
    memcpy(local, p, argc); // @copy
  }
  return p[1]; // @use
}
