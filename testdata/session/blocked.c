// Ends while calls are blocked, in the way that its argument names.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int ends[2], replaced[2];

static void await_call(pid_t pid, pid_t tid, const char *number) {
  char path[64], text[16] = "";
  snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", pid, tid);
  while (strncmp(text, number, strlen(number)) != 0) {
    usleep(1000);
    FILE *f = fopen(path, "r");
    if (!fgets(text, sizeof text, f))
      abort();
    fclose(f);
  }
}

static volatile pid_t reader_id, sleeper_id;

static void *reader(void *unused) {
  char byte;
  prctl(PR_SET_NAME, "reader\033[2J and more");
  reader_id = gettid();
  return read(ends[0], &byte, 1) < 0 ? NULL : unused; // @read
}

static void *sleeper(void *unused) {
  sleeper_id = gettid();
  return pause(), unused;
}

int main(int argc, char **argv) {
  if (pipe(ends) != 0 || pipe(replaced) != 0 || argc < 2)
    return 0;
  if (atoi(argv[1]) != 0) { // a process of one thread gets that signal
    pid_t child = fork();
    if (child == 0)
      return reader(NULL), 0;
    await_call(child, child, "0 0x3 ");
    kill(child, atoi(argv[1]));
    return wait(NULL) < 0;
  }
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, reader, NULL);
  pthread_create(&threads[1], NULL, sleeper, NULL);
  pthread_setname_np(threads[1], "sleeper");
  while (!reader_id || !sleeper_id)
    usleep(1000);
  await_call(getpid(), reader_id, "0 ");
  await_call(getpid(), sleeper_id, "34 ");
  dup2(replaced[0], ends[0]); // the read goes on with the first pipe
  char how = argv[1][0];
  strncpy(argv[0], "blocked: ending\a", argv[1] + strlen(argv[1]) - argv[0]);
  if (how == 'w') { // for a recorder to attach
    dprintf(1, "ready\n");
    pause();
  }
  if (how == 'a')
    abort();
  if (how == 'k')
    kill(getpid(), SIGKILL);
  if (how == 'r')
    execl("/proc/self/exe", "blocked", NULL);
  return 0;
}
