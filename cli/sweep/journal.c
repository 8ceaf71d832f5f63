#include "cli/sweep/journal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { JOURNAL_VERSION = 1 };
static const char journal_file[] = "sweep.json";

static const char *const trial_result_names[] = {
    "waiting",    "submitting", "queued",    "running", "ended", "finished", "cut_short",
    "cannot_run", "failed",     "timed_out", "refused", "lost",  "skipped",  NULL};

static const struct field entry_fields[] = {
    FIELD(struct trial_entry, variant),
    FIELD_OF_ENUM(struct trial_entry, result, trial_result_names, .key = "fate"),
    FIELDS(struct trial_entry, remark, attempts, job_id, slurm_state, limit_s, used_s, spent_node_s, total_s),
    {0},
};

static const struct field journal_fields[] = {
    FIELDS(struct journal, id, workload, size),
    FIELD_OF_LIST(struct journal, trials, count, entry_fields),
    {0},
};

struct short_text trial_result_words(enum trial_result result)
{
    struct short_text words;

    TEXT_SET(words.text, trial_result_names[result]);
    if (strchr(words.text, '_'))
        *strchr(words.text, '_') = ' ';
    return words;
}

static void extend(struct journal *journal, const struct plan *plan)
{
    for (; journal->count < plan->trials; journal->count++) {
        struct trial_entry *entry = &journal->trials[journal->count];

        *entry = (struct trial_entry){.total_s = NAN};
        plan_describe(plan, journal->count, entry->variant, sizeof(entry->variant));
        TEXT_SET(entry->variant, entry->variant);
    }
}

void journal_restart(struct journal *journal, const struct plan *plan)
{
    TEXT_FORMAT(journal->id, "%016" PRIx64, random_bits());
    TEXT_SET(journal->workload, plan->workload);
    journal->size[0] = '\0';
    journal->count = 0;
    extend(journal, plan);
}

/* A file system without locks is no reason not to sweep. */
static int take_lock(struct journal *journal, const struct plan *plan, struct error *error)
{
    journal->lock = openat(journal->folder, ".lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (journal->lock < 0)
        return fail_errno(error, "cannot write in %s", plan->folder);
    if (flock(journal->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail(error, -EBUSY, "this sweep is running already, in another process");
    return 0;
}

int journal_open(struct journal *journal, const struct plan *plan, bool create, struct error *error)
{
    journal->lock = -1;
    journal_restart(journal, plan);
    int r = journal->folder = dir_open(AT_FDCWD, plan->folder, create, error);

    if (r < 0)
        return r == -ENOENT && !create ? 0 : r;
    if (create && (r = take_lock(journal, plan, error)) < 0)
        return r;
    r = file_load_fields(journal->folder, journal_file, JOURNAL_VERSION, journal_fields, journal, error);
    if (r < 0 && r != -ENOENT)
        return fail(error, r, "cannot resume from %s: %s; remove that folder to start anew", plan->folder,
                    error->text);
    extend(journal, plan);
    return 0;
}

json_t *journal_encode(const struct journal *journal)
{
    return fields_encode_version(journal_fields, journal, JOURNAL_VERSION);
}

int journal_save(const struct journal *journal, struct error *error)
{
    AUTO_JSON json_t *object = journal_encode(journal);

    return file_save_json(journal->folder, journal_file, object, FILE_DURABLE, error);
}

void journal_close(struct journal *journal)
{
    close_fd(&journal->lock);
    close_fd(&journal->folder);
}

bool entry_is_in_slurm(const struct trial_entry *entry)
{
    return entry->result >= TRIAL_SUBMITTING && entry->result <= TRIAL_RUNNING;
}

double journal_spent_node_s(const struct journal *journal)
{
    double spent = 0;

    for (size_t i = 0; i < journal->count; i++)
        spent += fmax(journal->trials[i].spent_node_s, 0);
    return spent;
}

size_t journal_count(const struct journal *journal, enum trial_result first, enum trial_result last)
{
    size_t count = 0;

    for (size_t i = 0; i < journal->count; i++)
        count += journal->trials[i].result >= first && journal->trials[i].result <= last;
    return count;
}
