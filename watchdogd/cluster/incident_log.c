#include "watchdogd/cluster/incident_log.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/store/node_records.h"
#include "watchdogd/cluster/expiring_dir.h"
#include "watchdogd/verdict/verdict.h"

enum { CASE_VERSION = 1, DAY_S = 86400, KEEP_S = 400 * DAY_S };
static const char incidents[] = "incidents";

const struct field run_case_fields[] = {
    FIELD(struct run_case, id),
    FIELD(struct run_case, job),
    FIELD(struct run_case, user),
    FIELD(struct run_case, node),
    FIELD(struct run_case, workload),
    FIELD(struct run_case, kind),
    FIELD_OF_ENUM(struct run_case, action, action_names),
    FIELD(struct run_case, time),
    FIELD(struct run_case, seconds),
    FIELD(struct run_case, opened),
    FIELD_OF_ENUM(struct run_case, outcome, outcome_names),
    FIELD(struct run_case, total_s),
    FIELD(struct run_case, left_s),
    FIELD(struct run_case, nodes),
    {0},
};

static bool is_verdict(const char *kind)
{
    return text_index(kind_names, kind) >= 0;
}

bool event_is_incident(const struct event *event)
{
    return event->level == LEVEL_ACT || is_verdict(event->kind);
}

/* A warning, a flag, a stop. */
static int gravity(enum action action)
{
    return action > ACTION_FLAG ? 2 : action == ACTION_FLAG;
}

bool run_case_of(const struct record *record, struct run_case *found)
{
    const struct event *gravest = NULL;
    double opened = 0;

    for (size_t i = 0; i < record->event_count; i++) {
        const struct event *event = &record->events[i];

        if (!event_is_incident(event))
            continue;
        if (!gravest)
            opened = event->time;
        if (!gravest || gravity(event->action) > gravity(gravest->action))
            gravest = event;
    }
    if (!gravest)
        return false;
    *found = (struct run_case){
        .action = gravest->action,
        .time = gravest->time,
        .seconds = gravest->seconds,
        .opened = opened,
        .outcome = record->outcome,
        .total_s = record->total_s,
        .left_s = NAN,
        .nodes = fmax((double)record->configuration.nodes, 1),
    };
    TEXT_SET(found->id, record->id);
    TEXT_SET(found->job, record->job);
    TEXT_SET(found->user, record->user);
    TEXT_SET(found->node, record->node);
    TEXT_SET(found->workload, record->workload);
    TEXT_SET(found->kind, gravest->kind);
    return true;
}

static double after_event_s(const struct run_case *one)
{
    return fmax(one->total_s - one->seconds, 0);
}

/* A job that was only moved to another node, or that a signal did not end, saves nothing. */
double run_case_saved_h(const struct run_case *one)
{
    if (one->action <= ACTION_FLAG || !is_verdict(one->kind) || one->outcome == OUTCOME_FINISHED ||
        (one->action == ACTION_SIGNAL && one->outcome == OUTCOME_RUNNING))
        return 0;
    return isnan(one->left_s) ? NAN : one->nodes * fmax(one->left_s - after_event_s(one), 0) / 3600;
}

double run_case_after_flag_h(const struct run_case *one)
{
    return one->action == ACTION_FLAG ? one->nodes * after_event_s(one) / 3600 : 0;
}

static int load(int day, const char *name, struct run_case *one, struct error *error)
{
    AUTO_JSON json_t *object = NULL;
    int r = file_load_json(day, name, CASE_VERSION, &object, error);

    *one = (struct run_case){.left_s = NAN};
    if (r == 0 && fields_decode(run_case_fields, object, one, error) < 0)
        return fail(error, -EBADMSG, "%s is damaged: %s", name, error->text);
    return r;
}

static int stage(const struct run_case *one)
{
    return one->outcome == OUTCOME_RUNNING ? gravity(one->action) : 3;
}

int casebook_file(const char *store, const struct run_case *one, struct error *error)
{
    AUTO_CLOSE int parent = site_make(store, incidents, 0700, error);
    AUTO_JSON json_t *object = fields_encode(run_case_fields, one);
    struct run_case filed;
    char name[32];

    TEXT_FORMAT(name, "%.0f", floor(one->opened / DAY_S));
    AUTO_CLOSE int day = parent < 0 ? parent : bin_open(parent, name, KEEP_S, error);

    if (day < 0)
        return day;
    TEXT_FORMAT(name, "%016" PRIx64 ".json", hash_text(HASH_START, one->id));
    if (load(day, name, &filed, error) == 0 && stage(&filed) > stage(one))
        return 0;
    if (json_object_set_new(object, "version", json_integer(CASE_VERSION)) < 0)
        return fail_memory(error);
    return file_save_json(day, name, object, false, error);
}

bool casebook_exists(const char *store, const char *service_user)
{
    AUTO_CLOSE int site = site_find(store, service_user, NULL);

    return site >= 0 && faccessat(site, incidents, F_OK, 0) == 0;
}

static void walk_day(int parent, const char *name, double since, const struct case_visitor *visitor)
{
    AUTO_NAMES struct names names = {0};
    struct run_case one;
    struct error fault;
    AUTO_CLOSE int day = folder_open(parent, name, false, &fault);

    if (day < 0)
        visitor->damaged(visitor->context, fault.text);
    else
        folder_list(day, ".", &names);
    for (int i = 0; i < names.count; i++) {
        if (load(day, names.entry[i]->d_name, &one, &fault) < 0)
            visitor->damaged(visitor->context, fault.text);
        else if (one.opened >= since)
            visitor->visit(visitor->context, &one);
    }
}

int casebook_walk(const char *store, const char *service_user, double since,
                  const struct case_visitor *visitor, struct error *error)
{
    AUTO_CLOSE int site = site_find(store, service_user, error);
    AUTO_CLOSE int parent = site < 0 ? site : folder_open(site, incidents, false, error);
    AUTO_NAMES struct names days = {0};
    int r = parent < 0 ? 0 : folder_list(parent, ".", &days);

    if (parent < 0)
        return parent;
    if (r < 0)
        return fail(error, r, "cannot list the site's incidents: %s", strerror(-r));
    for (int i = 0; i < days.count; i++)
        if (strtod(days.entry[i]->d_name, NULL) >= floor(since / DAY_S))
            walk_day(parent, days.entry[i]->d_name, since, visitor);
    return 0;
}
