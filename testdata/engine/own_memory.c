// Writes to its own memory through /proc. Its status is the error, or 0.
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static volatile char byte;

int main(void) { return pwrite(open("/proc/self/mem", O_RDWR), "x", 1, (long)&byte) < 0 ? errno : 0; }
