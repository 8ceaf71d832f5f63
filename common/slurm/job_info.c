#include "common/slurm/job_info.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/slurm/admin_comment.h"

const char *const sharing_names[] = {"", "shared", "exclusive", NULL};

static const struct field memory_request_fields[] = {FIELDS(struct memory_request, per_node, per_cpu), {0}};

const struct field booking_fields[] = {
    FIELDS(struct booking, partition, constraint),
    FIELD_OF_ENUM(struct booking, sharing, sharing_names),
    FIELDS(struct booking, tasks, cpus_per_task, cpu_quota),
    FIELD_OF_OBJECT(struct booking, memory, memory_request_fields),
    {0},
};

const struct field job_info_fields[] = {
    FIELDS(struct slurm_job_info, label, target, state, cluster, partition, qos, account),
    FIELD_OF_BYTES(struct slurm_job_info, comment),
    FIELDS(struct slurm_job_info, restart, requeue_allowed, batch, heterogeneous, on_sibling, nodes),
    FIELDS(struct slurm_job_info, cpus, used_s, left_s, uid, submitted),
    FIELD_OF_OBJECT(struct slurm_job_info, booking, booking_fields),
    {0},
};

bool is_memory_size(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return digits && digits < 9 && strlen(text) <= digits + 1 && strchr("KMGTkmgt", text[digits]);
}

enum column {
    JOB_ID,
    ARRAY_ID,
    ARRAY_TASK,
    HET_ID,
    HET_OFFSET,
    STATE,
    RESTARTS,
    REQUEUE,
    BATCH,
    NODES,
    CPUS,
    USED,
    CLUSTER,
    PARTITION,
    QOS,
    ACCOUNT,
    COMMENT,
    LEFT,
    USER_ID,
    SUBMITTED,
    CONSTRAINT,
    SHARING,
    TASKS,
    TASK_CPUS,
    REASON,
    ORIGIN,
    COLUMN_COUNT
};

static const char *const columns[COLUMN_COUNT] = {
    "JobID",         "ArrayJobID", "ArrayTaskID",   "HetJobID", "HetJobOffset", "State",      "RestartCnt",
    "Requeue",       "BatchFlag",  "NumNodes",      "NumCPUs",  "TimeUsed",     "Cluster",    "Partition",
    "QOS",           "Account",    "admin_comment", "TimeLeft", "UserID",       "SubmitTime", "Feature",
    "OverSubscribe", "NumTasks",   "cpus-per-task", "Reason",   "Origin"};

/* From 26.05 on, OverSubscribe=NO is said of jobs that share their nodes too, and another field tells. Its
 * NO means the opposite, so its value gets a suffix. */
static const bool has_exclusive_field = BUILT_FOR_SLURM >= 2605;
#define EXCLUSIVE_SUFFIX "=Exclusive"

/* Without accounting, a job's account is any text its user likes, line ends included. So that it cannot forge
 * a row, the separator is a secret, and travels in the environment where `ps` does not show it. */
void job_info_format(char separator[SEPARATOR_SIZE], char format[FORMAT_SIZE])
{
    if (!separator[0])
        text_format(separator, SEPARATOR_SIZE, "|%016" PRIx64 "|", random_bits());
    text_set(format, FORMAT_SIZE, "SQUEUE_FORMAT2=");
    for (int i = 0; i < COLUMN_COUNT; i++)
        if (i == SHARING && has_exclusive_field)
            text_append(format, FORMAT_SIZE, ",Exclusive:" EXCLUSIVE_SUFFIX "%s", separator);
        else
            text_append(format, FORMAT_SIZE, "%s%s:%s", i ? "," : "", columns[i], separator);
}

static bool split_row(char **rest, const char *separator, const char **cell)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        char *end = strstr(*rest, separator);

        if (!end)
            return false;
        *end = '\0';
        cell[i] = text_trim(*rest);
        if (text_equal(cell[i], "(null)") || text_equal(cell[i], "N/A"))
            cell[i] = "";
        *rest = end + strlen(separator);
    }
    return true;
}

