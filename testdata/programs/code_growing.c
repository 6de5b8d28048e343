// Generated code as a JIT keeps it: in a reservation that is committed a page at a time, and behind a second mapping.
#include "case.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096, PAGES = 24, RWX = PROT_READ | PROT_WRITE | PROT_EXEC };

static sigjmp_buf after_fault;
static void *fault_address;

static void on_fault(int signal, siginfo_t *info, void *context) {
  fault_address = info->si_addr;
  siglongjmp(after_fault, 1);
}

static unsigned run(unsigned char *code) { return ((unsigned (*)(unsigned))code)(0); }

static void expect_fault(unsigned char *code, void *where) {
  CHECK(sigsetjmp(after_fault, 1) ? fault_address == where : run(code) && 0);
}

// Each page ends with the first half of an addition, and the next goes on with the rest of it and a jump to its own end.
static void grow(void) {
  unsigned char *area = mmap(NULL, PAGES * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *jump = area;
  CHECK(area != MAP_FAILED);
  unsigned sum = 0;
  for (unsigned n = 0; n < PAGES; n++) {
    unsigned char *page = area + n * PAGE;
    CHECK(n % 2 ? mprotect(page, PAGE, RWX) == 0 : mmap(page, PAGE, RWX, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
    memcpy(page, n == 0 ? "\x89\xf8\x90\xc3" : "\0\0\0\xc3", 4); // mov %edi, %eax, or the top of a constant; ret
    CHECK(run(area) == sum);
    jump = page + 3;
    memcpy(jump, (unsigned char[]){0xe9, 0xf6, 0x0f, 0, 0}, 5);
    memcpy(page + PAGE - 2, (unsigned char[]){0x05, n}, 2); // add $n, %eax
    sum += n;
    if (n % 3 == 0 && n + 1 < PAGES)
      expect_fault(area, page + PAGE);
  }
  *jump = 0xc3;
  observe(run(area));
  CHECK(mprotect(area + 5 * PAGE, PAGE, PROT_READ) == 0);
  expect_fault(area, area + 5 * PAGE);
}

// The code changes its next instruction through the other mapping, whose address it has as a constant.
static void patch_through_alias(void) {
  int file = memfd_create("code", 0);
  CHECK(ftruncate(file, PAGE) == 0);
  unsigned char *code = mmap(NULL, PAGE, RWX, MAP_SHARED, file, 0);
  unsigned char *far = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(code != MAP_FAILED && far != MAP_FAILED);
  static const unsigned char counting[] = {
      0x48, 0xba, 0, 0, 0, 0, 0, 0, 0, 0, // movabs $far, %rdx
      0xfe, 0x42, 14,                     // incb 14(%rdx)
      0xb8, 0,    0, 0, 0,                // mov $count, %eax
      0xc3,
  };
  memcpy(far, counting, sizeof counting);
  memcpy(far + 2, &far, sizeof far);
  for (unsigned count = 1; count < 5; count++)
    CHECK(run(code) == count);
}

int main(void) {
  CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL) == 0);
  grow();
  patch_through_alias();
  finish();
}
