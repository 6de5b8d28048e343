// The argument names something that keeps ttd from attaching, or that happens in the first recorded round.
// flags: -pthread
#include "rounds.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static const char *name;
static int main_thread;
static char data[8 << 20];
static sem_t main_is_ready, main_may_exit;

static int is(const char *which) { return strcmp(name, which) == 0; }

static void forbid_getpid(void) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpid, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

static void work(int round) {
  if ((round == 0 && is("main-gone")) || (round == 1 && is("main-exits"))) {
    sem_post(&main_may_exit);
    await_state(main_thread, 'Z');
  }
  if (round != 1) return;
  if (is("sandboxes")) forbid_getpid();
  if (is("crashes")) *(volatile int *)8 = 1;
  if (is("maps-much")) {
    int fd = open("large", O_RDWR | O_CREAT, 0600);
    memset(data, 'x', sizeof data);
    for (int i = 0; i < 4; i++) CHECK(write(fd, data, sizeof data) == sizeof data);
    char *wanted = (char *)0x200000000;
    CHECK(mmap(wanted, 4 * sizeof data, PROT_READ, MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd, 0) == wanted && *wanted == 'x');
  }
}

static void *serves(void *unused) {
  take(&main_is_ready);
  serve(work);
  return NULL;
}

int main(int argc, char **argv) {
  name = argv[1];
  main_thread = gettid();
  if (is("sandboxed")) forbid_getpid();
  if (is("collides")) CHECK(mmap((void *)0x70001000, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
  if (is("large")) CHECK(getrandom(data, sizeof data, 0) == sizeof data);
  if (is("aio")) CHECK(syscall(SYS_io_setup, 1, &(unsigned long){0}) == 0);
  if (is("no-descriptors")) {
    int last = dup(0);
    CHECK(close(last) == 0 && setrlimit(RLIMIT_NOFILE, &(struct rlimit){last, last}) == 0);
  }
  start(serves, NULL);
  sem_post(&main_is_ready);
  take(&main_may_exit);
  pthread_exit(NULL);
}
