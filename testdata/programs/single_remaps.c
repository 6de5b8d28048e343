// Changes to the address space that follow each other with no other call between, to memory that ttd relies on and to
// memory that it does not.
#include "case.h"

#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PAGE = 4096, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, WRITABLE = PROT_READ | PROT_WRITE, CODE = PROT_READ | PROT_EXEC };

static char *fresh(char *at, int pages) {
  char *area = mmap(at, pages * PAGE, WRITABLE, ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
  CHECK(area != MAP_FAILED);
  return area;
}

static void compile(char *at, char result) {
  memcpy(at, (char[]){0xb8, result, 0, 0, 0, 0xc3}, 6); // mov $result,%eax; ret
  CHECK(mprotect(at, PAGE, CODE) == 0);
}

static sigjmp_buf faulted;
static void on_fault(int signal) { siglongjmp(faulted, signal); }
static int run(char *code) { return sigsetjmp(faulted, 1) ? -1 : ((int (*)(void))code)(); }

static void code_comes_and_goes(void) {
  signal(SIGSEGV, on_fault);
  char *code = fresh(0, 2);
  for (int round = 1; round < 4; round++) {
    compile(fresh(code, 1), round);
    CHECK(run(code) == round);
  }
  CHECK(munmap(code, PAGE) == 0 && run(code) == -1);
  compile(code + PAGE, 9);
  CHECK(sched_yield() == 0); // ttd learns of this code, which never runs
  CHECK(mprotect(code + PAGE, PAGE, PROT_READ) == 0 && run(code + PAGE) == -1);
  signal(SIGSEGV, SIG_DFL);
}

// A read that meets a bad page leaves the piece that it was copying out of its count.
static void buffer_loses_a_page(void) {
  char *buffer = fresh(0, 3), text[2 * PAGE];
  int ends[2];
  memset(text, 'x', sizeof text);
  CHECK(pipe(ends) == 0 && write(ends[1], text, 1) == 1 && read(ends[0], buffer, 3 * PAGE) == 1);
  CHECK(write(ends[1], text, sizeof text) == sizeof text && mprotect(buffer + 2 * PAGE, PAGE, PROT_READ) == 0);
  CHECK(read(ends[0], buffer + 100, sizeof text) == PAGE);
  observe(buffer[PAGE + 200]);
}

static void protection_fails_part_way(void) {
  char *area = fresh(0, 3);
  area[0] = 0xc3;
  CHECK(munmap(area + PAGE, PAGE) == 0 && mprotect(area, 3 * PAGE, CODE) == -1 && errno == ENOMEM);
  ((void (*)(void))area)();
}

// The first piece of a program's file lets others be mapped without a stop.
static int open_library(const char *name, char first) {
  int fd = open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
  CHECK(fd >= 0 && unlink(name) == 0 && write(fd, "\177ELF", 4) == 4);
  for (int page = 0; page < 4; page++) CHECK(pwrite(fd, &(char){first + page}, 1, page * PAGE + 8) == 1);
  return fd;
}

static char *piece(char *at, int pages, int prot, int fd, int page) {
  char *area = mmap(at, pages * PAGE, prot, MAP_PRIVATE | (at ? MAP_FIXED : 0), fd, page * PAGE);
  CHECK(area != MAP_FAILED);
  return area;
}

static void files_in_pieces(void) {
  int fd = open_library("one", 'a'), other = open_library("other", 'p');
  char *whole = piece(0, 4, PROT_READ, fd, 0);
  CHECK(piece(whole + PAGE, 1, PROT_READ, fd, 1)[8] == 'b' && piece(whole + 2 * PAGE, 1, PROT_READ, fd, 3)[8] == 'd');
  piece(whole, 1, WRITABLE, fd, 0)[8] = '!';
  CHECK(piece(whole, 1, PROT_READ, fd, 0)[8] == 'a' && piece(whole + PAGE, 1, PROT_READ, other, 1)[8] == 'q');
  CHECK(munmap(whole, 4 * PAGE) == 0);

  // Nothing maps the file for a moment, and it is written afterwards.
  CHECK(munmap(piece(0, 1, PROT_READ, fd, 0), PAGE) == 0);
  char *late = piece(0, 1, PROT_READ, fd, 2);
  CHECK(pwrite(fd, "Z", 1, 2 * PAGE + 8) == 1 && late[8] == 'Z');

  piece(0, 1, PROT_READ, other, 0);
  CHECK(close(other) == 0 && open("/proc/self/exe", O_RDONLY) == other);
  CHECK(piece(0, 1, PROT_READ, other, 0)[8] == 0);
}

// What a process has stored reaches the other, though it unmaps the memory at once.
static void last_store_before_unmapping(void) {
  volatile char *shared = mmap(0, PAGE, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(shared != MAP_FAILED);
  int status, child = fork();
  if (child == 0) {
    *shared = 7;
    _exit(munmap((char *)shared, PAGE));
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0 && *shared == 7);
}

static void heap_shrinks_under_code(void) {
  char *start = sbrk(0), *code = (char *)(((long)start + PAGE) & -PAGE);
  for (int round = 1; round < 3; round++) {
    CHECK(brk(code + PAGE) == 0 && code[1] == 0);
    compile(code, round);
    CHECK(((int (*)(void))code)() == round && brk(start) == 0);
  }
}

int main(void) {
  heap_shrinks_under_code();
  code_comes_and_goes();
  buffer_loses_a_page();
  protection_fails_part_way();
  files_in_pieces();
  last_store_before_unmapping();
  finish();
}
