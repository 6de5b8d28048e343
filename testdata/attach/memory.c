// Memory of every kind is there before the attach. Each round reads what the last one left, and changes it.
#include "rounds.h"

#include <sys/shm.h>

enum { PAGE = 4096, GUARD_INSTALL = 102 };

static unsigned char *generated, *writable_view, *executable_view, *anonymous, *segment, *deleted, *patched, *hidden, *grown, *guarded;

static unsigned char *map(int protection, int flags, int fd) {
  unsigned char *at = mmap(NULL, 2 * PAGE, protection, flags, fd, 0);
  CHECK(at != MAP_FAILED);
  return at;
}

static int file_of(const char *name, char fill) {
  char data[2 * PAGE];
  int fd = open(name, O_RDWR | O_CREAT, 0600);
  memset(data, fill, sizeof data);
  CHECK(write(fd, data, sizeof data) == sizeof data);
  return fd;
}

static void emit_return(unsigned char *code, int value) {
  code[0] = 0xb8; // mov $value, %eax; ret
  memcpy(code + 1, &value, 4);
  code[5] = 0xc3;
}

static int run(unsigned char *code) { return ((int (*)(void))code)(); }

static int descend(int depth) {
  volatile char frame[PAGE];
  frame[0] = 1;
  return depth == 0 ? 0 : descend(depth - 1) + frame[0];
}

static int key;

static void work(int round) {
  if (key > 0) {
    CHECK(pkey_get(key) == (round % 2 == 0 ? 0 : PKEY_DISABLE_WRITE));
    CHECK(pkey_set(key, round % 2 == 0 ? PKEY_DISABLE_WRITE : 0) == 0);
  }
  CHECK(guarded[0] == 'g' && guarded[2 * PAGE] == 'h');
  CHECK(mprotect(hidden, PAGE, PROT_READ | PROT_WRITE) == 0);
  if (round > 0) {
    CHECK(run(generated) == round && run(executable_view) == -round && grown[PAGE - 1] == round);
    CHECK(anonymous[PAGE] == round && segment[PAGE] == round && hidden[0] == round);
  }
  CHECK(deleted[PAGE] == 'd' && patched[0] == 'P' && patched[PAGE] == 'p');
  CHECK(descend(100 * round) == 100 * round);
  emit_return(generated, round + 1);
  emit_return(writable_view, -(round + 1));
  CHECK(run(generated) == round + 1 && run(executable_view) == -(round + 1));
  grown = sbrk(PAGE);
  anonymous[PAGE] = segment[PAGE] = hidden[0] = grown[PAGE - 1] = round + 1;
  CHECK(mprotect(hidden, PAGE, PROT_NONE) == 0);
  CHECK(strtol("12", NULL, 10) == 12 && (round == 0 || atoi("7") == 7)); // bound lazily, with what cpuid said before
}

int main(void) {
  const int both = PROT_READ | PROT_WRITE;
  generated = map(both | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  hidden = map(PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  anonymous = map(both, MAP_SHARED | MAP_ANONYMOUS, -1);

  // The processor may lack protection keys, and the kernel guard regions.
  key = pkey_alloc(0, 0);
  guarded = mmap(NULL, 3 * PAGE, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  guarded[0] = 'g', guarded[2 * PAGE] = 'h';
  CHECK(madvise(guarded + PAGE, PAGE, GUARD_INSTALL) == 0 || errno == EINVAL);

  int fd = memfd_create("code", 0);
  CHECK(ftruncate(fd, 2 * PAGE) == 0);
  writable_view = map(both, MAP_SHARED, fd);
  executable_view = map(PROT_READ | PROT_EXEC, MAP_SHARED, fd);
  CHECK(close(fd) == 0);

  int id = shmget(IPC_PRIVATE, 2 * PAGE, 0600);
  segment = shmat(id, NULL, 0);
  CHECK(segment != (void *)-1 && shmctl(id, IPC_RMID, NULL) == 0);

  fd = file_of("deleted", 'd');
  deleted = map(PROT_READ, MAP_PRIVATE, fd);
  CHECK(close(fd) == 0 && unlink("deleted") == 0 && close(file_of("deleted", 'x')) == 0);

  patched = map(both, MAP_PRIVATE, file_of("patched", 'p'));
  patched[0] = 'P';
  CHECK(mprotect(patched, 2 * PAGE, PROT_READ) == 0);
  serve(work);
}