/* -1 if it is no number. */
static int64_t number(const char *cell)
{
    int64_t value = -1;

    text_to_int(cell, 0, INT64_MAX, &value);
    return value;
}

/* Some releases write 2048 CPUs as 2K. */
static int64_t count(const char *cell)
{
    char *unit = NULL;
    double value = strtod(cell, &unit);

    return (int64_t)fmin(value * (*unit == 'K' ? 1024 : *unit == 'M' ? 1024 * 1024 : 1), 1e12);
}

static void take_row(const char *const *cell, struct slurm_job_info *info)
{
    /* One task of an array has the array's own number, which in a command would mean all of its tasks. */
    if (number(cell[ARRAY_TASK]) >= 0)
        TEXT_FORMAT(info->target, "%s_%s", cell[ARRAY_ID], cell[ARRAY_TASK]);
    else
        TEXT_SET(info->target, number(cell[HET_ID]) > 0 ? cell[HET_ID] : cell[JOB_ID]);
    TEXT_SET(info->label, info->target);
    if (number(cell[HET_OFFSET]) > 0)
        TEXT_APPEND(info->label, "+%s", cell[HET_OFFSET]);
    TEXT_SET(info->state, cell[STATE]);
    TEXT_SET(info->cluster, cell[CLUSTER]);
    TEXT_SET(info->partition, cell[PARTITION]);
    TEXT_SET(info->qos, cell[QOS]);
    TEXT_SET(info->account, cell[ACCOUNT]);
    TEXT_FORMAT(info->comment, "%s", comment_find(cell[COMMENT]));
    TEXT_SET(info->submitted, cell[SUBMITTED]);
    info->held_by_hand = text_after(cell[REASON], "JobHeld");
    info->on_sibling =
        cell[ORIGIN][0] && !text_equal(cell[ORIGIN], "NA") && !text_equal(cell[ORIGIN], cell[CLUSTER]);
    info->uid = number(cell[USER_ID]);
    info->restart = number(cell[RESTARTS]);
    info->requeue_allowed = number(cell[REQUEUE]) > 0;
    info->heterogeneous = number(cell[HET_ID]) > 0;
    info->batch = number(cell[BATCH]) > 0;
    TEXT_SET(info->booking.partition, cell[PARTITION]);
    TEXT_SET(info->booking.constraint, cell[CONSTRAINT]);
    info->booking.sharing =
        text_equal(cell[SHARING], "NO") || text_equal(cell[SHARING], "NODE" EXCLUSIVE_SUFFIX)
            ? SHARING_EXCLUSIVE
            : SHARING_SHARED;
    info->booking.tasks = count(cell[TASKS]);
    info->booking.cpus_per_task = count(cell[TASK_CPUS]);
    if (duration_parse(cell[USED], &info->used_s) < 0)
        info->used_s = NAN;
    if (duration_parse(cell[LEFT], &info->left_s) < 0)
        info->left_s = NAN;
}

int job_info_parse(char *output, int64_t job_id, const char *separator, struct slurm_job_info *info,
                   const char **comment, struct error *error)
{
    struct slurm_job_info found = {.restart = -1};
    const char *cell[COLUMN_COUNT];

    if (!text_trim(output)[0])
        return fail(error, -ENOENT, "the controller does not know the job");
    for (char *rest = output; split_row(&rest, separator, cell);) {
        if (number(cell[JOB_ID]) == job_id)
            take_row(cell, &found);
        if (number(cell[JOB_ID]) == job_id && comment)
            *comment = cell[COMMENT];
        if (number(cell[JOB_ID]) == job_id || number(cell[HET_ID]) == job_id) {
            found.nodes += count(cell[NODES]);
            found.cpus += count(cell[CPUS]);
        }
    }
    if (found.restart < 0)
        return fail(error, -EBADMSG, "squeue's answer has no row for the job that we can read");
    *info = found;
    return 0;
}

bool job_info_is_same_job(const struct slurm_job_info *earlier, const struct slurm_job_info *later)
{
    return later->uid == earlier->uid &&
           (later->restart > earlier->restart ||
            (later->restart == earlier->restart && text_equal(later->submitted, earlier->submitted)));
}
