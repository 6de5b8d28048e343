// With alignment checks on, calls, generated code and system calls go on working, and a misaligned load faults.
// Java turns the checks on for a moment as it starts.
// flags: -Wl,-z,now
#include "case.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static sigjmp_buf recovery;
static char bytes[64] __attribute__((aligned(8)));

static inline void check_alignment(int on) {
  __builtin_ia32_writeeflags_u64((__builtin_ia32_readeflags_u64() & ~(1UL << 18)) | (unsigned long)on << 18);
}

static void on_bus_error(int signal, siginfo_t *info, void *context) {
  check_alignment(0);
  siglongjmp(recovery, info->si_code);
}

__attribute__((noinline)) static long random_bytes(char *into, long count) {
  long result;
  __asm__ volatile("syscall" : "=a"(result) : "a"(SYS_getrandom), "D"(into), "S"(count), "d"(0) : "rcx", "r11", "memory");
  return result;
}

// A function that only jumps through a misaligned word, to one that only returns.
void crooked_thunk(void);
__asm__(".pushsection .data; .balign 8; .byte 0; crooked: .quad 1f; .popsection\n"
        ".pushsection .text; crooked_thunk: jmp *crooked(%rip); 1: ret; .popsection\n");

int main(void) {
  struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGBUS, &action, NULL) == 0);
  char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(code != MAP_FAILED);
  for (char n = 1; n < 9; n++) {
    // mov eax, n; add eax, 1; add eax, 1; ret
    memcpy(code + n, (char[]){0xb8, n, 0, 0, 0, 0x83, 0xc0, 1, 0x83, 0xc0, 1, 0xc3}, 12);
    check_alignment(1);
    int result = ((int (*)(void))(code + n))();
    long count = random_bytes(bytes + n, 21);
    check_alignment(0);
    CHECK(result == n + 2 && count == 21);
    observe(bytes[n + 20]);
  }
  int reason = sigsetjmp(recovery, 1);
  if (reason == 0) {
    check_alignment(1);
    __asm__ volatile("mov %0, %%eax" : : "m"(bytes[1]) : "eax");
    check_alignment(0);
  }
  CHECK(reason == BUS_ADRALN);
  reason = sigsetjmp(recovery, 1);
  if (reason == 0) {
    check_alignment(1);
    crooked_thunk();
    check_alignment(0);
  }
  CHECK(reason == BUS_ADRALN);
  finish();
}
