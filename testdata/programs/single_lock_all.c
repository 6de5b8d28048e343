// mlockall counts and locks the program's own memory, and no more.
#include "case.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum { LIMIT = 8 << 20, PAGE = 4096 };

static long locked_bytes(void) {
  char line[256];
  long kilobytes = -1;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    sscanf(line, "VmLck: %ld", &kilobytes);
  fclose(status);
  return kilobytes << 10;
}

static char *map(size_t size) { return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static int resident(char *page) {
  unsigned char answer;
  CHECK(mincore(page, PAGE, &answer) == 0);
  return answer & 1;
}

int main(void) {
  if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){LIMIT, LIMIT}) != 0) { // older systems allow less than any program needs
    CHECK(mlockall(MCL_CURRENT) == -1);
    finish();
  }
  if (geteuid() == 0) {
    CHECK(mlockall(MCL_CURRENT) == 0 && locked_bytes() > 0 && locked_bytes() < LIMIT && munlockall() == 0);
    CHECK(setuid(65534) == 0);
  }
  CHECK(mlockall(MCL_CURRENT | 64) == -1 && errno == EINVAL);
  char *large = map(LIMIT), *before = map(PAGE);
  CHECK(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM && locked_bytes() == 0);
  CHECK(munmap(large, LIMIT) == 0);
  CHECK(mlockall(MCL_CURRENT | MCL_ONFAULT) == 0 && locked_bytes() > 0 && !resident(before));
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0 && resident(before) && resident(map(PAGE)));
  CHECK(mlockall(MCL_CURRENT) == 0 && !resident(map(PAGE)));
  finish();
}
