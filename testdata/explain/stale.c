// A job is cancelled, its memory becomes a reply, and the job is then marked as done.
// flags: -O0
#include <stdlib.h>

struct job { long id, done; };
struct reply { long size; char *body; };

int main(void) {
  struct job *job = malloc(sizeof *job); // @first
  free(job); // @free
  struct reply *reply = malloc(sizeof *reply); // @second
  reply->body = "ok";
  job->done = 1; // @stale
  return *reply->body; // @crash
}
