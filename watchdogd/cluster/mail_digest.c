#include "watchdogd/cluster/mail_digest.h"

#include <inttypes.h>
#include <math.h>

#include "common/base/counter_map.h"
#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "watchdogd/cluster/expiring_dir.h"

/* A group outlives the longest retry_for. A round must fit the largest JSON file that we read. */
enum { MAIL_DIGEST_VERSION = 1, KEEP_S = 4 * 86400, ROUND_MAX = 20000, JOBS_NAMED = 40, SLOWEST = 64 };
#define ALERT_PREFIX "alert-"

const struct field mail_digest_request_fields[] = {
    FIELDS(struct mail_digest_request, group, id, free_rounds, wait_s),
    {0},
};

static int load_alert(int group, const char *id, json_t **alert, struct error *error)
{
    char name[64];

    TEXT_FORMAT(name, ALERT_PREFIX "%.16s", id);
    return file_load_json(group, name, MAIL_DIGEST_VERSION, alert, error);
}

static int join(int group, const char *id, const json_t *event, double *joined, struct error *error)
{
    AUTO_JSON json_t *alert = NULL;
    char name[64];

    if (load_alert(group, id, &alert, NULL) == 0) {
        *joined = json_number_value(json_object_get(alert, "joined"));
        return 0;
    }
    *joined = clock_unix_s();
    alert = json_pack("{s:i, s:f, s:O}", "version", MAIL_DIGEST_VERSION, "joined", *joined, "event", event);
    TEXT_FORMAT(name, ALERT_PREFIX "%s", id);
    return file_save_json(group, name, alert, 0, error);
}

static void add_to_digest(json_t *groups, const json_t *event)
{
    char key[96];

    TEXT_FORMAT(key, "%s %s", json_text_at(event, "action"), json_text_at(event, "kind"));
    if (!json_object_get(groups, key))
        json_object_set_new(groups, key, json_pack("{s:O, s:{}}", "example", event, "jobs"));
    json_object_set_new(json_object_get(json_object_get(groups, key), "jobs"), json_text_at(event, "job"),
                        json_true());
}

/* The group, with the count and the first names of its jobs in place of their set. */
static json_t *name_jobs(const json_t *group)
{
    json_t *set = json_object_get(group, "jobs");
    AUTO_FREE const char **names = counter_map_ranking(set);
    json_t *first = json_array();

    for (size_t i = 0; names && names[i] && i < JOBS_NAMED; i++)
        json_array_append_new(first, json_string(names[i]));
    return json_pack("{s:O, s:o, s:I}", "example", json_object_get(group, "example"), "jobs", first, "count",
                     (json_int_t)json_object_size(set));
}

static int summarise(int group, json_t *ids, json_t *reply, struct error *error)
{
    AUTO_JSON json_t *groups = json_object();
    AUTO_JSON json_t *jobs = json_object();
    AUTO_JSON json_t *list = json_array();

    if (json_object_size(ids) == 1)
        return json_object_set_new(reply, "alone", json_true());
    for (void *at = json_object_iter(ids); at; at = json_object_iter_next(ids, at)) {
        AUTO_JSON json_t *alert = NULL;
        int r = load_alert(group, json_object_iter_key(at), &alert, error);
        const json_t *event = json_object_get(alert, "event");

        /* One damaged file must not hold the others back for ever. */
        if (r < 0 && r != -EBADMSG && r != -ENOENT && r != -EPROTONOSUPPORT)
            return r;
        if (event) {
            add_to_digest(groups, event);
            json_object_set_new(jobs, json_text_at(event, "job"), json_true());
        }
    }
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        json_array_append_new(list, name_jobs(json_object_iter_value(at)));
    return json_object_set_new(reply, "digest",
                               json_pack("{s:I, s:I, s:O}", "count", (json_int_t)json_object_size(ids),
                                         "jobs", (json_int_t)json_object_size(jobs), "groups", list));
}

