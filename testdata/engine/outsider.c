// outsider ROLE DIR shares a file with a process outside the recording, which is this program in another role.
// "first" makes the file and spins, "second" finds it, and both then use it as fast as they can along with "outside".
// "lender" and "borrower" do so with a descriptor that is passed, and "owner" and "guest" with a System V segment.
// "waiting" spins until "passing" has written to the file and gone.
// flags: -mcx16
#include "../syscalls/calls.h"

#include <immintrin.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { ROUNDS = 100 };

static struct {
  volatile long started, done, noise[64];
  volatile __int128 pair;
  volatile long added, exchanged, locked, unlocked;
  volatile short narrow;
  volatile char bits, lock;
} *shared;

static void map_file(int flags) {
  int file;
  while ((file = open(flags ? "made" : "shared", O_RDWR | flags, 0600)) < 0)
    usleep(1000);
  CHECK(ftruncate(file, 4096) == 0 && (shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) != MAP_FAILED);
  close(file);
}

static void pass_descriptor(int lends) {
  struct sockaddr_un address = {AF_UNIX, "socket"};
  char rights[CMSG_SPACE(sizeof(int))];
  struct msghdr message = {.msg_iov = &(struct iovec){address.sun_path, 1}, .msg_iovlen = 1, .msg_control = rights, .msg_controllen = sizeof rights};
  int end = socket(AF_UNIX, SOCK_STREAM, 0), *file = (int *)CMSG_DATA(CMSG_FIRSTHDR(&message));
  if (lends) {
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    CHECK(ftruncate(*file = memfd_create("lent", 0), 4096) == 0);
  } else {
    CHECK(bind(end, (void *)&address, sizeof address) == 0 && listen(end, 1) == 0 && recvmsg(accept(end, NULL, NULL), &message, 0) == 1);
  }
  CHECK((shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0)) != MAP_FAILED);
  while (lends && connect(end, (void *)&address, sizeof address) != 0)
    usleep(1000);
  CHECK(!lends || sendmsg(end, &message, 0) == 1);
}

// The segment's id goes through a FIFO, and the guest has attached by the time that the owner goes on.
static void share_segment(int owns) {
  int id = -1;
  mkfifo("id", 0600), mkfifo("attached", 0600);
  if (owns)
    CHECK((shared = shmat(id = shmget(IPC_PRIVATE, 4096, 0600), NULL, 0)) != (void *)-1 && shmctl(id, IPC_RMID, NULL) == 0);
  CHECK((owns ? write(open("id", O_WRONLY), &id, sizeof id) : read(open("id", O_RDONLY), &id, sizeof id)) == sizeof id);
  CHECK(owns || (shared = shmat(id, NULL, 0)) != (void *)-1);
  CHECK(open("attached", owns ? O_RDONLY : O_WRONLY) >= 0 && usleep(1) == 0);
}

// Each side adds one to every counter, in a different way.
static void count(void) {
  observe(__atomic_fetch_add(&shared->added, 1, __ATOMIC_SEQ_CST));
  for (long old = shared->exchanged; !__atomic_compare_exchange_n(&shared->exchanged, &old, old + 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);)
    observe(old);
  char negative, was_set;
  __asm__ volatile("lock incw %0; sets %1" : "+m"(shared->narrow), "=q"(negative));
  __asm__ volatile("lock btc %2, %0; setc %1" : "+m"(shared->started), "=q"(was_set) : "r"(8 * (&shared->bits - (char *)shared)) : "memory");
  __asm__ volatile("stc; lock adcq $0, %0" : "+m"(shared->locked));
  observe(negative), observe(was_set);
  while (__atomic_exchange_n(&shared->lock, 1, __ATOMIC_ACQUIRE))
    sched_yield();
  __asm__ volatile("addq $1, %0" : "+m"(shared->unlocked));
  shared->lock = 0;
  for (__int128 old = 0, found; (found = __sync_val_compare_and_swap(&shared->pair, old, old + ((__int128)1 << 64) + 1)) != old;)
    observe(old = found);
}

static void read_noise(int sink) {
  long copy[64], *to = copy, count = 64;
  volatile long *from = shared->noise;
  __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
  observe(copy[0] ^ copy[63]);
  observe(_mm_cvtsi128_si64(*(volatile __m128i *)shared->noise) + shared->noise[1]);
  CHECK(write(sink, (void *)shared->noise, 64) == 64);
}

static int outside(void) {
  long rounds = 0, counted = 0;
  for (shared->started = 1; !shared->done; rounds++) {
    shared->noise[rounds % 64] = shared->noise[0] = rounds;
    if (rounds % 16 == 0 && rounds % (1 << 18) < 1 << 15) // the lulls let the recorded side's slower retries succeed
      count(), counted++;
  }
  shared->noise[0] = counted;
  shared->done = 2;
  return 0;
}

int main(int argc, char **argv) {
#define IS(role) (strcmp(argv[1], role) == 0)
  int sink = open("/dev/null", O_WRONLY);
  CHECK(chdir(argv[2]) == 0);
  if (IS("lender") || IS("borrower"))
    pass_descriptor(IS("lender"));
  else if (IS("owner") || IS("guest"))
    share_segment(IS("owner"));
  else
    map_file(IS("first") || IS("waiting") ? O_CREAT : 0);
  if (IS("outside") || IS("borrower") || IS("guest"))
    return outside();
  if (IS("passing"))
    return shared->started = 1, munmap((void *)shared, 4096);
  rename("made", "shared");
  __asm__ volatile("1: cmpq $0, %0; je 1b" : : "m"(shared->started));
  if (IS("waiting"))
    finish();
  for (int i = 0; i < ROUNDS; i++)
    count(), read_noise(sink);
  for (shared->done = 1; shared->done == 1;)
    usleep(1000);
  long total = ROUNDS + shared->noise[0];
  CHECK(shared->added == total && shared->exchanged == total && shared->locked == total && shared->unlocked == total);
  CHECK(shared->narrow == (short)total && shared->bits == total % 2 && (long)shared->pair == total && shared->pair >> 64 == total);
  finish();
}
