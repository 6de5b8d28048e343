// When a task ends or calls exec, the kernel clears its id and marks the robust futexes that it holds.
// Whoever shares that memory sees it at once, so the parent spins until it does.
#include "case.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum ending { EXIT, EXIT_GROUP, FAULT, EXEC, KILLED_ASLEEP, KILLED_RUNNING, ENDINGS };

struct task {
  struct robust_list_head head;
  struct robust_list entry;
  volatile unsigned lock, id, ready;
  volatile unsigned long spins;
  enum ending ending;
};

static int live_and_end(void *argument) {
  struct task *task = argument;
  task->head = (struct robust_list_head){{&task->entry}, (char *)&task->lock - (char *)&task->entry, NULL};
  task->entry.next = &task->head.list;
  task->lock = syscall(SYS_gettid);
  syscall(SYS_set_robust_list, &task->head, sizeof task->head);
  task->ready = 1;
  switch (task->ending) {
  case EXIT:
    syscall(SYS_exit, 0);
  case EXIT_GROUP:
    syscall(SYS_exit_group, 0);
  case FAULT:
    __asm__ volatile("ud2");
  case EXEC:
    syscall(SYS_execve, "/proc/self/exe", (char *[]){"again", "and leave", NULL}, NULL);
  case KILLED_ASLEEP:
    syscall(SYS_pause);
  default:
    for (;;)
      task->spins++;
  }
}

// An outsider does the killing, so that it can come while the task runs.
static void kill_soon(pid_t victim) {
  if (fork() == 0) {
    usleep(3000);
    _exit(kill(victim, SIGKILL));
  }
}

static void watch(enum ending ending, int sharing, int flags) {
  static char stack[1 << 16] __attribute__((aligned(16)));
  struct task *task = mmap(NULL, 4096, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  task->ending = ending, task->id = 1;
  pid_t pid = clone(live_and_end, stack + sizeof stack, flags | CLONE_CHILD_CLEARTID | SIGCHLD, task, NULL, NULL, &task->id);
  CHECK(pid > 0);
  while (!task->ready)
    sched_yield();
  if (ending >= KILLED_ASLEEP)
    kill_soon(pid);
  unsigned long turns = 0;
  while (task->lock != FUTEX_OWNER_DIED || (flags & CLONE_VM && task->id != 0))
    turns++;
  observe(turns + task->spins);
  while (wait(NULL) > 0)
    ;
  CHECK(munmap(task, 4096) == 0);
}

int main(int argc, char **argv) {
  if (argc > 1)
    return 0;
  CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  for (enum ending ending = 0; ending < ENDINGS; ending++) {
    watch(ending, MAP_PRIVATE, CLONE_VM);
    watch(ending, MAP_SHARED, 0);
    if (ending < KILLED_ASLEEP)
      watch(ending, MAP_PRIVATE, CLONE_VM | CLONE_VFORK);
  }
  finish();
}
