// Extended attributes, locks and file requests, whose answers depend on the file system.
#include "calls.h"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

static void attributes(int fd, const char *path) {
  unsigned char value[20], got[64];
  RANDOMISE(value);
  if (fsetxattr(fd, "user.case", value, sizeof value, XATTR_CREATE) != 0) {
    CHECK(errno == EOPNOTSUPP);
    return;
  }
  SPOIL(got);
  CHECK(getxattr(path, "user.case", got, 0) == sizeof value && got[0] == POISON);
  CHECK(getxattr(path, "user.case", got, 5) == -1 && errno == ERANGE && got[0] == POISON);
  CHECK(fgetxattr(fd, "user.case", got, sizeof got) == sizeof value && !memcmp(got, value, sizeof value));
  OBSERVE(got);
  CHECK(listxattr(path, (char *)got, sizeof got) > 0 && memmem(got, sizeof got, "user.case", 10));
  OBSERVE(got);
  CHECK(removexattr(path, "user.case") == 0 && lgetxattr(path, "user.case", got, sizeof got) == -1 && errno == ENODATA);
}

static int other;

static void *await_lock(void *unused) {
  CHECK(fcntl(other, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0);
  return NULL;
}

static void locks(int fd, const char *path) {
  other = open(path, O_RDWR);
  struct flock blocker = {.l_type = F_RDLCK};
  CHECK(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = 3, .l_len = 4}) == 0);
  CHECK(fcntl(other, F_OFD_GETLK, &blocker) == 0 && blocker.l_type == F_WRLCK && blocker.l_start == 3);
  pthread_t waiter = start(await_lock);
  dawdle();
  CHECK(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}) == 0);
  join(waiter);
}

static void layout(int fd) {
  _Alignas(struct fiemap) char room[sizeof(struct fiemap) + 2 * sizeof(struct fiemap_extent)];
  SPOIL(room);
  *(struct fiemap *)room = (struct fiemap){.fm_length = FIEMAP_MAX_OFFSET, .fm_extent_count = 2};
  observe(ioctl(fd, FS_IOC_FIEMAP, room)), OBSERVE(room);
  long flags = -1;
  observe(ioctl(fd, FS_IOC_GETFLAGS, &flags)), observe(flags);

  struct statx status;
  struct statfs volume;
  CHECK(statx(fd, "", AT_EMPTY_PATH, STATX_ALL, &status) == 0 && status.stx_size == 10 && fstatfs(fd, &volume) == 0);
  OBSERVE(status), OBSERVE(volume);
}

int main(void) {
  char path[] = "/tmp/attributesXXXXXX";
  int fd = mkstemp(path);
  CHECK(fd >= 0 && write(fd, "0123456789", 10) == 10);
  attributes(fd, path);
  locks(fd, path);
  layout(fd);
  CHECK(unlink(path) == 0);
  finish();
}
