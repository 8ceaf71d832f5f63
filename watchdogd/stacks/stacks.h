/* One node's part of a profile: where the job's threads were, and for how long. */
#pragma once

#include "common/config/policy.h"
#include "common/model/resources.h"
#include "common/model/sampling.h"

enum { STACKS_VERSION = 1, DEPTH_MAX = 192, STACKS_MAX = 10000, FRAMES_MAX = 20000, PROCESSES_MAX = 4096 };

#define KERNEL_MODULE "[kernel]"
/* Stands for the outer frames of a stack that could not be followed to its start. */
#define FRAME_CUT "[truncated]"

enum thread_state { THREAD_ON_CPU, THREAD_ASLEEP, THREAD_IN_IO, THREAD_STOPPED };
extern const char *const thread_state_names[];

struct stack {
    int64_t process;
    enum thread_state state;
    char call[24]; /* the system call of a thread that is off the CPU, if it is known */
    int64_t count;
    int64_t ns;
    int64_t exported_count, exported_ns;
    size_t depth;
    uint32_t *frames; /* owned; outermost first, and the kernel's last */
};

struct stacks_head {
    enum occasion occasion;
    enum sampler sampler;
    char note[240]; /* why no better sampler was used */
    double time;    /* Unix time */
    double seconds;
    int64_t period_ns; /* of samples on the CPU */
    int64_t lost;
    int64_t cpus; /* that its threads could run on */
    struct resources resources;
};
extern const struct field stacks_head_fields[];

/* Start from stacks_init, or stacks_decode. */
struct stacks {
    struct stacks_head head;
    json_t *labels;    /* of every sample: job, node, user, group, account */
    json_t *processes; /* each one's labels: process, pid, step, rank, env.NAME */
    json_t *frames;    /* each is [function, module] */
    json_t *index;     /* finds frames and stacks while they are added */
    size_t count;
    struct stack *stack;
};

int stacks_init(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

/* Each returns the number of the item, which it adds if it is new. Past its limit, one stands for all. */
uint32_t stacks_frame(struct stacks *stacks, const char *function, const char *module);
int64_t stacks_process(struct stacks *stacks, json_t *labels);
/* Counts a sample. Past the limit a new stack keeps only its last frame, and then it counts as lost. */
void stacks_add(struct stacks *stacks, const struct stack *sample);

json_t *stacks_encode(const struct stacks *stacks);
/* Call stacks_free after a failure too. */
int stacks_decode(struct stacks *stacks, const json_t *object, struct error *error);
