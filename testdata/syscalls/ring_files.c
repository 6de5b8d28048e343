// io_uring on files: each form of read and write, registered files and buffers, links, and bad requests.
#include "ring.h"

#include <sys/stat.h>

static char sent[3000], got[3000];
static int file;

static void expect(unsigned from, unsigned size) {
  CHECK(memcmp(got, sent + from, size) == 0 && (size == sizeof got || got[size] == (char)POISON));
  OBSERVE(got);
  SPOIL(got);
}

static void forms(void) {
  char path[] = "ring-data";
  QUEUE(OPENAT, .fd = AT_FDCWD, .addr = AT(path), .open_flags = O_RDWR | O_CREAT | O_TRUNC, .len = 0600, .flags = IOSQE_ASYNC);
  submit(0);
  SPOIL(path); // the kernel has taken its copy
  CHECK((file = result_of(0)) >= 0);
  CHECK(RUN(WRITE, .fd = file, .addr = AT(sent), .len = 1000) == 1000);
  struct iovec out[] = {{sent + 1000, 1500}, {NULL, 0}, {sent + 2500, 500}}, in[] = {{got, 7}, {got + 7, 2000}};
  CHECK(RUN(WRITEV, .fd = file, .addr = AT(out), .len = 3, .off = 1000) == 2000 && RUN(FSYNC, .fd = file) == 0);
  CHECK(RUN(READ, .fd = file, .addr = AT(got), .len = sizeof got, .off = 2000, .flags = IOSQE_ASYNC) == 1000);
  expect(2000, 1000);
  CHECK(RUN(READV, .fd = file, .addr = AT(in), .len = 2, .off = 1500) == 1500);
  expect(1500, 1500);
  struct statx facts;
  CHECK(RUN(STATX, .fd = AT_FDCWD, .addr = AT("ring-data"), .len = STATX_SIZE, .off = AT(&facts)) == 0 && facts.stx_size == 3000);
  OBSERVE(facts);
  CHECK(RUN(MKDIRAT, .fd = AT_FDCWD, .addr = AT("ring-folder"), .len = 0700) == 0);
  CHECK(RUN(RENAMEAT, .fd = AT_FDCWD, .addr = AT("ring-data"), .len = AT_FDCWD, .off = AT("ring-folder/data")) == 0);
  CHECK(RUN(UNLINKAT, .fd = AT_FDCWD, .addr = AT("ring-folder/data")) == 0 && rmdir("ring-folder") == 0);
}

static void registered(void) {
  CHECK(enrol(IORING_REGISTER_BUFFERS, (struct iovec[]){{sent, sizeof sent}, {got, 100}}, 2) == 0);
  CHECK(enrol(IORING_REGISTER_FILES, (int[]){-1, file, 1}, 3) == 0);
  CHECK(RUN(WRITE_FIXED, .fd = 1, .flags = IOSQE_FIXED_FILE, .addr = AT(sent + 100), .len = 50, .off = 3000) == 50);
  CHECK(RUN(READ_FIXED, .fd = file, .addr = AT(got), .len = 100, .off = 3000, .buf_index = 1) == 50);
  expect(100, 50);
  CHECK(RUN(READ_FIXED, .fd = file, .addr = AT(got), .len = 101, .buf_index = 1) == -EFAULT);
  CHECK(RUN(READ_FIXED, .fd = file, .addr = AT(got), .len = 1, .buf_index = 2) == -EFAULT);
  CHECK(RUN(OPENAT, .fd = AT_FDCWD, .addr = AT("/dev/zero"), .file_index = 1) == 0);
  CHECK(RUN(READ, .fd = 0, .flags = IOSQE_FIXED_FILE, .addr = AT(got), .len = 9) == 9 && got[8] == 0 && RUN(CLOSE, .file_index = 1) == 0);
  SPOIL(got);
  CHECK(enrol(IORING_UNREGISTER_BUFFERS, NULL, 0) == 0 && enrol(IORING_UNREGISTER_FILES, NULL, 0) == 0);
}