struct rounds {
    int64_t count;
    double last;      /* Unix time */
    json_t *reported; /* the set of their alerts */
};

/* Reads on from rounds->count. Returns 1, with the reply made, if one of them has this alert. */
static int read_rounds(int group, const char *id, struct rounds *rounds, json_t *reply, struct error *error)
{
    for (;; rounds->count++) {
        AUTO_JSON json_t *round = NULL;
        char name[32];

        TEXT_FORMAT(name, "round-%" PRId64, rounds->count);
        int r = file_load_json(group, name, MAIL_DIGEST_VERSION, &round, error);
        json_t *ids = json_object_get(round, "alerts");

        if (r < 0)
            return r == -ENOENT ? 0 : r;
        if (json_object_get(ids, id)) {
            r = text_equal(json_text_at(round, "sender"), id) ? summarise(group, ids, reply, error) : 0;
            return r < 0 ? r : 1;
        }
        rounds->last = json_number_value(json_object_get(round, "time"));
        json_object_update(rounds->reported, ids);
    }
}

/* A time far in the future comes from a wrong clock, and is not waited for. */
static double left_of(double since, double wait_s)
{
    double left_s = since + wait_s - clock_unix_s();

    return left_s > 2 * wait_s ? 0 : left_s;
}

static double time_to_wait(const struct mail_digest_request *request, const struct rounds *rounds,
                           double joined)
{
    int64_t paid = rounds->count - request->free_rounds;

    if (paid < 0)
        return 0;
    return fmax(left_of(joined, request->wait_s),
                left_of(rounds->last, request->wait_s * fmin(pow(4, (double)paid), SLOWEST)));
}

/* Unlike a rename, a link does not replace, so only one node can make a round. */
static int claim_round(int group, const char *id, const struct rounds *rounds, struct error *error)
{
    AUTO_NAMES struct names names = {0};
    json_t *ids = json_pack("{s:b}", id, true);
    AUTO_JSON json_t *round = json_pack("{s:i, s:s, s:f, s:o}", "version", MAIL_DIGEST_VERSION, "sender", id,
                                        "time", clock_unix_s(), "alerts", ids);
    char draft[32];
    char name[32];

    if (!round)
        return fail_memory(error);
    dir_list(group, ".", &names);
    for (int i = 0; i < names.count && json_object_size(ids) < ROUND_MAX; i++) {
        const char *other = text_after(names.entry[i]->d_name, ALERT_PREFIX);

        if (other && !json_object_get(rounds->reported, other))
            json_object_set_new(ids, other, json_true());
    }
    TEXT_FORMAT(draft, ".round-%016" PRIx64, random_bits());
    TEXT_FORMAT(name, "round-%" PRId64, rounds->count);
    int r = file_save_json(group, draft, round, 0, error);

    if (r == 0 && linkat(group, draft, group, name, 0) < 0 && errno != EEXIST)
        r = fail_errno(error, "cannot write %s", name);
    unlinkat(group, draft, 0);
    return r;
}

int mail_digest_gather(int parent, const struct mail_digest_request *request, const json_t *event,
                       json_t *reply, struct error *error)
{
    AUTO_CLOSE int group = expiring_dir_open(parent, request->group, KEEP_S, error);
    AUTO_JSON json_t *reported = json_object();
    struct rounds rounds = {.reported = reported};
    double joined = 0;
    int r = group < 0 ? group : join(group, request->id, event, &joined, error);

    for (int64_t claimed = -1; r == 0 && (r = read_rounds(group, request->id, &rounds, reply, error)) == 0;) {
        double wait_s = time_to_wait(request, &rounds, joined);

        if (wait_s > 0)
            return json_object_set_new(reply, "wait_s", json_real(wait_s));
        /* A network file system can hide another node's new file for a while. */
        if (claimed == rounds.count)
            return fail(error, -EAGAIN, "another node's digest cannot be read yet");
        claimed = rounds.count;
        r = claim_round(group, request->id, &rounds, error);
    }
    return r < 0 ? r : 0;
}
