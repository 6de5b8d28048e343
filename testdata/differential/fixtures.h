// What a case can name with a dollar sign. Each is the process's own, is made when it is first named, and lasts for one case.
// One that the kernel lacks is -1, in the native run too.
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>

enum { PAGE = 4096, PENDING = 100, FIRST_FD = 3, LAST_FD = 63, QUEUED = 40 };
#define PAGES ((void *)0x100000100000)

static unsigned char content[2 * PAGE];
static int watched[8], watched_count; // descriptors whose unread bytes are reported
static int feeds, drains;             // the far ends of those on which a call blocks
static long fixture(const char *name);

static int watch(int fd) { return watched[watched_count++] = fd; }
static int filled(int fd, int size) { return CHECK(write(fd, content, size) == size), fd; }
static int readable(int fd) { return CHECK(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1), fd; }

static long make_file(void) {
  int fd = filled(open("file", O_RDWR | O_CREAT, 0600), 3000);
  CHECK(ftruncate(fd, 3000) == 0 && lseek(fd, 0, SEEK_SET) == 0);
  return fd;
}

static long make_direct(void) { return fixture("file"), open("file", O_RDONLY | O_DIRECT); }
static long make_memfd(void) { return filled(memfd_create("own", MFD_ALLOW_SEALING), PENDING); }
static long make_dir(void) { return open("dir", O_RDONLY); }
static long make_ns(void) { return open("/proc/self/ns/uts", O_RDONLY); }
static long make_userns(void) { return open("/proc/self/ns/user", O_RDONLY); }
static long make_mountns(void) { return open("/proc/self/ns/mnt", O_RDONLY); }
static long make_pidns(void) { return open("/proc/self/ns/pid", O_RDONLY); }

// A name for a case to create, and a folder or file that may be removed.
static long make_new(void) { return AT_FDCWD; }
static long make_old(void) { return fixture("new"), open("new", O_RDWR | O_CREAT, 0600); }

static long pipe_with(int size) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  feeds = filled(ends[1], size);
  return watch(ends[0]);
}

static long make_pipe(void) { return pipe_with(PENDING); }
static long make_pieces(void) { return pipe_with(2 * PAGE); }
static long make_empty(void) { return pipe_with(0); }

static long make_sink(void) {
  int ends[2];
  CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, PAGE) == PAGE);
  drains = watch(ends[0]);
  return ends[1];
}

// A local socket with two pieces to read, and little room to write.
static long pair_with(int type, int size) {
  int ends[2];
  CHECK(socketpair(AF_UNIX, type, 0, ends) == 0 && setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, 4) == 0);
  feeds = drains = watch(size ? filled(filled(ends[1], size / 2), size / 2) : ends[1]);
  return watch(ends[0]);
}

static long make_stream(void) { return pair_with(SOCK_STREAM, PENDING); }
static long make_quiet(void) { return pair_with(SOCK_STREAM, 0); }
static long make_datagrams(void) { return pair_with(SOCK_DGRAM, PENDING); }
static long make_local(void) { return socket(AF_UNIX, SOCK_STREAM, 0); }
static long make_tcp(void) { return socket(AF_INET, SOCK_STREAM, 0); }
static long make_udp6(void) { return socket(AF_INET6, SOCK_DGRAM, 0); }

static long make_rights(void) {
  int fd = pair_with(SOCK_DGRAM, 0);
  struct { struct cmsghdr head; int fd; } control = {{CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS}, fd};
  CHECK(sendmsg(feeds, &(struct msghdr){NULL, 0, &(struct iovec){content, 10}, 1, &control, sizeof control, 0}, 0) == 10);
  return fd;
}

// A loopback socket that is connected to itself, with a datagram to read.
static long make_udp(void) {
  struct sockaddr_in own = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  struct sockaddr *address = (void *)&own;
  socklen_t size = sizeof own;
  int fd = socket(AF_INET, SOCK_DGRAM, 0);
  CHECK(bind(fd, address, size) == 0 && getsockname(fd, address, &size) == 0 && connect(fd, address, size) == 0);
  return watch(readable(filled(fd, PENDING)));
}

static const struct sockaddr_un listening = {AF_UNIX, "new"};

static long make_lonely(void) {
  int fd = make_local();
  fixture("new");
  CHECK(bind(fd, (const void *)&listening, sizeof listening) == 0 && listen(fd, 5) == 0);
  return fd;
}

static long make_listener(void) {
  int fd = make_lonely();
  CHECK(connect(make_local(), (const void *)&listening, sizeof listening) == 0);
  return fd;
}

static long make_pty(void) { return posix_openpt(O_RDWR | O_NOCTTY); }
static long make_tty(void) { return unlockpt(fixture("pty")), open(ptsname(fixture("pty")), O_RDWR | O_NOCTTY); }

static long epoll_on(const char *first, const char *second) {
  int fd = epoll_create1(0);
  CHECK(epoll_ctl(fd, EPOLL_CTL_ADD, fixture(first), &(struct epoll_event){EPOLLIN, {.u64 = 1}}) == 0);
  CHECK(!second || epoll_ctl(fd, EPOLL_CTL_ADD, fixture(second), &(struct epoll_event){EPOLLIN, {.u64 = 2}}) == 0);
  return fd;
}

