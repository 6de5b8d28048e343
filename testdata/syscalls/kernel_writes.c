// Memory is written by way of the kernel: through /proc/PID/mem and by process_vm_writev, in this process and in others.
#include "calls.h"

#include <sys/mman.h>
#include <sys/uio.h>

static volatile long mailbox;
static int self;

__attribute__((noipa)) static int patched(void) { return 0x11223344; }

static void own_memory(void) {
  long values[2];
  RANDOMISE(values);
  long *sealed = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(munmap(sealed + 512, 4096) == 0 && lseek(self, (off_t)sealed, SEEK_SET) >= 0);
  CHECK(write(self, values, 8) == 8 && writev(self, (struct iovec[]){{values + 1, 3}, {(char *)values + 11, 5}}, 2) == 8);
  CHECK(pwrite(self, values, 16, (off_t)(sealed + 511)) == 8);
  CHECK(sealed[0] == values[0] && sealed[1] == values[1] && sealed[511] == values[0]);
  observe_bytes(sealed, 4096);
  CHECK(pwrite(self, values, 12, (off_t)values + 4) == 12); // over its own source
  OBSERVE(values);

  // Code that has run, as a hooking library changes it.
  int before = patched(), after = sealed[0];
  char *constant = memmem(patched, 32, &before, sizeof before);
  CHECK(constant && pwrite(self, &after, sizeof after, (off_t)constant) == sizeof after && patched() == after);
}

static int send_to(pid_t pid, volatile long *place, long value, int by_file) {
  if (!by_file)
    return process_vm_writev(pid, &(struct iovec){&value, 8}, 1, (struct iovec[]){{(void *)place, 1}, {(char *)place + 1, 7}}, 2, 0) == 8;
  char path[64];
  sprintf(path, "/proc/%d/mem", pid);
  int file = open(path, O_WRONLY), done = pwrite(file, &value, 8, (off_t)place) == 8;
  close(file);
  return done;
}

// The child spins, or waits in a call, while it is written to. What it saw comes back in its status.
static void other_process(int spins, int by_file, int shares) {
  volatile long *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, (shares ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS, -1, 0);
  int channel[2], status;
  unsigned char value;
  RANDOMISE(value);
  CHECK(pipe(channel) == 0);
  pid_t child = fork();
  if (child == 0) {
    char byte;
    close(channel[1]);
    while (spins ? !mailbox : read(channel[0], &byte, 1) != 0)
      observe(1);
    _exit(mailbox);
  }
  dawdle();
  CHECK(send_to(child, shared, value, by_file) && *shared == (shares ? value : 0) && send_to(child, &mailbox, value | 1, by_file));
  close(channel[0]), close(channel[1]);
  CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == (value | 1) && mailbox == 0);
  CHECK(munmap((void *)shared, 4096) == 0);
  observe(status);
}

static void cases(void) {
  own_memory();
  for (int i = 0; i < 8; i++)
    other_process(i & 1, i & 2, i & 4);
}

int main(void) {
  long trial;
  self = open("/proc/self/mem", O_RDWR);
  if (send_to(getpid(), &trial, 1, 0) && send_to(getpid(), &trial, 2, 1)) // a container may refuse either
    alone_then_threaded(cases);
  finish();
}
