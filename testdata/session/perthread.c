// A function whose result depends on the thread that calls it.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

__thread int mine;
sem_t started;

int get(void) { return mine; }
void visit(const char *name) { (void)name; }

static void *wait_for_ever(void *unused) {
    mine = 7;
    sem_post(&started);
    pause();
    return unused;
}

int main(void) {
    pthread_t thread;
    mine = 1;
    sem_init(&started, 0, 0);
    pthread_create(&thread, 0, wait_for_ever, 0);
    sem_wait(&started);
    visit("first");
    visit("second");
    visit("third");
}
