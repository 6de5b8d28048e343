// Locals whose bytes other calls use before and after.
// flags: -O0
#include <setjmp.h>
#include <unistd.h>

static jmp_buf back;

static void other(void) {
  volatile int junk[32];
  for (int i = 0; i < 32; i++)
    junk[i] = -1;
}

static void spin(void) {
  for (volatile int i = 0; i < 1000000; i++)
    continue;
}

static void count(int seed) {
  static int calls;
  int total = seed, pair[2];
  pair[1] = seed;
  calls++; // @count
  for (int i = 1; i <= 3; i++)
    total += i;
  pair[1] = total;
}

static void leave(void) {
  int stage = 1;
  spin();
  stage = 2; // @halfway
  spin();
  stage = 3;
  longjmp(back, 1);
}

static void descend(int depth) {
  int mine = depth;
  if (depth == 0)
    return; // @bottom
  descend(depth - 1);
  mine += 100;
}

static void flood(char *from, char *to) { // one instruction, which covers two return addresses
  unsigned long n = to - from;
  __asm__ volatile("rep stosb" : "+D"(from), "+c"(n) : "a"(1) : "memory");
  _exit(0);
}

static void overflow(char *end) {
  char buffer[8];
  flood(buffer, end);
}

static void victim(void) {
  int kept = 7;
  overflow((char *)__builtin_frame_address(0) + 16); // @victim
}

int main(void) {
  for (int seed = 10; seed <= 30; seed += 10) {
    other();
    count(seed);
  }
  if (!setjmp(back)) {
    leave();
    return 1; // so that its return address is never reached
  }
  other();
  descend(3);
  other();
  victim();
}
