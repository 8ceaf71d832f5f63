/* Finding a job's runs in the store. */
#include <string.h>

#include "cli/cli.h"
#include "common/base/identity.h"
#include "common/base/text.h"
#include "common/model/step.h"
#include "common/slurm/names.h"

enum { OWN_JOB_PAUSE_US = 250000, OWN_JOB_LOOKS = 3 * SHORT_JOB_S * 4 };

struct run_search {
    const struct run_query *query;
    int folder;
    struct error *error;
    bool found;
};

static bool is_job_name(const char *job)
{
    const char *number = text_after(job, "run-") ? text_after(job, "run-") : job;
    size_t digits = strspn(number, "0123456789");
    const char *part = number + digits + (number[digits] == '_' || number[digits] == '+');

    return digits > 0 && !part[strspn(part, "0123456789")] && (part[0] || !number[digits]);
}

/* Whether the command is a part of that job's script, and the job is watched. */
static bool is_own_job(const char *job)
{
    const char *array = getenv("SLURM_ARRAY_JOB_ID");
    const char *task = getenv("SLURM_ARRAY_TASK_ID");
    const char *own = getenv(BATCH_VARIABLE);
    char label[64] = "";

    if (array && task)
        TEXT_FORMAT(label, "%s_%s", array, task);
    return own && (text_equal(job, own) || text_equal(job, label));
}

static int on_record(void *context, const struct record *record)
{
    struct run_search *search = context;
    int r = search->query->visit(search->query->context, search->folder, record, search->error);

    search->found |= r >= 0;
    return r == -ENOMEM ? fail_memory(search->error) : r;
}

static int search_own(const struct invocation *invocation, struct run_search *search)
{
    AUTO_CLOSE int folder = search->folder = cli_open_store(invocation, false, search->error);

    if (folder < 0)
        return folder == -ENOENT ? 0 : folder;
    return store_walk(
        folder, search->query->area, search->query->job,
        &(struct record_visitor){on_record, search->query->quiet ? NULL : cli_warn_damaged, search},
        search->error);
}

/* A user's folder may hold links to anywhere, so root takes that user's uid, and no group, to read it. */
static int search_as(uid_t uid, const struct invocation *invocation, struct run_search *search)
{
    struct identity saved;
    int r = identity_borrow(uid, &saved);

    if (r < 0)
        return fail(search->error, r, "cannot take the uid of user %u", uid);
    r = search_own(invocation, search);
    return identity_give_back(&saved) < 0 ? fail(search->error, -EPERM, "cannot become root again") : r;
}

static int search_all(const struct invocation *invocation, struct run_search *search)
{
    AUTO_FREE uid_t *uids = NULL;
    int count = store_list_users(invocation->store, &uids, search->error);

    /* One user's damaged folder must not hide the others' jobs. */
    for (int i = 0; i < count; i++)
        if ((uids[i] == 0 ? search_own(invocation, search) : search_as(uids[i], invocation, search)) < 0)
            cli_warn("user %u: %s", uids[i], search->error->text);
    return count == -ENOENT ? 0 : count;
}

int cli_find_runs(const struct invocation *invocation, const struct run_query *query)
{
    struct error error;
    struct run_search search = {.query = query, .error = &error};

    if (query->job && !is_job_name(query->job))
        return cli_fail(EXIT_USAGE, "bad job '%s': expected an id such as 17, 17_3, 17+1 or run-4711",
                        query->job);
    bool needed = query->job && !query->may_be_absent;

    /* A script may snooze itself in its first line, before the node has written its status. */
    for (int looks = needed && is_own_job(query->job) ? OWN_JOB_LOOKS : 1; looks-- > 0;) {
        if ((geteuid() == 0 ? search_all : search_own)(invocation, &search) < 0)
            return cli_fail(EXIT_FAILURE, "%s", error.text);
        if (search.found || !looks)
            break;
        usleep(OWN_JOB_PAUSE_US);
    }
    if (needed && !search.found)
        return cli_fail(
            EXIT_FAILURE,
            "no %sjob %s%s is known to the store %s; a job appears there about %d s after its start",
            query->area == AREA_RUNNING ? "running " : "", query->job, geteuid() ? " of yours" : "",
            invocation->store, SHORT_JOB_S);
    return EXIT_SUCCESS;
}
