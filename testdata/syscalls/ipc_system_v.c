// System V queues and semaphores with a blocked thread, and a segment shared with a child.
#include "calls.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/wait.h>

struct letter {
  long type;
  unsigned char text[32];
};

static int queue, semaphores;
static struct letter sent;

static void *receive(void *unused) {
  struct letter got;
  SPOIL(got);
  CHECK(msgrcv(queue, &got, sizeof got.text, 0, 0) == 20);
  CHECK(got.type == 7 && !memcmp(got.text, sent.text, 20) && got.text[20] == POISON);
  CHECK(semop(semaphores, &(struct sembuf){1, -2, 0}, 1) == 0);
  OBSERVE(got);
  return NULL;
}

static void share_segment(void) {
  int segment = shmget(IPC_PRIVATE, 8192, 0600), status;
  unsigned char *memory = shmat(segment, NULL, 0);
  struct shmid_ds state;
  CHECK(memory != (void *)-1 && shmctl(segment, IPC_STAT, &state) == 0 && shmctl(segment, IPC_RMID, NULL) == 0);
  CHECK(state.shm_segsz == 8192 && state.shm_nattch == 1);
  pid_t child = fork();
  if (child == 0) {
    memcpy(memory + 5000, sent.text, sizeof sent.text);
    _exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  CHECK(!memcmp(memory + 5000, sent.text, sizeof sent.text));
  observe(memory[5000]), OBSERVE(state);
  CHECK(shmdt(memory) == 0);
}

int main(void) {
  sent.type = 7;
  RANDOMISE(sent.text);
  queue = msgget(IPC_PRIVATE, 0600);
  semaphores = semget(IPC_PRIVATE, 3, 0600);
  CHECK(queue >= 0 && semaphores >= 0);
  pthread_t receiver = start(receive);
  dawdle();
  CHECK(msgsnd(queue, &sent, 20, 0) == 0);
  dawdle();
  CHECK(semop(semaphores, (struct sembuf[]){{1, 5, 0}, {2, 1, 0}}, 2) == 0);
  join(receiver);

  unsigned short values[4] = {9, 9, 9, 9};
  struct msqid_ds queue_state;
  struct semid_ds set_state;
  CHECK(semctl(semaphores, 0, GETALL, values) == 0);
  CHECK(semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, &(struct timespec){0, 1000000}) == -1 && errno == EAGAIN);
  CHECK(semctl(semaphores, 0, IPC_STAT, &set_state) == 0 && msgctl(queue, IPC_STAT, &queue_state) == 0);
  CHECK(semctl(semaphores, 0, IPC_RMID) == 0 && msgctl(queue, IPC_RMID, NULL) == 0);
  CHECK(values[0] == 0 && values[1] == 3 && values[2] == 1 && values[3] == 9);
  CHECK(set_state.sem_nsems == 3 && queue_state.msg_lspid == getpid());
  OBSERVE(set_state), OBSERVE(queue_state);
  share_segment();
  finish();
}
