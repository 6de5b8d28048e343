// Calls that run into an unmapped page keep what they wrote before it.
#include "calls.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum { PAGE = 4096 };

int main(void) {
  unsigned char *page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned char *end = page + PAGE, content[256];
  CHECK(page != MAP_FAILED && munmap(end, PAGE) == 0);
  RANDOMISE(content);

  CHECK(syscall(SYS_uname, end - 200) == -1 && errno == EFAULT);
  observe_bytes(page, PAGE);

  int file = memfd_create("content", 0), channel[2];
  CHECK(write(file, content, sizeof content) == sizeof content);
  CHECK(syscall(SYS_fstat, file, end - 128) == -1 && errno == EFAULT);
  observe_bytes(page, PAGE);
  observe(syscall(SYS_pread64, file, end - 128, sizeof content, 0));
  observe_bytes(page, PAGE);

  CHECK(pipe(channel) == 0 && write(channel[1], content + 1, 200) == 200);
  CHECK(syscall(SYS_read, channel[0], end - 128, 200) == -1 && errno == EFAULT);
  observe_bytes(page, PAGE);

  // A buffer may claim more than is mapped, if the data is short enough.
  CHECK(syscall(SYS_read, channel[0], end - 200, 1 << 20) == 200 && !memcmp(end - 200, content + 1, 200));

  // waitid clears the siginfo even when it fails.
  siginfo_t info;
  SPOIL(info);
  CHECK(waitid(P_ALL, 0, &info, WEXITED) == -1 && errno == ECHILD);
  OBSERVE(info);
  finish();
}
