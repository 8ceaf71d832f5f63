/* One process, as /proc shows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/fields.h"

/* The most slurmstepd processes of one job that are followed on a node. */
enum { ROOTS_MAX = 64 };

/* With its start time, a pid names one process for the whole boot. */
struct process_id {
    int64_t pid;
    int64_t started;
};
extern const struct field process_id_fields[];

struct process {
    struct process_id id;
    int64_t parent;
    int64_t threads;
    char name[16];
    char state;
    double cpu_s; /* its own, and that of the children that it has waited for */
};

/* The start of a file in its folder of /proc, as file_read_start gives it. */
int process_read_entry(int64_t pid, const char *entry, char *text, size_t size);
int process_parse_stat(const char *text, struct process *process);
int process_read(int64_t pid, struct process *process);
bool process_lives(const struct process_id *id);

/* Bytes that it and the children it has waited for passed to read and to write; zero where unknown. */
void process_read_io(int64_t pid, int64_t *read_bytes, int64_t *written_bytes);
/* What its main thread itself has passed to write. */
int64_t process_own_written_bytes(int64_t pid);
/* Returns false if they cannot all be listed. */
bool process_visit_children(const struct process *process, void (*visit)(void *context, int64_t pid),
                            void *context);
/* A thread that waits for a disk or a file server, or 0. */
int64_t process_blocked_thread(int64_t pid);
/* Without that of its process's other threads; zero if it has gone. */
double process_thread_cpu_s(int64_t tid);
bool process_has_variable(int64_t pid, const char *name_and_value);
