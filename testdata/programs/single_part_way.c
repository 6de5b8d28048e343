// A call on a range works through it one mapping at a time. If it fails, what it has done by then stays done.
#include "case.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PAGE = 4096, PAGES = 8, ODD = 5 };

static unsigned char *filled(int flags) {
  unsigned char *arena = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  return arena == MAP_FAILED ? NULL : memset(arena, 0x5a, PAGES * PAGE);
}

static void expect_zeros_below(const unsigned char *arena, int pages) {
  for (int page = 0; page < PAGES; page++) {
    CHECK(arena[page * PAGE] == (page < pages ? 0 : 0x5a));
    observe(arena[page * PAGE]);
  }
}

static void expect_in_child(const unsigned char *arena, int pages) {
  int status;
  if (fork() == 0) {
    expect_zeros_below(arena, pages);
    _exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0);
  expect_zeros_below(arena, 0);
}

static void discard(void) {
  unsigned char *arena = filled(MAP_PRIVATE);
  CHECK(mlock(arena + ODD * PAGE, PAGE) == 0);
  CHECK(madvise(arena, PAGES * PAGE, MADV_DONTNEED) == -1 && errno == EINVAL);
  expect_zeros_below(arena, ODD);
}

static void wipe(void) {
  unsigned char *arena = filled(MAP_PRIVATE);
  memset(mmap(arena + ODD * PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0), 0x5a, PAGE);
  CHECK(madvise(arena, PAGES * PAGE, MADV_WIPEONFORK) == -1 && errno == EINVAL);
  expect_in_child(arena, ODD);
}

static void droppable(void) {
  const int map_droppable = 8; // since Linux 6.11
  unsigned char *arena = filled(map_droppable);
  if (arena != NULL) {
    CHECK(madvise(arena, PAGE, MADV_KEEPONFORK) == -1 && errno == EINVAL);
    expect_in_child(arena, PAGES);
  }
}

static void protect(void) {
  unsigned char *arena = filled(MAP_PRIVATE);
  memcpy(arena, "\xb8\x2a\0\0\0\xc3", 6); // mov $42, %eax; ret
  CHECK(mmap(arena + PAGE, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, open("/proc/self/exe", O_RDONLY), 0) != MAP_FAILED);
  CHECK(mprotect(arena, PAGES * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == -1 && errno == EACCES);
  CHECK(((int (*)(void))arena)() == 42);
}

// There is nothing of the program's in this range, whatever a recorder keeps there.
static void unmap_nothing(void) { CHECK(munmap((void *)0x60000000, 0x20000000) == 0); }

int main(void) {
  discard();
  wipe();
  droppable();
  protect();
  unmap_nothing();
  finish();
}
