// Kills a child that has been waiting in a call for 40 ms, after some computing.
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int asleep(pid_t pid) {
  char path[32], state = 0;
  sprintf(path, "/proc/%d/stat", pid);
  FILE *stat = fopen(path, "r");
  int found = fscanf(stat, "%*d %*s %c", &state);
  fclose(stat);
  return found == 1 && state == 'S';
}

int main(void) {
  pid_t child = fork();
  if (child == 0) {
    for (volatile int i = 0; i < 1000; i++)
      ;
    return pause();
  }
  while (!asleep(child))
    usleep(1000);
  usleep(40000);
  kill(child, SIGKILL);
  return wait(NULL) != child;
}
