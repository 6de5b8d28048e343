// Bytes move between descriptors without passing through memory; only the offsets come back.
#include "calls.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

static int channel[2], copy;

static void *drain(void *unused) {
  off_t offset = 0;
  while (offset < 100)
    CHECK(splice(channel[0], NULL, copy, &offset, 100 - offset, 0) > 0);
  return NULL;
}

int main(void) {
  unsigned char content[300], head[50], tail[200];
  int original = memfd_create("original", 0), second[2];
  copy = memfd_create("copy", 0);
  RANDOMISE(content);
  CHECK(write(original, content, sizeof content) == sizeof content && pipe(channel) == 0 && pipe(second) == 0);

  // The mapping sees each write, though no call names its address.
  CHECK(ftruncate(copy, 160) == 0);
  volatile unsigned char *view = mmap(NULL, 160, PROT_READ, MAP_SHARED, copy, 0);
  CHECK(view != MAP_FAILED && view[0] == 0);

  pthread_t drainer = start(drain);
  off_t from = 10, to = 100;
  dawdle();
  CHECK(sendfile(channel[1], original, &from, 100) == 100 && from == 110);
  join(drainer);
  CHECK(copy_file_range(original, &from, copy, &to, 60, 0) == 60 && from == 170 && to == 160);
  CHECK(!memcmp((void *)view, content + 10, 160));

  SPOIL(tail);
  CHECK(preadv(copy, (struct iovec[]){{head, sizeof head}, {tail, sizeof tail}}, 2, 0) == 160);
  CHECK(!memcmp(head, content + 10, 50) && !memcmp(tail, content + 60, 110) && tail[110] == POISON);
  OBSERVE(tail);

  CHECK(splice(original, &from, channel[1], NULL, 30, 0) == 30 && from == 200);
  CHECK(tee(channel[0], second[1], 30, 0) == 30);
  CHECK(read(second[0], head, sizeof head) == 30 && !memcmp(head, content + 170, 30));
  OBSERVE(head);
  finish();
}
