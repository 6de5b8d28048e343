// One thread writes a file, by pwrite and by a splice that waits, while another reads it through a mapping.
#include "case.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

enum { SIZE = 256 << 10, ROUNDS = 6 };
static int file, ends[2];
static volatile int done;

static void *writer(void *unused) {
  static char block[SIZE];
  for (int round = 1; round <= ROUNDS; round++) {
    memset(block, round, SIZE);
    CHECK(pwrite(file, block, SIZE, 0) == SIZE);
    CHECK(splice(ends[0], NULL, file, &(loff_t){1}, 1, 0) == 1);
  }
  done = 1;
  return unused;
}

int main(void) {
  file = open("data", O_RDWR | O_CREAT, 0600);
  CHECK(file >= 0 && ftruncate(file, SIZE) == 0 && pipe(ends) == 0);
  volatile char *view = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, file, 0);
  CHECK(view != MAP_FAILED);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, writer, NULL) == 0);
  for (int fed = 0; !done;) {
    observe(view[0] + view[1] * 256 + view[SIZE - 1] * 65536);
    if (view[SIZE - 1] > fed)
      CHECK(write(ends[1], &(char){100 + ++fed}, 1) == 1);
  }
  CHECK(pthread_join(thread, NULL) == 0 && view[SIZE - 1] == ROUNDS && view[1] == 100 + ROUNDS);
  finish();
}
