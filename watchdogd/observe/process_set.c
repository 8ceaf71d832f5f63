#include "watchdogd/observe/process_set.h"

#include <string.h>

#include "common/base/text.h"
#include "common/linux/cgroup.h"

/* Returns `items` with room for one more, or NULL. */
static void *with_room(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;

    return full ? reallocarray(items, count ? 2 * count : 1, size) : items;
}

static int add_member(struct family *family, const struct process *process)
{
    struct process *member = with_room(family->member, family->count, sizeof(*member));

    if (!member)
        return -ENOMEM;
    family->member = member;
    member[family->count++] = *process;
    return 0;
}

static int add_stranger(struct family *family, struct stranger stranger)
{
    struct stranger *strangers = with_room(family->strangers, family->stranger_count, sizeof(*strangers));

    if (!strangers)
        return -ENOMEM;
    family->strangers = strangers;
    strangers[family->stranger_count++] = stranger;
    return 0;
}

static void add_from_cgroup(void *family, int64_t pid)
{
    struct process process;

    if (process_read(pid, &process) == 0 && !text_equal(process.name, "slurmstepd"))
        add_member(family, &process);
}

static int replace(struct family *family, struct family *found, int result)
{
    family_free(result < 0 ? found : family);
    if (result >= 0)
        *family = *found;
    return result;
}

/* Both struct process and struct stranger start with the pid, and /proc lists them in its order. */
static int compare_pids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void sort_members(struct family *family)
{
    if (family->count)
        qsort(family->member, family->count, sizeof(*family->member), compare_pids);
}

int family_from_cgroup(struct family *family, const char *folder)
{
    struct family found = {0};
    int r = cgroup_visit(folder, add_from_cgroup, &found);

    sort_members(&found);
    return replace(family, &found, r);
}

static void *find_pid(const void *items, size_t count, size_t size, int64_t pid)
{
    return count ? (void *)bsearch(&pid, items, count, size, compare_pids) : NULL;
}

/* Reads each process that is not a known stranger into `all`, and lists every process as a stranger there. */
static int read_candidates(const struct family *known, struct family *all)
{
    AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    int r = 0;

    if (!proc)
        return errno_code();
    for (const struct dirent *entry = NULL; r == 0 && (entry = readdir(proc));) {
        struct stranger seen = {.inode = entry->d_ino};
        struct process process;

        if (text_to_int(entry->d_name, 1, INT32_MAX, &seen.pid) < 0)
            continue;
        const struct stranger *old =
            find_pid(known->strangers, known->stranger_count, sizeof(*old), seen.pid);

        r = add_stranger(all, seen);
        if (r == 0 && !(old && old->inode == seen.inode) && process_read(seen.pid, &process) == 0)
            r = add_member(all, &process);
    }
    return r;
}

static bool starts_a_line(const struct process *process, const struct family *known,
                          const struct process_id *roots, size_t root_count, const char *mark)
{
    const struct process *old = find_pid(known->member, known->count, sizeof(*old), process->id.pid);
    bool young = false;

    for (size_t i = 0; i < root_count; i++) {
        if (process->id.pid == roots[i].pid)
            return false;
        young |= process->id.started >= roots[i].started;
    }
    for (size_t i = 0; young && i < root_count; i++)
        if (process->parent == roots[i].pid)
            return true;
    return (old && old->id.started == process->id.started) ||
           (young && mark && process_has_variable(process->id.pid, mark));
}

/* A child's pid is usually above its parent's, so one pass nearly always does. */
static void mark_descendants(const struct family *all, bool *belongs)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < all->count; i++) {
            const struct process *parent =
                find_pid(all->member, all->count, sizeof(*parent), all->member[i].parent);

            if (!belongs[i] && parent && belongs[parent - all->member])
                belongs[i] = grew = true;
        }
    }
}

int family_from_ancestry(struct family *family, const struct process_id *roots, size_t root_count,
                         const char *mark)
{
    CLEANUP(family_free) struct family all = {0};
    struct family found = {0};
    int r = read_candidates(family, &all);
    AUTO_FREE bool *belongs = calloc(all.count + 1, sizeof(*belongs));

    if (r < 0 || !belongs)
        return r < 0 ? r : -ENOMEM;
    for (size_t i = 0; i < all.count; i++)
        belongs[i] = starts_a_line(&all.member[i], family, roots, root_count, mark);
    mark_descendants(&all, belongs);
    for (size_t i = 0; i < all.count && r == 0; i++)
        if (belongs[i])
            r = add_member(&found, &all.member[i]);
    for (size_t i = 0; i < all.stranger_count && r == 0; i++)
        if (!find_pid(found.member, found.count, sizeof(*found.member), all.strangers[i].pid))
            r = add_stranger(&found, all.strangers[i]);
    return replace(family, &found, r);
}

static void add_child(void *context, int64_t pid)
{
    struct family *family = context;
    struct process process;

    for (size_t i = 0; i < family->count; i++)
        if (family->member[i].id.pid == pid)
            return;
    if (process_read(pid, &process) == 0)
        add_member(family, &process);
}

int family_from_children(struct family *family, const struct process_id *roots, size_t root_count)
{
    struct family found = {0};
    struct process process;

    for (size_t i = 0; i < family->count; i++)
        if (process_read(family->member[i].id.pid, &process) == 0 &&
            process.id.started == family->member[i].id.started && add_member(&found, &process) < 0)
            return replace(family, &found, -ENOMEM);
    /* slurmstepd starts its tasks from its main thread. */
    for (size_t i = 0; i < root_count; i++)
        if (!process_visit_children(&(struct process){.id = roots[i]}, add_child, &found))
            return replace(family, &found, -EOPNOTSUPP);
    for (size_t i = 0; i < found.count; i++) {
        process = found.member[i];
        process_visit_children(&process, add_child, &found);
    }
    sort_members(&found);
    return replace(family, &found, 0);
}

void family_adopt(struct family *family, const struct process *process)
{
    if (find_pid(family->member, family->count, sizeof(*process), process->id.pid) ||
        add_member(family, process) < 0)
        return;
    sort_members(family);
    family_forget_strangers(family);
}

const struct process *family_find(const struct family *family, int64_t pid)
{
    return find_pid(family->member, family->count, sizeof(*family->member), pid);
}

size_t family_count_named(const struct family *family, const char *name)
{
    size_t count = 0;

    for (size_t i = 0; i < family->count; i++)
        count += text_equal(family->member[i].name, name);
    return count;
}

void family_forget_strangers(struct family *family)
{
    free(family->strangers);
    family->strangers = NULL;
    family->stranger_count = 0;
}

void family_free(struct family *family)
{
    family_forget_strangers(family);
    free(family->member);
    *family = (struct family){0};
}
