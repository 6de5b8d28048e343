// The first process of a PID namespace ignores a signal that it has no handler for, but dies of a fault.
#include "case.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void signal_self(void) { CHECK(kill(1, SIGTERM) == 0 && kill(1, SIGSEGV) == 0 && kill(1, SIGSTOP) == 0); }

static void sleep_through_signal(void) {
  if (fork() == 0) {
    usleep(2000);
    _exit(kill(1, SIGINT));
  }
  CHECK(usleep(30000) == 0);
}

static void fault(void) { *(volatile char *)8 = 1; }
static void illegal(void) { __asm__ volatile("ud2"); }
static void trap(void) { __asm__ volatile("int3"); }
static void divide(void) { __asm__ volatile("div %%ecx" ::"c"(0) : "rax", "rdx"); }
static void past_end(void) { *(volatile char *)mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0) = 1; }

static void fault_with_child(void) {
  if (fork() == 0)
    pause();
  fault();
}

// vfork gives the child's id as the parent knows it, and a segment is that of the process's own namespace.
static void nested(void) {
  CHECK(unshare(CLONE_NEWPID | CLONE_NEWIPC) == 0);
  int segment = shmget(IPC_PRIVATE, 1 << 20, 0600);
  volatile char *shared = shmat(segment, NULL, 0);
  CHECK(shared != (void *)-1);
  shared[500000] = 7;
  pid_t child = vfork();
  if (child == 0)
    _exit(0);
  CHECK(child == 2 && waitpid(child, NULL, 0) == child);
}

int main(void) {
  static const struct {
    void (*act)(void);
    int status;
  } cases[] = {
      {signal_self, 42 << 8}, {sleep_through_signal, 42 << 8}, {fault, SIGSEGV},   {illegal, SIGILL},
      {trap, SIGTRAP},        {divide, SIGFPE},                {past_end, SIGBUS}, {fault_with_child, SIGSEGV},
      {nested, 42 << 8},
  };
  CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    int status;
    pid_t pid = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
    if (pid < 0) // a container may forbid namespaces
      break;
    if (pid == 0) {
      cases[i].act();
      _exit(42);
    }
    CHECK(waitpid(pid, &status, 0) == pid && (status & ~WCOREFLAG) == cases[i].status);
    observe(pid);
  }
  finish();
}
