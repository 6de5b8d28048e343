// A program's own seccomp filters: each action, strict mode, several filters, threads, fork and exec.
#include "seccomp.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>

static int fails_with(int error, int number) { return syscall(number, 0, 0, 0) == -1 && errno == error; }

static void errors(void) {
  CHECK(syscall(SYS_getppid) > 0 && judge(0, SYS_getppid, SECCOMP_RET_ERRNO | EDOM) == 0);
  for (int i = 0; i < 3; i++) // the fast path has this call
    CHECK(fails_with(EDOM, SYS_getppid) && syscall(SYS_gettid) > 0);
  CHECK(prctl(PR_GET_SECCOMP, 0, 0, 0, 0) == SECCOMP_MODE_FILTER);
  CHECK(judge(0, SYS_getppid, SECCOMP_RET_ERRNO | ERANGE) == 0 && fails_with(ERANGE, SYS_getppid)); // the newest of equals
  CHECK(judge(0, SYS_getppid, SECCOMP_RET_TRACE) == 0 && fails_with(ERANGE, SYS_getppid));          // the most severe
  CHECK(judge(0, SYS_getuid, SECCOMP_RET_TRACE) == 0 && fails_with(ENOSYS, SYS_getuid));
  CHECK(judge(0, SYS_getgid, SECCOMP_RET_USER_NOTIF) == 0 && fails_with(ENOSYS, SYS_getgid));
  CHECK(judge(0, SYS_geteuid, SECCOMP_RET_ERRNO | 0xffff) == 0 && fails_with(4095, SYS_geteuid));
  CHECK(judge(0, SYS_gettid, SECCOMP_RET_LOG) == 0 && syscall(SYS_gettid) > 0);
  CHECK(judge(0, SYS_mkdir, SECCOMP_RET_ERRNO) == 0 && syscall(SYS_mkdir, "none", 0700) == 0 && access("none", F_OK) == -1);
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL) == -1 && errno == EINVAL);
}

extern const char after_call[];

__attribute__((noinline, noclone)) static long call_from_known_place(long number, long argument) {
  __asm__ volatile("syscall\nafter_call:" : "+a"(number) : "D"(argument) : "rcx", "r11", "memory");
  return number;
}

static void arguments_and_caller(void) {
  struct sock_filter code[] = {
      LOAD(instruction_pointer),     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)(long)after_call, 0, 3),
      LOAD(args[0]),                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 7, 0, 1),
      RETURN(SECCOMP_RET_ERRNO | 9), RETURN(SECCOMP_RET_ALLOW),
  };
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(code), code}) == 0);
  CHECK(call_from_known_place(SYS_getpid, 7) == -9 && call_from_known_place(SYS_getpid, 8) > 0 && syscall(SYS_getpid, 7) > 0);
}

static void emulate(int signal, siginfo_t *info, void *context) {
  greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
  CHECK(info->si_code == 1 && info->si_errno == 42 && info->si_syscall == SYS_getpid && info->si_arch == AUDIT_ARCH_X86_64);
  CHECK(info->si_call_addr == after_call && regs[REG_RIP] == (greg_t)after_call && regs[REG_RCX] == regs[REG_RIP]);
  CHECK(regs[REG_RAX] == SYS_getpid);
  regs[REG_RAX] = regs[REG_RDI] + 1;
}

static void handle(void) { CHECK(sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO}, NULL) == 0); }

static void trap(void) {
  CHECK(judge(0, SYS_getpid, SECCOMP_RET_TRAP | 42) == 0);
  for (long i = 0; i < 20; i++)
    CHECK(call_from_known_place(SYS_getpid, i) == i + 1);
}

static void trap_handled(void) { handle(), trap(); }
static void trap_ignored(void) { signal(SIGSYS, SIG_IGN), trap(); }

static void trap_blocked(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  trap_handled();
}

static unsigned verdict;

static void *forbidden(void *unused) {
  handle();
  CHECK(judge(0, SYS_getppid, verdict) == 0);
  syscall(SYS_getppid);
  _exit(2);
}

