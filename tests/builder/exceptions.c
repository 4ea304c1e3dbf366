// Calls what exceptions.rs builds, with no library but C's. It ends in an uncaught exception.

#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>

typedef long runner(void (*action)(long), long argument);
runner guarded, handled, rethrown;
void fail(long payload);

// Each note is a decimal digit.
static _Thread_local long notes;

void note(long number) { notes = 10 * notes + number; }

static void expect(runner *run, long argument, long result, long expected_notes) {
    notes = 0;
    assert(run(fail, argument) == result);
    assert(notes == expected_notes);
}

static void *throw_often(void *first) {
    for (long payload = (long)first; payload < (long)first + 200; payload++) {
        expect(handled, payload, payload, 12);
        expect(rethrown, payload, payload + 1, 124);
    }
    return 0;
}

static void exit_thread(long result) { pthread_exit((void *)result); }

static void keep_notes(void *to) { *(long *)to = notes; }

static void *be_cancelled(void *noted) {
    pthread_key_t key;
    pthread_key_create(&key, keep_notes);
    pthread_setspecific(key, noted);
    handled(exit_thread, 9);
    return 0;
}

int main(void) {
    expect(handled, 0, -1, 0);
    throw_often((void *)1);
    size_t allocated = mallinfo2().uordblks;
    throw_often((void *)1);
    assert(mallinfo2().uordblks == allocated);

    pthread_t threads[4];
    for (long index = 0; index < 4; index++)
        pthread_create(&threads[index], 0, throw_often, (void *)(1000 * index + 1));
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], 0);

    long noted = 0;
    void *result;
    pthread_create(&threads[0], 0, be_cancelled, &noted);
    pthread_join(threads[0], &result);
    assert(result == (void *)9 && noted == 123);

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    puts("uncaught");
    fflush(stdout);
    guarded(fail, 1);
    puts("the program went on");
}
