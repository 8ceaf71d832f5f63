/* What kind of machine this is. */
#pragma once

#include <stddef.h>

#include "common/linux/links.h"

/* The host's name up to its first dot, which is Slurm's default for a node's. */
void node_host_name(char *name, size_t size);
void node_boot_id(char *id, size_t size);
/* A table of the kernel's, by its name in /proc, or NULL. */
FILE *node_open_table(const char *name);
/* "MemTotal:" or "MemAvailable:"; 0 if the kernel does not say. */
double node_memory_bytes(const char *label);
bool node_is_kernel_file(const char *path);

/* The CPU's model. */
void node_class_from_cpuinfo(const char *cpuinfo, char *name, size_t size);

struct node_description {
    /* Nodes are compared, and share baselines, with those that agree in model, topology, memory and
     * interconnect. */
    char class_name[192];
    char model[96];
    int64_t sockets;
    int64_t cores;
    int64_t threads;
    int64_t memory_gb;
    bool uneven;      /* it has cores of more than one kind */
    char flags[4096]; /* of /proc/cpuinfo, between spaces */
    struct links links;
};
extern const struct field node_description_fields[];

/* From the /proc and /sys below `root`, which is "" for this machine. */
void node_describe(const char *root, struct node_description *node);

/* Whether the flags of a description hold each of these features, which stand between commas. */
bool node_has_features(const char *flags, const char *features);
