// The recorder's refusals and its own seccomp filter do not show where the kernel would answer otherwise.
#include "calls.h"

#include <sys/prctl.h>
#include <sys/socket.h>

// Returns a number from the status of the parent, which is the recorder or the test.
static int parents(const char *format) {
  char path[64], line[256];
  int value = -1;
  sprintf(path, "/proc/%d/status", getppid());
  for (FILE *status = fopen(path, "r"); fgets(line, sizeof line, status);)
    sscanf(line, format, &value);
  return value;
}

static void *inherits(void *unused) {
  CHECK(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1);
  return unused;
}

int main(void) {
  enum { UNKNOWN = 0x7a7a, PACKET_LEVEL = 263, RX_RING = 5 };
  CHECK(ioctl(-1, UNKNOWN, 0) == -1 && errno == EBADF);
  CHECK(ioctl(open(".", O_PATH), UNKNOWN, 0) == -1 && errno == EBADF);
  CHECK(fcntl(999, UNKNOWN) == -1 && errno == EBADF);
  CHECK(setsockopt(open(".", O_RDONLY), PACKET_LEVEL, RX_RING, "", 0) == -1 && errno == ENOTSOCK);

  CHECK(prctl(PR_GET_SECCOMP, 0, 0, 0, 0) == parents("Seccomp: %d"));
  CHECK(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == parents("NoNewPrivs: %d"));
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  join(start(inherits));

  // PIDFD_GET_INFO, if the kernel has it, takes any size from the first one up.
  int self = syscall(SYS_pidfd_open, getpid(), 0);
  uint32_t info[64] = {0};
  if (ioctl(self, _IOC(_IOC_READ | _IOC_WRITE, 0xff, 11, 64), info) == 0) {
    for (int size = 72; size <= 96; size += 8) {
      memset(info, 0, sizeof info);
      CHECK(ioctl(self, _IOC(_IOC_READ | _IOC_WRITE, 0xff, 11, size), info) == 0 && info[4] == (uint32_t)getpid());
      OBSERVE(info);
    }
  }
  finish();
}
