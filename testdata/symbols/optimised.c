// Variables that GCC describes only as computations. Each is computed again into `truth`, through a volatile.
// flags: -O2
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

volatile double ratio = 2.75;
volatile long count = -7;
volatile int sink;
struct {
  double scaled, widened, loaded, passed, magnitude;
  float narrowed;
  long double third;
  int truncated;
  unsigned long bits, quotient;
  __int128 product;
} truth;

APART void clobber(void) { __asm__ volatile("" ::: "rdi", "rsi", "rdx", "xmm0", "xmm1", "memory"); }

APART void typed(double x, long n, const double *p) {
  double scaled = x * 1.1 + 3, widened = n, loaded = *p / 7, magnitude = __builtin_fabs(x - 10);
  float narrowed = x / 3;
  long double third = (long double)x / 3;
  int truncated = x * -5;
  unsigned long bits, quotient = (unsigned long)n / 3;
  __int128 product = (__int128)n * 0x7fffffffffffffff;
  memcpy(&bits, &x, sizeof bits);
  __asm__ volatile("nop" : : "x"(x), "r"(n), "r"(p)); // @typed
}

APART void entered(double passed, int whole) {
  __asm__ volatile("" : : "x"(passed), "r"(whole));
  clobber();
  sink = 1; // @entered
  clobber();
}

APART void relay(double passed, int whole) { entered(passed, whole + 1); }

static APART int pruned(int used, int unused) {
  int twice = unused * 2;
  sink = used; // @pruned
  return used + 1;
}

struct pair { int left, right; };

static inline void pointed(const struct pair *pair, const int *right, const char *text) {
  sink = pair->left + *right + text[1]; // @pointed
}

APART void pointing(int n) {
  struct pair local = {n, 99};
  pointed(&local, &local.right, "abc");
  sink = n;
}

// The early return is kept apart from the rest, which is then inlined again.
size_t split(char *to, const char *from, size_t n) {
  size_t more = n;
  const char *p = from;
  if (more <= 0)
    return 0;
  for (;;) {
    void *node = malloc(64);
    if (node)
      memset(node, 1, 64);
    __asm__ volatile("" : : "r"(node) : "memory");
    *to++ = *p++; // @split
    if (--more == 0 || !*p)
      break;
    if (rand() == 7)
      abort();
  }
  return n - more;
}

int main(int argc, char **argv) {
  double x = ratio;
  truth.scaled = ratio * 1.1 + 3, truth.widened = count, truth.loaded = ratio / 7, truth.narrowed = ratio / 3;
  truth.magnitude = __builtin_fabs(ratio - 10), truth.third = (long double)ratio / 3, truth.truncated = ratio * -5;
  truth.quotient = (unsigned long)count / 3, truth.product = (__int128)count * 0x7fffffffffffffff;
  memcpy(&truth.bits, &x, sizeof x);
  typed(ratio, count, &x);
  entered(6.5, 12);
  relay(7.5, 20);
  entered(ratio, argc);
  sink = pruned(argc, 21) + pruned(argc + 1, 22);
  pointing(argc + 4);
  char text[8];
  size_t (*volatile copy)(char *, const char *, size_t) = split;
  return copy(text, "words", argc + 3) == 0;
}
