// Makes the calls of a script, and prints their results and what they did to memory. The test that writes the script
// compares a native run with recorded ones. Usage: driver SCRIPT [threaded]
// flags: -static
#include "../syscalls/calls.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "fixtures.h"

// The arena holds every buffer: ordinary pages, a hole, and pages that lead up to some that are bad in one of three ways.
#define ARENA ((unsigned char *)0x100000000000)
enum { HOLE = 5 * PAGE, BAD = 9 * PAGE, END = 13 * PAGE, BLOCK = 64 };

enum badness { UNUSED, UNMAPPED, NO_ACCESS, READ_ONLY };
enum { SEND_IGNORED = 1, SEND_RESTARTING = 2, SEND_HANDLED = 4, RELEASE = 8 };

struct header { uint64_t badness, meddling, calls, blobs, patches; };
struct call { uint64_t number, args[6]; };
struct blob { uint64_t offset, size; }; // its bytes follow, padded to whole words
struct patch { uint64_t call, at, size; char fixture[16]; }; // of an argument or, with a size, of the arena

static unsigned char before[BAD];
static uint64_t report[BAD / 4], *reported;
static volatile sig_atomic_t handled;

static void handle(int signal) { handled += signal; }

static void await_sleep(pid_t pid) {
  char path[64], text[256];
  sprintf(path, "/proc/%d/stat", pid);
  for (int file = open(path, O_RDONLY); pread(file, text, sizeof text, 0) > 0; usleep(300))
    if (strchr(text, ')')[2] == 'S')
      return;
  _exit(0);
}

// Starts a process that disturbs the next call, each time that it has gone to sleep.
static pid_t meddle(uint64_t how) {
  static const int signals[] = {SIGWINCH, SIGUSR2, SIGUSR1};
  pid_t caller = getpid(), child = fork();
  CHECK(child >= 0);
  if (child > 0)
    return child;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != caller)
    _exit(0);
  for (int i = 0; i < 3; i++)
    if (how >> i & 1) {
      await_sleep(caller);
      syscall(SYS_tgkill, caller, caller, signals[i]);
    }
  await_sleep(caller);
  if (how & RELEASE)
    release_fixtures();
  for (;;)
    pause();
}

static void spoil_pages(enum badness badness) {
  if (badness == UNMAPPED)
    CHECK(munmap(ARENA + BAD, END - BAD) == 0);
  else if (badness != UNUSED)
    CHECK(mprotect(ARENA + BAD, END - BAD, badness == READ_ONLY ? PROT_READ : PROT_NONE) == 0);
}

static void map(unsigned char *at, size_t size) {
  CHECK(mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == at);
}

static void report_changes(size_t from, size_t to) {
  for (size_t at = from; at < to; at += BLOCK)
    if (memcmp(ARENA + at, before + at, BLOCK)) {
      *reported++ = at;
      reported = mempcpy(reported, ARENA + at, BLOCK);
    }
}

static long make(struct call call, uint64_t meddling) {
  pid_t meddler = meddling ? meddle(meddling) : 0;
  uint64_t *a = call.args;
  long result = syscall(call.number, a[0], a[1], a[2], a[3], a[4], a[5]);
  if (result == -1)
    result = -errno;
  if (meddler)
    CHECK(kill(meddler, SIGKILL) == 0 && waitpid(meddler, NULL, 0) == meddler);
  return result;
}

static const void *run(const struct header *header) {
  const struct call *calls = (const void *)(header + 1);
  const struct patch *patches = (const void *)(calls + header->calls), *end = patches + header->patches;
  const struct blob *blob = (const void *)end;

  memset(ARENA, POISON, HOLE);
  memset(ARENA + HOLE + PAGE, POISON, BAD - HOLE - PAGE);
  if (header->badness != UNUSED)
    map(ARENA + BAD, END - BAD);
  for (uint64_t i = 0; i < header->blobs; i++) {
    memcpy(ARENA + blob->offset, blob + 1, blob->size);
    blob = (const void *)((const char *)(blob + 1) + (blob->size + 7) / 8 * 8);
  }
  for (const struct patch *p = patches; p < end; p++)
    if (strcmp(p->fixture, "last"))
      memcpy(ARENA + (p->size ? p->at : 0), &(long){fixture(p->fixture)}, p->size);
  spoil_pages(header->badness);
  memcpy(before, ARENA, HOLE);
  memcpy(before + HOLE + PAGE, ARENA + HOLE + PAGE, BAD - HOLE - PAGE);

  reported = report + 1;
  handled = 0;
  for (uint64_t i = 0; i < header->calls; i++) {
    struct call call = calls[i];
    for (const struct patch *p = patches; p < end; p++)
      if (!p->size && p->call == i)
        call.args[p->at] = strcmp(p->fixture, "last") ? (uint64_t)fixture(p->fixture) : reported[-1];
    *reported++ = make(call, i + 1 == header->calls ? header->meddling : 0);
  }
  *reported++ = handled;
  *reported++ = header->meddling & RELEASE ? 0 : unread_bytes();
  report_changes(0, HOLE);
  report_changes(HOLE + PAGE, BAD);
  report[0] = reported - report;
  CHECK(write(1, report, report[0] * 8) == (long)report[0] * 8);
  remove_fixtures();
  return blob;
}

// Root then gets what other users get, and a mistake in a case cannot change the machine.
static void drop_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  CHECK(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){{0}}) == 0);
}

int main(int argc, char **argv) {
  struct stat script;
  int file = open(argv[1], O_RDONLY);
  CHECK(fstat(file, &script) == 0);
  const char *next = mmap(NULL, script.st_size, PROT_READ, MAP_PRIVATE, file, 0), *end = next + script.st_size;
  map(ARENA, HOLE);
  map(ARENA + HOLE + PAGE, BAD - HOLE - PAGE);
  drop_capabilities();
  prepare_fixtures();

  sigset_t queued;
  sigemptyset(&queued), sigaddset(&queued, QUEUED);
  CHECK(sigprocmask(SIG_SETMASK, &queued, NULL) == 0);
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL) == 0);
  CHECK(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESTART}, NULL) == 0);
  if (argc > 2)
    start(idle);

  timer_t watchdog; // so that a call that hangs is named, and no driver is left behind
  CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &watchdog) == 0);
  while (next < end) {
    CHECK(timer_settime(watchdog, 0, &(struct itimerspec){.it_value.tv_sec = 60}, NULL) == 0);
    next = run((const void *)next);
  }
}
