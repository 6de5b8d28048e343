// A generated loop with no stores is changed between runs that enter it at its head and in its middle,
// and by another thread while it spins.
#include "case.h"

#include <pthread.h>
#include <sys/mman.h>

enum { HEAD = 0, MIDDLE = 4, STEP = 10, SPIN = 64, DONE = SPIN + 1 };

static const unsigned char summing[] = {
    0x31, 0xc0,       // head: xor %eax, %eax
    0xeb, 0x04,       //       jmp add
    0x31, 0xc0,       // middle: xor %eax, %eax
    0xeb, 0x03,       //       jmp count
    0x83, 0xc0, 0x00, // add: add $STEP, %eax
    0xff, 0xcf,       // count: dec %edi
    0x75, 0xf9,       //       jnz add
    0xc3,
};

static const unsigned char spinning[] = {
    0xb0, 0x00, // again: mov $DONE, %al
    0x84, 0xc0, //        test %al, %al
    0x74, 0xfa, //        jz again
    0xc3,
};

static volatile unsigned char *page;

static void *release(void *unused) {
  usleep(2000);
  page[DONE] = 9;
  return NULL;
}

int main(void) {
  page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED);
  memcpy((void *)page, summing, sizeof summing);
  memcpy((void *)page + SPIN, spinning, sizeof spinning);
  for (int step = 1; step < 20; step++) {
    page[STEP] = step;
    for (int turn = step; turn < step + 2; turn++)
      CHECK(((int (*)(int))(page + (turn % 2 ? MIDDLE : HEAD)))(10) == step * (10 - turn % 2));
  }
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, release, NULL) == 0);
  CHECK(((char (*)(void))(page + SPIN))() == 9 && pthread_join(thread, NULL) == 0);
  finish();
}
