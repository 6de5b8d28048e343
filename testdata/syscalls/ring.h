// Shared by the io_uring cases: a small driver with no library. Include it first.
#include "calls.h"

#include <linux/io_uring.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>

static struct {
  int fd;
  struct io_uring_params params;
  char *sq, *cq;
  struct io_uring_sqe *entries;
  unsigned queued;
} ring;

#define SQ(field) ((_Atomic unsigned *)(ring.sq + ring.params.sq_off.field))
#define CQ(field) ((_Atomic unsigned *)(ring.cq + ring.params.cq_off.field))
#define QUEUE(operation, ...) queue((struct io_uring_sqe){.opcode = IORING_OP_##operation, __VA_ARGS__})
#define RUN(operation, ...) (QUEUE(operation, __VA_ARGS__), submit(1), result_of(0))
#define AT(pointer) ((unsigned long)(pointer))

enum { RING_SIZE = 4096 };

static inline void *map_part(off_t offset) {
  void *part = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, ring.fd, offset);
  CHECK(part != MAP_FAILED);
  return part;
}

// Ends the program, as having passed, where the kernel is older than Linux 6.1 or a container refuses io_uring.
static inline void open_ring(unsigned entries, unsigned flags) {
  struct io_uring_params trial = {.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
  if (close(syscall(SYS_io_uring_setup, 1, &trial)) != 0)
    finish();
  ring.params = (struct io_uring_params){.flags = flags};
  ring.fd = syscall(SYS_io_uring_setup, entries, &ring.params);
  CHECK(ring.fd >= 0);
  ring.sq = map_part(IORING_OFF_SQ_RING), ring.entries = map_part(IORING_OFF_SQES);
  ring.cq = flags ? map_part(IORING_OFF_CQ_RING) : ring.sq; // programs do it both ways
}

static inline void close_ring(void) {
  CHECK(munmap(ring.sq, RING_SIZE) == 0 && munmap(ring.cq, RING_SIZE) == 0 && munmap(ring.entries, RING_SIZE) == 0 && close(ring.fd) == 0);
}

static inline void queue(struct io_uring_sqe entry) {
  unsigned slot = *SQ(tail) & *SQ(ring_mask), index = *SQ(ring_mask) - slot;
  ring.entries[index] = entry;
  SQ(array)[slot] = index;
  ++*SQ(tail);
  ring.queued++;
}

static inline long enter(unsigned count, unsigned wanted) {
  return syscall(SYS_io_uring_enter, ring.fd, count, wanted, wanted ? IORING_ENTER_GETEVENTS : 0, NULL, 0);
}

static inline void submit(unsigned wanted) {
  CHECK(enter(ring.queued, wanted) == ring.queued && *SQ(head) == *SQ(tail) && *CQ(tail) - *CQ(head) >= wanted);
  ring.queued = 0;
}

static inline long enrol(unsigned request, const void *argument, unsigned count) {
  return syscall(SYS_io_uring_register, ring.fd, request, argument, count);
}

static inline struct io_uring_cqe *completion(unsigned position) {
  return (struct io_uring_cqe *)CQ(cqes) + (position & *CQ(ring_mask));
}

struct outcome {
  int res;
  unsigned flags;
};

// Consumes the first completion that has a user_data, and waits for one if need be. The others keep their order.
static inline struct outcome take(unsigned long user_data) {
  unsigned at = *CQ(head);
  for (;; at++) {
    while (at == *CQ(tail))
      CHECK(enter(0, at - *CQ(head) + 1) == 0);
    if (completion(at)->user_data == user_data)
      break;
  }
  struct io_uring_cqe found = *completion(at);
  for (; at != *CQ(head); at--)
    *completion(at) = *completion(at - 1);
  ++*CQ(head);
  observe(found.res);
  return (struct outcome){found.res, found.flags};
}

static inline int result_of(unsigned long user_data) { return take(user_data).res; }
