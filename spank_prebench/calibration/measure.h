/* The measurements of a node: its cores, its memory and a job's folders. */
#pragma once

#include "common/store/node_records.h"
#include "spank_prebench/calibration/kernel.h"

/* Measures and compares; if that looks bad, does so again after a pause. */
int measure_and_judge(const struct calibration_request *request, const struct node_description *node,
                      const struct peers *peers, struct measurement *measurement, struct error *error);

/* Multiply-add throughput, on all cores at once.
 * Sets each core's `gflops`, `share` and `steadiness`. A wrong result gives -EDOM, and names the CPU. */
int flops_measure(const struct kernel *kernel, struct measurement *measurement, struct error *error);

/* Sets the memory figures, with at most `max_bytes` of arrays. `gentle` uses one core, briefly, and leaves
 * the bandwidth of all together unknown. A wrong result gives -EDOM; any other failure leaves them unknown.
 */
int memory_measure(const struct kernel *kernel, size_t max_bytes, bool gentle,
                   struct measurement *measurement, struct error *error);

/* Runs `work` on the first `count` of `cores`, and waits for all. A thread that has not ended after
 * `deadline_s` is starved, and is let onto the other CPUs to end there. `shares` gets the part of its CPU
 * that each had. */
int pinned_threads_run(const struct core_speed *cores, size_t count,
                       void (*work)(void *context, size_t index), void *context, double deadline_s,
                       double *shares, struct error *error);

/* Writes to each folder of the array at the same time, and waits no longer than `deadline_s`. Returns a new
 * array of objects with "path", "metadata_ms", "write_ms", "fsync_ms" and, if something is wrong, "note". */
json_t *dir_probe(const json_t *paths, double deadline_s);

struct cpu_ticks {
    double busy[CPUS_MAX];
    double all[CPUS_MAX];
};
void cpu_ticks_read(struct cpu_ticks *ticks);
/* The part of the time between two readings in which the CPU had work; 0 if that is not known. */
double cpu_ticks_busy(const struct cpu_ticks *before, const struct cpu_ticks *after, int cpu);

struct contender {
    int64_t pid;
    char name[16];
};

/* Watches `cpus` for a moment. Returns true, and the busiest such process, if they mostly serve processes
 * that belong to no Slurm job. What /proc does not show is never blamed. */
bool contention_find_stray(const struct cpus *cpus, struct contender *stray);

/* Whether this machine runs a job, and this process is not part of one. */
bool contention_include_jobs(void);
