// Concurrency bugs, one to a name. The argument chooses one; with none, each name is listed with its kind.
// A bug ends the process by a signal, or hangs it.
// flags: -O2
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

typedef void *(*task)(void *);

static void both(task first, task second) {
  pthread_t a, b;
  pthread_create(&a, NULL, first, NULL);
  pthread_create(&b, NULL, second, NULL);
  pthread_join(a, NULL);
  pthread_join(b, NULL);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

// Each request is counted with no lock, after work that takes one.
static long handled;
static volatile long requests;

static void *serve(void *unused) {
  for (int i = 0; i < 20; i++) {
    pthread_mutex_lock(&lock);
    handled++;
    pthread_mutex_unlock(&lock);
    requests++;
  }
  return unused;
}

static void statistics(void) {
  both(serve, serve);
  assert(requests == handled);
}

// The count is decremented atomically, but then read again, so both holders can see zero.
static atomic_int references = 2, destroyed;

static void *put(void *unused) {
  atomic_fetch_sub(&references, 1);
  if (atomic_load(&references) == 0)
    assert(atomic_fetch_add(&destroyed, 1) == 0);
  return unused;
}

static void refcount(void) { both(put, put); }

// A rename locks the source folder and then the target.
static struct folder {
  pthread_mutex_t lock;
  int files;
} folders[4];

static APART void move(int from, int to) {
  pthread_mutex_lock(&folders[from].lock);
  pthread_mutex_lock(&folders[to].lock);
  folders[from].files--, folders[to].files++;
  pthread_mutex_unlock(&folders[to].lock);
  pthread_mutex_unlock(&folders[from].lock);
}

static void *archive(void *unused) { return move(0, 1), move(1, 2), move(2, 3), unused; }
static void *restore(void *unused) { return move(0, 3), move(2, 1), move(0, 2), unused; }
static void renames(void) { both(archive, restore); }

// The flag is set and signalled without the lock.
static atomic_int stopping;

static void *await_stop(void *unused) {
  pthread_mutex_lock(&lock);
  while (!stopping)
    pthread_cond_wait(&changed, &lock);
  pthread_mutex_unlock(&lock);
  return unused;
}

static void *ask_stop(void *unused) {
  stopping = 1;
  pthread_cond_broadcast(&changed);
  return unused;
}

static void shutdown_flag(void) { both(await_stop, ask_stop); }

// The table is published before it is filled.
static struct table {
  const char *volatile name;
} *volatile table;

static void *look_up(void *unused) {
  if (!table) {
    pthread_mutex_lock(&lock);
    if (!table) {
      table = calloc(1, sizeof *table);
      table->name = strdup("symbols");
    }
    pthread_mutex_unlock(&lock);
  }
  assert(table->name);
  return unused;
}

static void double_checked(void) { both(look_up, look_up); }

// A writer takes the descriptor under the lock, and uses it outside, while the log is rotated.
static int log_fd;

static void *write_log(void *unused) {
  for (int i = 0; i < 5; i++) {
    pthread_mutex_lock(&lock);
    int fd = log_fd;
    pthread_mutex_unlock(&lock);
    assert(write(fd, "line\n", 5) == 5);
  }
  return unused;
}

static void *rotate_log(void *unused) {
  int fresh = open("/dev/null", O_WRONLY);
  pthread_mutex_lock(&lock);
  int old = log_fd;
  log_fd = fresh;
  pthread_mutex_unlock(&lock);
  close(old);
  return unused;
}

static void rotation(void) {
  log_fd = open("/dev/null", O_WRONLY);
  both(write_log, rotate_log);
}

// A sleep stands in for waiting until the listener is up.
static atomic_int listening;

static void *start_listener(void *unused) { return listening = 1, unused; }

static void trusted_sleep(void) {
  pthread_t listener;
  pthread_create(&listener, NULL, start_listener, NULL);
  usleep(10000);
  assert(listening);
}

// Held out: the scheduler was not tuned on the bugs from here on.

// Three diners each take the fork on the left, and then the one on the right.
static void *dine(void *seat) {
  for (int meal = 0; meal < 2; meal++)
    move((long)seat, ((long)seat + 1) % 3);
  return NULL;
}

static void diners(void) {
  pthread_t seats[3];
  for (long i = 0; i < 3; i++)
    pthread_create(&seats[i], NULL, dine, (void *)i);
  for (int i = 0; i < 3; i++)
    pthread_join(seats[i], NULL);
}

// The producer moves the head before it fills the slot, once the ring has wrapped.
static volatile int ring[4], head, tail;

static void *produce(void *unused) {
  for (int i = 1; i <= 6; i++) {
    while (head - tail == 4)
      usleep(50);
    if (i == 5)
      head++, ring[(i - 1) % 4] = i;
    else
      ring[(i - 1) % 4] = i, head++;
  }
  return unused;
}

static void *consume(void *unused) {
  for (int i = 1; i <= 6; i++, tail++) {
    while (head == tail)
      usleep(50);
    assert(ring[tail % 4] == i);
  }
  return unused;
}

static void early_head(void) { both(produce, consume); }

static const struct {
  const char *name, *kind;
  void (*run)(void);
} bugs[] = {
    {"statistics", "lost update", statistics},
    {"refcount", "check then use", refcount},
    {"renames", "lock order", renames},
    {"shutdown_flag", "missed wake-up", shutdown_flag},
    {"double_checked", "use before start", double_checked},
    {"rotation", "use after close", rotation},
    {"trusted_sleep", "use before start", trusted_sleep},
    {"diners", "lock order", diners},
    {"early_head", "use before start", early_head},
};

int main(int argc, char **argv) {
  for (size_t i = 0; i < sizeof bugs / sizeof *bugs; i++)
    if (argc == 1)
      printf("%s\t%s\n", bugs[i].name, bugs[i].kind);
    else if (strcmp(argv[1], bugs[i].name) == 0)
      bugs[i].run();
}
