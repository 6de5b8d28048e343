// Macros, narrow floats, a struct with holes, and a variable whose name the maths library uses too.
// flags: -O0 -g3
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>

#define LIMIT 10
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

typedef struct record {
  char kind;
  long id;
  unsigned low : 3, high : 7;
  union {
    short half;
    unsigned char bytes[2];
  };
  struct record *next;
} record;

#ifdef __FLT16_MAX__
_Float16 halves[] = {0.1, -2.5, 65504, 6e-8, INFINITY};
#endif
__float128 quad = 0.1Q;
static int counter = 1;

__attribute__((noinline)) int inner(int by) {
  return counter += by; // @inner
}

#undef LIMIT
#define LIMIT 20

int main(int argc, char **argv) {
  record first = {'k', -2, 5, 99, {0x6968}, &first};
  int b = cos(argc) * 0 + 7, numbers[] = {1, -1, 255};
  double ratio = 1.5;
  const char *text = "hi";
  errno = 3;
  inner(b); // @stop
  first.id = 5;
  return 0; // @end
}

#define LATE 1
