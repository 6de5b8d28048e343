// Runs a program that any process of the user may attach to, even under Yama.
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0); // without Yama it fails, and is not needed
  execvp(argv[1], argv + 1);
  return 127;
}