static void kill_only_thread(void) { forbidden(NULL); }
static void kill_second_thread(void) { join(start(forbidden)), CHECK(syscall(SYS_getppid) > 0); }

static int channel[2];

static void strict(void) {
  char byte;
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0) != 0) // a container's filter rules it out
    raise(SIGKILL);
  CHECK(write(channel[1], "x", 1) == 1 && read(channel[0], &byte, 1) == 1);
  _exit(2); // it is exit_group
}

static void *waits_and_is_bound(void *unused) {
  char byte;
  CHECK(syscall(SYS_getppid) != 0 && read(channel[0], &byte, 1) == 1 && fails_with(EDOM, SYS_getppid));
  return unused;
}

static volatile pid_t dissenter;

static void *dissents(void *unused) {
  CHECK(judge(0, SYS_getuid, SECCOMP_RET_ERRNO | EDOM) == 0);
  dissenter = gettid();
  return idle(unused);
}

static void threads(void) {
  pthread_t early = start(waits_and_is_bound);
  CHECK(judge(SECCOMP_FILTER_FLAG_TSYNC, SYS_getppid, SECCOMP_RET_ERRNO | EDOM) == 0);
  pthread_t late = start(waits_and_is_bound);
  CHECK(write(channel[1], "xx", 2) == 2);
  join(early), join(late);

  for (start(dissents); !dissenter;)
    sched_yield();
  CHECK(syscall(SYS_getuid) >= 0);
  CHECK(judge(SECCOMP_FILTER_FLAG_TSYNC, SYS_getgid, SECCOMP_RET_ERRNO | EDOM) == dissenter && syscall(SYS_getgid) >= 0);
  CHECK(judge(SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH, SYS_getgid, SECCOMP_RET_ALLOW) == -1 && errno == ESRCH);
}

static void inherited(void) { CHECK(fails_with(EDOM, SYS_getppid)); }

static void over_fork_and_exec(void) {
  CHECK(judge(0, SYS_getppid, SECCOMP_RET_ERRNO | EDOM) == 0 && apart(inherited) == 0);
  // The recorder makes these calls for itself, in a new program or beside the program's own.
  int unused[] = {SYS_getpid, SYS_open, SYS_madvise, SYS_fcntl};
  for (unsigned i = 0; i < COUNT(unused); i++)
    CHECK(judge(0, unused[i], SECCOMP_RET_KILL_PROCESS) == 0);
  execl("/proc/self/exe", "seccomp_actions", "inherited", NULL);
  _exit(2);
}

static void clocks(void) {
  struct timespec now;
  CHECK(judge(0, SYS_time, SECCOMP_RET_KILL_PROCESS) == 0 && time(NULL) > 0);
  CHECK(judge(0, SYS_clock_gettime, SECCOMP_RET_ERRNO | EDOM) == 0 && clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0);
  CHECK(fails_with(EDOM, SYS_clock_gettime) && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == -1 && errno == EDOM);
}

int main(int argc, char **argv) {
  if (argc > 1)
    return inherited(), 0;
  CHECK(pipe(channel) == 0);
  void (*survive[])(void) = {errors, arguments_and_caller, trap_handled, threads, over_fork_and_exec, clocks};
  for (unsigned i = 0; i < COUNT(survive); i++)
    CHECK(apart(survive[i]) == 0);
  CHECK(apart(trap) == SIGSYS && apart(trap_ignored) == SIGSYS && apart(trap_blocked) == SIGSYS);
  CHECK(apart(strict) == SIGKILL);
  verdict = SECCOMP_RET_KILL_THREAD;
  CHECK(apart(kill_only_thread) == SIGSYS && apart(kill_second_thread) == 0);
  verdict = SECCOMP_RET_KILL_PROCESS;
  CHECK(apart(kill_second_thread) == SIGSYS);
  verdict = 0x12340000;
  CHECK(apart(kill_second_thread) == SIGSYS);
  finish();
}
