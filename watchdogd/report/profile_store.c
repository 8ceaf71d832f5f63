#include "watchdogd/report/profile_store.h"

#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/process.h"
#include "watchdogd/observe/timeline.h"

enum { NAME_SIZE = 256, FILE_MAX = 32 << 20, FILES_KEPT = 10000, BYTES_KEPT = 256 << 20, TIDY_ONE_IN = 64 };
static const char area[] = "evidence";
/* Slurm uses a job's id again in time, so a file must also be of the run's time, by another node's clock. */
static const double clock_slack_s = 120;

void record_run_key(const struct record *record, char key[RUN_KEY_SIZE])
{
    if (record->job_id)
        sampling_run_key(record->job_id, record->restart, record->step_id, key);
    else
        text_set(key, RUN_KEY_SIZE, record->job);
}

/* TIME.KEY.WHAT.REST: a listing is in order of age, and finds a run's files without reading any. */
static void name_for(double time, const char *key, const char *what, const char *rest, char name[NAME_SIZE])
{
    AUTO_FREE char *safe_key = text_escape(key, "-");
    AUTO_FREE char *safe_rest = text_escape(rest, "-_.");

    text_format(name, NAME_SIZE, "%.0f.%s.%s.%s", fmin(fmax(time, 0) * 1000, 1e15), safe_key ? safe_key : "",
                what, safe_rest ? safe_rest : "");
}

static void name_for_run(const struct record *record, const char *what, const char *rest,
                         char name[NAME_SIZE])
{
    char key[RUN_KEY_SIZE];

    record_run_key(record, key);
    name_for(record->started, key, what, rest, name);
}

static void tidy(int dir)
{
    AUTO_NAMES struct names names = {0};
    int64_t bytes = 0;

    dir_list(dir, ".", &names);
    for (int i = names.count - 1; i >= 0; i--) {
        struct stat status;

        if (bytes <= BYTES_KEPT && fstatat(dir, names.entry[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += status.st_size;
        if (bytes > BYTES_KEPT || names.count - i > FILES_KEPT)
            unlinkat(dir, names.entry[i]->d_name, 0);
    }
}

static int put(int folder, const char *name, const json_t *object, struct error *error)
{
    AUTO_CLOSE int dir = dir_open(folder, area, true, error);

    if (dir < 0)
        return dir;
    /* Listing thousands of files each time would load a shared file system. */
    if (random_bits() % TIDY_ONE_IN == 0)
        tidy(dir);
    return file_save_json_within(dir, name, object, FILE_MAX, 0, error);
}

int profile_store_put_stacks(int folder, const char *key, const struct stacks *stacks, struct error *error)
{
    AUTO_JSON json_t *object = stacks_encode(stacks);
    char rest[128];
    char name[NAME_SIZE];

    TEXT_FORMAT(rest, "%s.json", json_text_at(stacks->labels, "node"));
    name_for(stacks->head.time, key, occasion_names[stacks->head.occasion], rest, name);
    return put(folder, name, object, error);
}

static int load_stacks(int dir, const char *name, struct stacks *stacks, struct error *error)
{
    AUTO_JSON json_t *object = NULL;
    int r = file_load_json_within(dir, name, STACKS_VERSION, FILE_MAX, &object, error);

    if (r == 0 && (r = stacks_decode(stacks, object, error)) < 0)
        return fail(error, r, "cannot use the profile %s: %s", name, error->text);
    return r;
}

/* Returns the occasion of a profile's file that is of this run, and gives its time in milliseconds. */
static int occasion_in(const char *name, const struct record *record, double *time_ms)
{
    char key[RUN_KEY_SIZE];
    char copy[NAME_SIZE];
    char *rest = copy;

    record_run_key(record, key);
    TEXT_SET(copy, name);
    *time_ms = strtod(strsep(&rest, "."), NULL);
    if (!rest || !text_equal(strsep(&rest, "."), key) || !rest ||
        *time_ms / 1000 < record->started - clock_slack_s ||
        (record->outcome != OUTCOME_RUNNING && *time_ms / 1000 > record->updated + clock_slack_s))
        return -ENOENT;
    return text_index(occasion_names, strsep(&rest, "."));
}

int profile_store_select(int folder, const struct record *record, int occasion, double time, size_t enough,
                         void (*damaged)(void *context, const char *message), struct selection *selection)
{
    AUTO_CLOSE int dir = dir_open(folder, area, false, NULL);
    AUTO_NAMES struct names names = {0};
    double chosen_ms = time * 1000;
    double time_ms = 0;
    bool whole = false;
    size_t stacks = 0;
    int r = 0;

    if (dir < 0 || dir_list(dir, ".", &names) < 0)
        return 0;
    for (int i = 0; i < names.count && time <= 0; i++) {
        int found = occasion_in(names.entry[i]->d_name, record, &time_ms);

        if (found >= 0 && (occasion == ANY_OCCASION || occasion == found)) {
            whole |= found == OCCASION_ALWAYS;
            chosen_ms = time_ms;
        }
    }
    /* Each node begins its part of the whole run by itself, and again after a pause. */
    for (int i = 0; i < names.count && r == 0 && stacks < enough; i++) {
        CLEANUP(stacks_free) struct stacks part = {0};
        int found = occasion_in(names.entry[i]->d_name, record, &time_ms);
        struct error error;

        if (found < 0 || whole != (found == OCCASION_ALWAYS) || (!whole && fabs(time_ms - chosen_ms) >= 1))
            continue;
        if (load_stacks(dir, names.entry[i]->d_name, &part, &error) == 0) {
            stacks += part.count;
            r = selection_add(selection, &part);
        } else if (damaged) {
            damaged(NULL, error.text);
        }
    }
    return r;
}

void profile_store_put_timeline(int folder, const struct record *record, const json_t *timeline)
{
    char name[NAME_SIZE];

    name_for_run(record, "history", "json", name);
    if (timeline)
        put(folder, name, timeline, NULL);
}

json_t *profile_store_get_timeline(int folder, const struct record *record)
{
    AUTO_CLOSE int dir = dir_open(folder, area, false, NULL);
    json_t *timeline = NULL;
    char name[NAME_SIZE];

    name_for_run(record, "history", "json", name);
    return dir >= 0 && file_load_json(dir, name, TIMELINE_VERSION, &timeline, NULL) == 0 ? timeline : NULL;
}

bool profile_store_page_path(int folder, const struct record *record, char path[PAGE_PATH_SIZE])
{
    AUTO_CLOSE int dir = dir_open(folder, area, true, NULL);
    char name[NAME_SIZE];

    PROCESS_PATH(name, PROCESS_SELF, "fd/%d", dir);
    AUTO_FREE char *place = dir < 0 ? NULL : realpath(name, NULL);

    name_for_run(record, "report", "html", name);
    return place && text_format(path, PAGE_PATH_SIZE, "%s/%s", place, name);
}
