// Usage: sigqueue PID SIGNAL VALUE
#include <signal.h>
#include <stdlib.h>

int main(int argc, char **argv) { return sigqueue(atoi(argv[1]), atoi(argv[2]), (union sigval){atoi(argv[3])}); }
