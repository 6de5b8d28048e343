// Gives the vDSO a pointer that cannot be written. Natively that is a fault; ttd's vDSO answers as the system call does.
#include <errno.h>
#include <sys/mman.h>
#include <time.h>

int main(void) {
  char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 4096, PROT_READ);
  for (int at = 4096; at >= 4088; at -= 8)
    if (clock_gettime(CLOCK_REALTIME, (struct timespec *)(pages + at)) != -1 || errno != EFAULT)
      return 1;
  // Whatever the second has stored, a replay must store too.
  for (volatile int i = pages[4088] & 63; i > 0; i--)
    ;
  return 0;
}
