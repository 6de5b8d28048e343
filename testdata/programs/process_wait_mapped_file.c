// While a parent waits, its child writes to a file that the parent has mapped read-only.
// The wait's status and the file's new bytes arrive together.
#include "case.h"

#include <sys/mman.h>
#include <sys/wait.h>

int main(void) {
  int file = memfd_create("ledger", 0), status = -1;
  CHECK(file >= 0 && ftruncate(file, 4096) == 0);
  const volatile pid_t *view = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
  CHECK(view != MAP_FAILED && *view == 0);

  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    pid_t self = getpid();
    usleep(50000);
    CHECK(pwrite(file, &self, sizeof self, 0) == sizeof self);
    _exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(*view == child);
  observe(*view);
  finish();
}
