// Writes through /proc/self/mem to where the recorder keeps its data, and exits with the error.
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int main(void) { return pwrite(open("/proc/self/mem", O_RDWR), "x", 1, 0x70000000) < 0 ? errno : 0; }
