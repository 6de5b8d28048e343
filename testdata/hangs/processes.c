// A parent waits for a child that cannot finish writing to it. Another child was forked while a lock was held,
// and a third spins.
// flags: -O0
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

pthread_mutex_t logging = PTHREAD_MUTEX_INITIALIZER;
char report[1 << 20];

int main(void) {
  if (fork() == 0)
    for (;;) {}
  pthread_mutex_lock(&logging); // @holds
  if (fork() == 0)
    return pthread_mutex_lock(&logging); // @copy
  pthread_mutex_unlock(&logging);
  int ends[2];
  pipe(ends);
  pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    return write(ends[1], report, sizeof report); // @writes
  }
  close(ends[1]);
  waitpid(child, NULL, 0); // @waits
}
