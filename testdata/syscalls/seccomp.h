// Shared by the seccomp cases. Include it first.
#include "calls.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline long install(unsigned flags, struct sock_filter *code, unsigned short length) {
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){length, code});
}

// Gives one call a verdict, and allows the rest.
static inline long judge(unsigned flags, int number, unsigned verdict) {
  struct sock_filter code[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), RETURN(verdict), RETURN(SECCOMP_RET_ALLOW)};
  return install(flags, code, COUNT(code));
}

// Runs a case in a process of its own, and returns its wait status without the bit for a core dump.
static inline int apart(void (*function)(void)) {
  int status;
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    function();
    _exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child);
  observe(status &= ~WCOREFLAG);
  return status;
}
