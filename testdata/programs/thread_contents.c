// Ways in which the content of a mapping changes with no store to it.
#include "case.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE = 4096, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, WRITABLE = PROT_READ | PROT_WRITE };

static volatile char *map(void *at, int pages, int prot, int flags, int fd) {
  char *area = mmap(at, pages * PAGE, prot, flags, fd, 0);
  CHECK(area != MAP_FAILED);
  return area;
}

// A store through a mapping leaves the times of a file in memory alone.
static void changed_between_mappings(const char magic[4]) {
  char name[] = "/dev/shm/ttd-test-XXXXXX";
  int fd = mkstemp(name);
  CHECK(fd >= 0 && write(fd, magic, 4) == 4 && ftruncate(fd, PAGE) == 0);
  usleep(50000);
  for (int round = 0; round < 3; round++) {
    volatile char *page = map(0, 1, round == 1 ? WRITABLE : PROT_READ, MAP_SHARED, fd);
    if (round == 1) page[9] += 7;
    observe(page[9]);
    munmap((void *)page, PAGE);
  }
  unlink(name);
}

static void resized(void) {
  int fd = open(".", O_TMPFILE | O_RDWR, 0600);
  if (fd < 0) fd = memfd_create("resized", 0);
  CHECK(write(fd, "abc", 3) == 3);
  volatile char *page = map(0, 1, WRITABLE, MAP_SHARED, fd);
  page[3] = 7;
  CHECK(ftruncate(fd, 4) == 0);
  observe(page[3]);
  char name[32];
  sprintf(name, "/proc/self/fd/%d", fd);
  CHECK(truncate(name, 1) == 0 && page[1] == 0);
}

static int ready[2], other_file;
static volatile char *watched;

static void *write_through_own_table(void *mapped_file) {
  CHECK(unshare(CLONE_FILES) == 0 && dup2((long)mapped_file, other_file) == other_file && write(ready[1], "", 1) == 1);
  usleep(20000);
  CHECK(pwrite(other_file, "\7", 1, 0) == 1);
  observe(watched[0]);
  return NULL;
}

// One descriptor is a mapped file to one thread, and another file to the other.
static void unshared(void) {
  long mapped_file = memfd_create("mapped", 0);
  other_file = memfd_create("other", 0);
  CHECK(ftruncate(mapped_file, PAGE) == 0 && pipe(ready) == 0);
  watched = map(0, 1, PROT_READ, MAP_SHARED, mapped_file);
  if (unshare(CLONE_FILES) != 0) return; // a container may forbid it
  pthread_t writer;
  char byte;
  CHECK(pthread_create(&writer, NULL, write_through_own_table, (void *)mapped_file) == 0 && read(ready[0], &byte, 1) == 1);
  CHECK(pwrite(other_file, "a", 1, 0) == 1 && pthread_join(writer, NULL) == 0);
}

// An older kernel refuses these, and then nothing changes.
static void moved(void) {
  volatile char *kept = map(0, 1, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1);
  kept[0] = 7;
  mremap((void *)kept, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, 0);
  CHECK(kept[0] == 7);
  volatile char *from = map(0, 3, WRITABLE, ANONYMOUS, -1), *to = map(0, 3, WRITABLE, ANONYMOUS, -1);
  to[PAGE] = 7;
  munmap((void *)from + PAGE, PAGE);
  if (mremap((void *)from, 3 * PAGE, 3 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED) {
    CHECK(getrandom((void *)to + PAGE + 1, 8, 0) == 8);
    observe(to[PAGE] + to[PAGE + 1]);
  }
}

static void grown(void) {
  volatile char *data = map((void *)0x200000000, 1, WRITABLE, ANONYMOUS | MAP_GROWSDOWN, -1) - PAGE;
  data[0] = 7;
  CHECK(madvise((void *)data, PAGE, MADV_DONTNEED) == 0 && data[0] == 0);
  volatile char *code = map((void *)0x300000000, 1, WRITABLE | PROT_EXEC, ANONYMOUS | MAP_GROWSDOWN, -1) - PAGE;
  code[0] = 0xc3; // ret
  ((void (*)(void))code)();
}

static void failed_clone(void) {
  const unsigned long into_cgroup = 1UL << 33;
  int fd = -7;
  unsigned long arguments[11] = {into_cgroup | CLONE_PIDFD, (unsigned long)&fd, [4] = SIGCHLD};
  CHECK(syscall(SYS_clone3, arguments, sizeof arguments) < 0);
  observe(fd);
}

int main(void) {
  changed_between_mappings("data");
  changed_between_mappings("\177ELF");
  resized();
  moved();
  grown();
  failed_clone();
  unshared();
  finish();
}
