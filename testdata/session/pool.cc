// Has an allocator of its own, whose operator new does not call its malloc.
// flags: -O0 -fno-builtin -w
#include <csetjmp>
#include <cstddef>
#include <sys/mman.h>

static void *take(size_t size) {
  static char *top = (char *)mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  top += (size + 31) & ~15ul;
  return top - ((size + 31) & ~15ul);
}

static jmp_buf too_large;
extern "C" void *malloc(size_t size) {
  if (size == 2000)
    longjmp(too_large, 1);
  return take(size);
}
extern "C" void free(void *) {}
void *operator new(size_t size) { return take(size); }
void operator delete(void *, size_t) noexcept {}

int main(int, char **argv) {
  free(malloc(16));
  if (!setjmp(too_large))
    malloc(2000);
  long *number = [] { return new long(1); }();
  if (argv[1][0] == 'p')
    number[1] = 2; // @past
  if (argv[1][0] == 'h') {
    long *hidden = (long *)take(8);
    *hidden = 3;
    free(hidden);
  }
  delete number;
}