static long make_epoll(void) { return epoll_on("pipe", "stream"); }
static long make_calm(void) { return epoll_on("empty", NULL); }
static long make_timerfd(void) { return timerfd_create(CLOCK_MONOTONIC, 0); }
static long make_inotify(void) { return inotify_init1(IN_NONBLOCK); }
static long make_pidfd(void) { return syscall(SYS_pidfd_open, getpid(), 0); }

static long make_mq(void) {
  char name[32];
  sprintf(name, "ttd-test-%d", getpid());
  long fd = syscall(SYS_mq_open, name, O_RDWR | O_CREAT | O_EXCL, 0600, (long[8]){0, 1, 64});
  if (fd >= 0)
    syscall(SYS_mq_unlink, name);
  return fd;
}

static long make_msg(void) { return msgget(IPC_PRIVATE, 0600); }
static long make_sem(void) { return semget(IPC_PRIVATE, 3, 0600); }
static long make_shm(void) { return shmget(IPC_PRIVATE, PAGE, 0600); }
static void remove_msg(long id) { msgctl(id, IPC_RMID, NULL); }
static void remove_sem(long id) { semctl(id, 0, IPC_RMID); }
static void remove_shm(long id) { shmctl(id, IPC_RMID, NULL); }

static long make_timer(void) {
  int id;
  CHECK(syscall(SYS_timer_create, CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_NONE}, &id) == 0);
  return id;
}

// It stays in the thread's keyring and is renewed in place. Keys that are dropped count against a user's quota for a while.
static long make_key(void) { return syscall(SYS_add_key, "user", "own", content, 20, -1); }
static long make_ring(void) { return fixture("key"), syscall(SYS_add_key, "keyring", "ring", NULL, 0, -1); }

static long make_zombie(void) {
  pid_t child = fork();
  if (child == 0)
    _exit(3);
  CHECK(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
  return child;
}

static long make_pages(void) {
  return (long)mmap(PAGES, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
}

static long make_queued(void) { return raise(QUEUED), 1L << (QUEUED - 1); } // as a sigset
static long make_pid(void) { return getpid(); }
static long make_uid(void) { return getuid(); }
static long make_gid(void) { return getgid(); }

static long make_watched(void) { // as an fd_set
  long set = 0;
  for (int i = 0; i < watched_count; i++)
    set |= 1L << watched[i];
  return set;
}

static void remove_new(long unused) { (void)unused, remove("new"); }
static void remove_queued(long set) { syscall(SYS_rt_sigtimedwait, &set, NULL, &(struct timespec){0}, 8); }
static void remove_timer(long id) { syscall(SYS_timer_delete, id); }
static void remove_zombie(long pid) { waitpid(pid, NULL, 0); }
static void remove_pages(long pages) { munmap((void *)pages, 4 * PAGE); }

#define PLAIN(name) {#name, make_##name, NULL, 0, 0}
#define REMOVED(name) {#name, make_##name, remove_##name, 0, 0}

static struct fixture {
  const char *name;
  long (*make)(void);
  void (*remove)(long);
  long made, value;
} fixtures[] = {
    PLAIN(file), PLAIN(direct), PLAIN(memfd), PLAIN(dir), REMOVED(new), PLAIN(old),
    PLAIN(ns), PLAIN(userns), PLAIN(mountns), PLAIN(pidns), PLAIN(pipe), PLAIN(pieces), PLAIN(empty), PLAIN(sink),
    PLAIN(stream), PLAIN(quiet), PLAIN(datagrams), PLAIN(rights), PLAIN(local), PLAIN(tcp), PLAIN(udp), PLAIN(udp6),
    PLAIN(lonely), PLAIN(listener), PLAIN(pty), PLAIN(tty), PLAIN(epoll), PLAIN(calm), PLAIN(timerfd), PLAIN(inotify),
    PLAIN(pidfd), PLAIN(mq), REMOVED(msg), REMOVED(sem), REMOVED(shm), REMOVED(timer), PLAIN(key), PLAIN(ring),
    REMOVED(zombie), REMOVED(pages), PLAIN(pid), PLAIN(uid), PLAIN(gid), PLAIN(watched), REMOVED(queued), {0},
};

static long fixture(const char *name) {
  struct fixture *f = fixtures;
  while (f->name && strcmp(f->name, name))
    f++;
  CHECK(f->name);
  if (!f->made)
    f->value = f->make(), f->made = 1;
  return f->value;
}

static void remove_fixtures(void) {
  for (struct fixture *f = fixtures; f->name; f->made = 0, f++)
    if (f->made && f->remove)
      f->remove(f->value);
  CHECK(syscall(SYS_close_range, FIRST_FD, LAST_FD, 0) == 0);
  watched_count = feeds = drains = 0;
}

static void prepare_fixtures(void) {
  for (size_t i = 0; i < sizeof content; i++)
    content[i] = i % 127;
  CHECK(mkdir("dir", 0700) == 0 && symlink("file", "link") == 0);
  fixture("file");
  remove_fixtures();
}

// Shows whether a call has taken or sent as much as it should, whatever it returned.
static long unread_bytes(void) {
  long all = 0;
  for (int i = 0, n = 0; i < watched_count; i++, n = 0)
    ioctl(watched[i], FIONREAD, &n), all = all * 100000 + n;
  return all;
}

// Lets a blocked call go on: gives it something to read, and takes what it writes.
static void release_fixtures(void) {
  if (feeds)
    filled(feeds, PENDING);
  while (drains && read(drains, content, sizeof content) > 0)
    ;
}
