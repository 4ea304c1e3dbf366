// The other thread of each wait in waits.toy.
#include <pthread.h>
#include <unistd.h>

typedef volatile long Word;

static void spawn(void *(*body)(void *), void *argument) {
  pthread_t thread;
  pthread_create(&thread, 0, body, argument);
}

// Answers the requests from one on, up to `last`, each with ten times its number.
static void *answer(void *argument) {
  struct { Word request, acknowledged, data, last; } *channel = argument;
  for (long number = 1, last = channel->last; number <= last; number++) {
    while (channel->request != number) usleep(100);
    channel->data = 10 * number;
    channel->acknowledged = number;
  }
  return 0;
}

static void *set(void *flag) {
  usleep(20000);
  *(Word *)flag = 1;
  return 0;
}

static void *count(void *clock) {
  for (;;) ++*(Word *)clock;
}

void serve(void *channel) { spawn(answer, channel); }
void set_later(void *flag) { spawn(set, flag); }
void tick(void *clock) { spawn(count, clock); }
