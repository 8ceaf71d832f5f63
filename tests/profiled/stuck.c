/* A program to be profiled: stuck MODE [ARGUMENT]. The tests build it with -O2 and no frame pointers. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Each function does something after its call, so that the call is not made a jump. */
#define KEPT __attribute__((noinline))
static volatile unsigned long counter;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

KEPT void spin_here(void)
{
    while (++counter)
        continue;
}

KEPT void spin_elsewhere(void)
{
    while (--counter != 1)
        continue;
}

static inline __attribute__((always_inline)) void inlined_step(void)
{
    spin_here();
    counter++;
}

/* Its frame is far larger than what a sample copies, and is found through the frame pointer. */
KEPT void with_large_frame(size_t bytes)
{
    volatile char *array = __builtin_alloca(bytes);

    array[0] = 1;
    inlined_step();
    counter += array[0];
}

KEPT void read_input(const char *path)
{
    counter += open(path, O_RDONLY);
}

KEPT void lock_file(const char *path)
{
    flock(open(path, O_RDWR | O_CREAT, 0600), LOCK_EX);
    counter += flock(open(path, O_RDWR), LOCK_EX);
}

KEPT void lock_twice(void)
{
    pthread_mutex_lock(&mutex);
    counter += pthread_mutex_lock(&mutex);
}

KEPT void solve(const char *mode, const char *argument)
{
    const char *rank = getenv("SLURM_PROCID");

    if (strcmp(mode, "fifo") == 0)
        read_input(argument);
    else if (strcmp(mode, "flock") == 0)
        lock_file(argument);
    else if (strcmp(mode, "mutex") == 0 || (strcmp(mode, "odd") == 0 && rank && strcmp(rank, argument) != 0))
        lock_twice();
    else if (strcmp(mode, "spin") == 0)
        with_large_frame(strtoul(argument, NULL, 10));
    else
        spin_elsewhere();
    counter++;
}

int main(int argc, char **argv)
{
    puts("step 1");
    fflush(stdout);
    solve(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "1");
    return counter == 0;
}
