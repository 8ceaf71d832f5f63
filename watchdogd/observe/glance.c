#include "watchdogd/observe/glance.h"

/* Larger jobs are searched for logs in turns, which must not be drawn out. A node has room for few of them.
 */
enum { MEMBERS_MAX = 32 };

/* Such a job's programs may come and go unseen, since all that they say arrives in the same files. */
static bool writes_only_standard_streams(const struct files *files)
{
    bool grown = false;

    for (size_t i = 0; i < files->count; i++) {
        const struct followed *file = files->file[i];
        struct stat status;

        if (file->found)
            return false;
        grown = grown ||
                ((file->tail.held ? fstat(file->tail.held, &status) : stat(file->tail.path, &status)) == 0 &&
                 status.st_size > file->tail.offset);
    }
    return grown;
}

static bool goes_on(const struct process *member, double *cpu_s)
{
    struct process now;

    if (process_read(member->id.pid, &now) < 0 || now.id.started != member->id.started)
        return false;
    *cpu_s += now.cpu_s;
    return now.state == 'R' || now.state == 'S';
}

bool glance_suffices(struct glance *glance, const struct process_set *processes, const struct files *files)
{
    double cpu_s = 0;

    if (glance->since_survey + 1 >= LOOKS_PER_SURVEY || !processes->count || processes->count > MEMBERS_MAX)
        return false;
    /* Slurm suspends all of a job's processes, so one tells. */
    if (writes_only_standard_streams(files))
        return goes_on(&processes->member[0], &cpu_s);
    for (size_t i = 0; i < processes->count; i++)
        if (!goes_on(&processes->member[i], &cpu_s))
            return false;
    bool was_computing = glance->computing;

    glance->computing = cpu_s > glance->cpu_s;
    glance->cpu_s = cpu_s;
    return glance->computing == was_computing;
}

void glance_taken(struct glance *glance, struct files *files, int64_t grown)
{
    glance->since_survey++;
    glance->grown += grown;
    /* What was open at the survey still counts as open. */
    for (size_t i = 0; i < files->count; i++)
        files->file[i]->open_at += files->file[i]->open_at > 0;
}

int64_t glance_surveyed(struct glance *glance, const struct process_set *processes, int64_t grown)
{
    grown += glance->grown;
    *glance = (struct glance){.surveys = glance->surveys + 1, .computing = glance->computing};
    for (size_t i = 0; i < processes->count; i++)
        glance->cpu_s += processes->member[i].cpu_s;
    return grown;
}
