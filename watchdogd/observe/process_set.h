/* The processes of one job on this node. */
#pragma once

#include <sys/types.h>

#include "common/linux/process.h"

struct stranger {
    int64_t pid;
    ino_t inode; /* of its folder in /proc, which changes when the pid is used again */
};

/* Start from zeros. */
struct family {
    struct process *member;
    size_t count;
    struct stranger *strangers; /* known not to belong, so a later search need not read them */
    size_t stranger_count;
};

/* Returns a negative errno, and changes nothing, if the cgroup cannot be read. */
int family_from_cgroup(struct family *family, const char *folder);

/* The descendants of `roots`, without the roots. A member stays one when its parent ends. A process that was
 * orphaned before it was seen joins if its environment has `mark`, which may be NULL. */
int family_from_ancestry(struct family *family, const struct process_id *roots, size_t root_count,
                         const char *mark);

/* The same without the search for orphans, so that its cost does not grow with the node's other processes.
 * Returns a negative errno, and changes nothing, if the kernel does not list a root's children. */
int family_from_children(struct family *family, const struct process_id *roots, size_t root_count);

/* Adds a process, whose descendants the next search by ancestry then finds. */
void family_adopt(struct family *family, const struct process *process);

/* Call it when there is a new root, whose children may have been taken for strangers. */
void family_forget_strangers(struct family *family);

/* The member with this pid, or NULL. */
const struct process *family_find(const struct family *family, int64_t pid);
size_t family_count_named(const struct family *family, const char *name);
void family_free(struct family *family);
