// Does the thing that ttd cannot record whose first letter is given.
#include <signal.h>

static void ignore(int signal) {}

int main(int argc, char **argv) {
  signal(SIGTRAP, ignore);
  if (*argv[1] == 't')
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 1 << 8);
  if (*argv[1] == 'i')
    __asm__ volatile("int $0x80" : : "a"(24));
  return 0;
}
