// Prints what becomes of random seccomp filters, sound and unsound, and of bad requests. The kernel is the oracle.
#include "../syscalls/seccomp.h"

#include <linux/capability.h>
#include <sys/mman.h>

static struct sock_filter code[BPF_MAXINSNS + 1];

static void report(long result) { dprintf(1, " %ld", result < 0 ? (long)-errno : result); }

static unsigned pick(const unsigned *choices, unsigned count) { return choices[random() % count]; }

static struct sock_filter any_instruction(int following) {
  static const unsigned plain[] = {BPF_LD | BPF_IMM, BPF_LDX | BPF_IMM, BPF_LD | BPF_LEN, BPF_LDX | BPF_LEN, BPF_MISC, BPF_MISC | BPF_TXA, BPF_ALU | BPF_NEG};
  static const unsigned cells[] = {BPF_ST, BPF_ST, BPF_STX, BPF_STX, BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM};
  static const unsigned sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND, BPF_OR, BPF_XOR, BPF_LSH, BPF_RSH};
  static const unsigned tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
  unsigned kind = random() % 32, source = random() & BPF_X, k = random() % 4 ? random() % 33 : random() * 2;
  if (kind == 0)
    return (struct sock_filter){random() % 256, random() % 3, random() % 3, k};
  if (kind < 6)
    return (struct sock_filter)BPF_STMT(BPF_LD | BPF_ABS, 16 + random() % 12 * 4);
  if (kind < 12)
    return (struct sock_filter)BPF_STMT(pick(plain, COUNT(plain)), k);
  if (kind < 16)
    return (struct sock_filter)BPF_STMT(pick(cells, COUNT(cells)), random() % 2 * 15);
  if (kind < 27)
    return (struct sock_filter)BPF_STMT(BPF_ALU | pick(sums, COUNT(sums)) | source, k);
  if (kind == 27)
    return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, random() % (following + 1));
  return (struct sock_filter){BPF_JMP | pick(tests, COUNT(tests)) | source, random() % (following + 1), random() % (following + 1), k};
}

// The filter fails getppid with eleven bits of what a random body computes.
static void random_filter(void) {
  enum { BODY = 12 };
  struct sock_filter head[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0), RETURN(SECCOMP_RET_ALLOW)};
  struct sock_filter tail[] = {BPF_STMT(BPF_ALU | BPF_MUL, 0x9e3779b1), BPF_STMT(BPF_ALU | BPF_RSH, 21),
                               BPF_STMT(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO), BPF_STMT(BPF_RET | BPF_A, 0)};
  memcpy(code, head, sizeof head);
  for (int i = 0; i < BODY; i++)
    code[COUNT(head) + i] = any_instruction(BODY - 1 - i);
  memcpy(code + COUNT(head) + BODY, tail, sizeof tail);
  long result = install(0, code, COUNT(head) + BODY + COUNT(tail));
  report(result);
  for (int i = 0; result == 0 && i < 4; i++)
    report(syscall(SYS_getppid, random() * random(), random() % 40, random(), -random(), 0L, 1L << 40 | 33));
}

// The newest filter's error wins, so many share a process, until one of them kills it.
static void some_filters(void) {
  for (int i = 0; i < 12; i++)
    random_filter();
}

static void until_full(void) {
  for (int length = BPF_MAXINSNS, filters = 0; length > 0;) {
    for (int i = 0; i < length; i++)
      code[i] = (struct sock_filter[]){RETURN(SECCOMP_RET_ALLOW), BPF_JUMP(BPF_JMP | BPF_JSET, -1, 0, 1), BPF_JUMP(BPF_JMP | BPF_JEQ, 1, 1, 2),
                                       BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0), BPF_JUMP(BPF_JMP | BPF_JGT, 1, 0, 1)}[i + 3 < length ? i % 5 : 0];
    if (install(0, code, length) == 0 && ++filters < 100)
      report(length);
    else
      report(-1), length /= 2;
  }
}

static void bad_requests(void) {
  void *sealed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  code[0] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
  report(install(0, code, 0));
  report(install(0, code, BPF_MAXINSNS + 1));
  report(install(0, code, 2));
  report(install(0, NULL, 1));
  report(install(0, sealed, 1));
  report(install(1 << 20, code, 1));
  report(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, NULL));
  report(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, sealed));
  report(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, -8L));
  report(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL));
  report(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, code));
  for (long mode = -1; mode < 5; mode += 1 + (mode == 0))
    report(prctl(PR_SET_SECCOMP, mode, NULL, 0, 0));
  report(install(SECCOMP_FILTER_FLAG_LOG | SECCOMP_FILTER_FLAG_SPEC_ALLOW, code, 1));
}

int main(void) {
  for (int seed = 1; seed <= 40; seed++) {
    srandom(seed);
    dprintf(1, " status %d\n", apart(some_filters));
  }
  dprintf(1, " status %d\n", apart(until_full));
  dprintf(1, " status %d\n", apart(bad_requests));
  CHECK(syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, (struct __user_cap_data_struct[2]){0}) == 0);
  bad_requests();
}
