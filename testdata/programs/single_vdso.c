// The vDSO is where every source says it is, its functions work, and a stack can be unwound through them.
#include "case.h"

#include <dlfcn.h>
#include <elf.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

static unsigned long image;
static volatile int unwound;

static unsigned long find_in(const Elf64_auxv_t *entry) {
  for (; entry->a_type != AT_NULL; entry++)
    if (entry->a_type == AT_SYSINFO_EHDR)
      return entry->a_un.a_val;
  return 0;
}

static void on_timer(int signal, siginfo_t *info, void *context) {
  if ((unsigned long)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - image >= 2 * 4096)
    return;
  void *frames[16];
  CHECK(backtrace(frames, 16) >= 6); // this, the return stub, the vDSO, main and its two callers
  unwound = 1;
}

int main(void) {
  static Elf64_auxv_t from_proc[64], from_prctl[64];
  image = getauxval(AT_SYSINFO_EHDR);
  CHECK(image != 0 && memcmp((void *)image, ELFMAG, SELFMAG) == 0);
  CHECK(read(open("/proc/self/auxv", O_RDONLY), from_proc, sizeof from_proc) > 0 && find_in(from_proc) == image);
  const int get_auxv = 0x41555856; // since Linux 6.4
  CHECK(prctl(get_auxv, from_prctl, sizeof from_prctl, 0, 0) < 0 || find_in(from_prctl) == image);

  void *library = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  CHECK(library != NULL);
  int (*read_clock)(clockid_t, struct timespec *) = dlsym(library, "__vdso_clock_gettime");
  int (*resolution)(clockid_t, struct timespec *) = dlsym(library, "__vdso_clock_getres");
  int (*time_of_day)(struct timeval *, void *) = dlsym(library, "__vdso_gettimeofday");
  time_t (*seconds)(time_t *) = dlsym(library, "__vdso_time");
  int (*processor)(unsigned *, unsigned *, void *) = dlsym(library, "__vdso_getcpu");
  struct timespec now;
  struct timeval day;
  unsigned cpu = -1;
  CHECK(read_clock(1234, &now) == -EINVAL);
  CHECK(resolution(CLOCK_MONOTONIC, &now) == 0 && now.tv_sec == 0 && now.tv_nsec > 0);
  CHECK(read_clock(CLOCK_REALTIME, &now) == 0 && time_of_day(&day, NULL) == 0 && day.tv_sec - now.tv_sec < 60);
  CHECK(labs(seconds(NULL) - day.tv_sec) < 60);
  CHECK(processor(&cpu, NULL, NULL) == 0 && cpu < 4096);
  observe(now.tv_nsec + day.tv_usec + cpu);

  void *warm;
  backtrace(&warm, 1); // it loads a library the first time
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO}, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 1000}}, NULL) == 0);
  while (!unwound)
    read_clock(CLOCK_PROCESS_CPUTIME_ID, &now);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
  finish();
}