// A write sends what reads in its chain have fetched, though the program has not heard of them yet.
static void chains(void) {
  char through[64] = "0123";
  int channel[2];
  CHECK(pipe(channel) == 0);
  for (int i = 0; i < 2; i++) {
    QUEUE(READ, .fd = file, .addr = AT(through + 4), .len = 10, .off = 30 * i, .flags = IOSQE_IO_LINK);
    QUEUE(READV, .fd = file, .addr = AT((&(struct iovec){through + 14, 20})), .len = 1, .off = 30 * i + 10, .flags = IOSQE_IO_LINK);
    QUEUE(WRITEV, .fd = channel[1], .addr = AT(((struct iovec[]){{through, 20}, {through + 20, 14}})), .len = 2, .user_data = 1);
    submit(3);
    CHECK(result_of(1) == 34 && result_of(0) == 10 && result_of(0) == 20);
    CHECK(read(channel[0], got, 4) == 4 && memcmp(got, "0123", 4) == 0 && read(channel[0], got, 100) == 30);
    expect(30 * i, 30);
  }
  for (int i = 0; i < 2; i++) {
    QUEUE(READ, .fd = file, .addr = AT(through), .len = 40, .off = 40 * i, .flags = IOSQE_IO_LINK);
    QUEUE(WRITE, .fd = channel[1], .addr = AT(through), .len = 40, .flags = i ? 0 : IOSQE_IO_LINK);
  }
  submit(4);
  for (int i = 0; i < 4; i++)
    CHECK(result_of(0) == 40);
  CHECK(read(channel[0], got, 100) == 80);
  expect(0, 80);

  QUEUE(READ, .fd = channel[0], .addr = AT(through), .len = 8), submit(0);
  QUEUE(WRITE, .fd = file, .addr = AT(through), .len = 8, .off = 4000, .flags = IOSQE_IO_DRAIN), submit(0);
  CHECK(write(channel[1], sent, 8) == 8 && result_of(0) == 8 && result_of(0) == 8 && pread(file, got, 100, 4000) == 8);
  expect(0, 8);

  QUEUE(READ, .fd = 999, .addr = AT(got), .len = 1, .flags = IOSQE_IO_LINK, .user_data = 1), QUEUE(NOP, .user_data = 2);
  submit(2);
  CHECK(result_of(1) == -EBADF && result_of(2) == -ECANCELED && close(channel[0]) == 0 && RUN(CLOSE, .fd = channel[1]) == 0);
}

static void mapped(void) {
  char *shown = mmap(NULL, 4096, PROT_READ, MAP_SHARED, file, 0);
  CHECK(RUN(WRITE, .fd = file, .addr = AT(sent + 500), .len = 20, .off = 3100) == 20 && memcmp(shown + 3100, sent + 500, 20) == 0);
  observe_bytes(shown, 4008);
  CHECK(munmap(shown, 4096) == 0);
}

static void bad_requests(void) {
  char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(pages + 4096, 4096, PROT_READ) == 0);
  CHECK(RUN(READ, .fd = file, .addr = AT(pages + 4096), .len = 10) == -EFAULT && RUN(READ, .fd = file, .len = 10) == -EFAULT);
  CHECK(RUN(READV, .fd = file, .addr = 8, .len = 1) == -EFAULT && RUN(READV, .fd = file, .addr = AT(pages), .len = 1025) == -EINVAL);
  CHECK(RUN(READ, .fd = file, .addr = AT(pages + 4090), .len = 100, .off = 4003) == 5);
  observe_bytes(pages, 8192);

  // Submission stops at an entry that fails at once, or whose index is out of range.
  QUEUE(READV, .fd = file, .addr = 8, .len = 1, .user_data = 1), QUEUE(READ, .fd = file, .addr = AT(got), .len = 5, .user_data = 2);
  CHECK(enter(2, 0) == 1 && *SQ(tail) - *SQ(head) == 1 && result_of(1) == -EFAULT);
  ring.queued = 1, submit(1);
  CHECK(result_of(2) == 5);
  expect(0, 5);
  unsigned dropped = *SQ(dropped);
  SQ(array)[(*SQ(tail))++ & *SQ(ring_mask)] = 99;
  CHECK(enter(1, 0) == 0 && *SQ(dropped) == dropped + 1 && *SQ(head) == *SQ(tail));
  CHECK(syscall(SYS_io_uring_enter, file, 0, 0, 0, NULL, 0) == -1 && errno == EOPNOTSUPP);
}

static void overflow(void) {
  enum { COUNT = 40 };
  for (int i = 0; i < COUNT; i++)
    QUEUE(READ, .fd = file, .addr = AT(got + i), .len = 1, .off = i, .user_data = i), submit(0);
  for (int i = 0; i < COUNT; i++)
    CHECK(result_of(i) == 1);
  expect(0, COUNT);
}

static void cases(void) {
  RANDOMISE(sent);
  SPOIL(got);
  open_ring(8, 0);
  forms(), registered(), chains(), mapped(), bad_requests(), overflow();
  close_ring();
}

int main(void) {
  alone_then_threaded(cases);
  finish();
}
