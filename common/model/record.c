#include "common/model/record.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/file.h"
#include "common/base/text.h"

const char *const level_names[] = {"none", "warn", "act", NULL};
const char *const outcome_names[] = {"unknown", "running",    "finished", "nonconverging",
                                     "failed",  "unfinished", "stopped",  NULL};

static const char *const start_names[] = {"unknown", "afresh", "resumed", NULL};

const struct field event_fields[] = {
    FIELD(struct event, kind),
    FIELD_OF_ENUM(struct event, level, level_names),
    FIELD_OF_ENUM(struct event, action, action_names),
    FIELDS(struct event, seconds, time, reason, quote, response, advice, diagnosis, report),
    FIELDS(struct event, file, onset_s, onset_step),
    {0},
};

static const struct field trial_fields[] = {
    FIELDS(struct trial, cut_short, sweep, options, total_steps),
    {0},
};

const struct field diagnosis_fields[] = {
    FIELDS(struct diagnosis, cause, text, report, seconds, request, surveyed, node, deadlock),
    {0},
};

const struct field configuration_fields[] = {
    FIELDS(struct configuration, environment, build, node_class, program, size, task, nodes, cpus),
    {0},
};

const struct field position_fields[] = {
    FIELDS(struct position, app, phase, counter, step, total, pace_s),
    {0},
};

static const struct field verdict_summary_fields[] = {
    FIELD(struct verdict_summary, state),
    FIELD_OF_ENUM(struct verdict_summary, level, level_names),
    FIELDS(struct verdict_summary, baseline_runs, borrowed, given, expected_s, end_s, warn_s),
    FIELDS(struct verdict_summary, earliest_s, latest_s),
    FIELDS(struct verdict_summary, act_s, stall_s, progress_s, snoozed_until, refresh_s),
    {0},
};

static const struct field note_fields[] = {FIELD(struct note, text), {0}};

static const struct field record_fields[] = {
    FIELDS(struct record, id, cluster, job, job_id, step_id),
    FIELDS(struct record, restart, scrontab, job_name, user, node),
    FIELD_OF_OBJECT(struct record, booking, booking_fields),
    FIELD_OF_OBJECT(struct record, trial, trial_fields),
    FIELDS(struct record, workload, named),
    FIELD_OF_OBJECT(struct record, inputs, inputs_fields),
    FIELD_OF_OBJECT(struct record, configuration, configuration_fields),
    FIELDS(struct record, image, action, action_locked),
    FIELD_OF_ENUM(struct record, outcome, outcome_names),
    FIELD_OF_ENUM(struct record, start, start_names),
    FIELDS(struct record, first_step, to_be_continued, features),
    FIELD_OF_OBJECT(struct record, calibration, calibration_fields),
    FIELDS(struct record, illegal_instruction, exit_status, started, updated, total_s, compute_s),
    FIELDS(struct record, startup_s, load_s, suspended_s, longest_gap_s, longest_idle_s, output_bytes),
    FIELD_OF_OBJECT(struct record, gpus, gpu_use_fields),
    FIELD_OF_OBJECT(struct record, position, position_fields),
    FIELD_OF_OBJECT(struct record, curve, curve_fields),
    FIELD_OF_OBJECT(struct record, inner_curve, curve_fields),
    FIELD_OF_OBJECT(struct record, verdict, verdict_summary_fields, .key = "outlook"),
    FIELD_OF_OBJECT(struct record, diagnosis, diagnosis_fields),
    FIELD_OF_LIST(struct record, events, event_count, event_fields),
    FIELD_OF_LIST(struct record, notes, note_count, note_fields),
    FIELD_OF_LIST(struct record, kept, kept_count, note_fields),
    {0},
};

void position_init(struct position *position)
{
    *position = (struct position){.app = "generic", .step = NAN, .total = NAN, .pace_s = NAN};
}

void position_describe(const struct position *position, char *text, size_t size)
{
    text[0] = '\0';
    if (!position->counter[0] || !isfinite(position->step))
        return;
    text_format(text, size, "%s %.15g", position->counter, position->step);
    if (isfinite(position->total))
        text_append(text, size, "/%.15g", position->total);
}

void record_init(struct record *record)
{
    /* The lists are most of a record, and their pages cost no memory until they are used. */
    memset(record, 0, offsetof(struct record, events));
    record->step_id = NO_STEP;
    record->exit_status = -1;
    record->compute_s = record->longest_gap_s = record->longest_idle_s = NAN;
    record->startup_s = record->load_s = NAN;
    position_init(&record->position);
    calibration_init(&record->calibration);
    record->verdict = (struct verdict_summary){.state = "ok",
                                               .expected_s = NAN,
                                               .end_s = NAN,
                                               .earliest_s = NAN,
                                               .latest_s = NAN,
                                               .warn_s = NAN,
                                               .act_s = NAN,
                                               .stall_s = NAN,
                                               .progress_s = NAN,
                                               .snoozed_until = NAN};
}

json_t *record_encode(const struct record *record)
{
    AUTO_JSON json_t *object = json_pack("{s:i}", "version", RECORD_VERSION);
    AUTO_JSON json_t *members = fields_encode(record_fields, record);

    return json_object_update(object, members) < 0 ? NULL : json_incref(object);
}

json_t *record_encode_name(const struct record *record)
{
    return json_pack("{s:i, s:s, s:s, s:I, s:f, s:i}", "version", RECORD_VERSION, "id", record->id, "job",
                     record->job, "job_id", (json_int_t)record->job_id, "started", record->started, "total_s",
                     0);
}

int record_decode(struct record *record, const json_t *object, struct error *error)
{
    int r = file_check_version(object, RECORD_VERSION, error);

    record_init(record);
    if (r == 0)
        r = fields_decode(record_fields, object, record, error);
    if (r == 0 && (!record->id[0] || !(record->total_s >= 0) || !(record->started >= 0)))
        return fail(error, -EBADMSG, "it needs an id, and times that are not negative");
    return r;
}

double record_work_s(const struct record *record)
{
    return record->startup_s > 0 ? fmax(record->total_s - record->startup_s, 0) : record->total_s;
}

void record_add_event(struct record *record, const struct event *event)
{
    if (record->event_count == EVENTS_MAX) {
        struct event *dropped = &record->events[EVENTS_MAX / 2];

        memmove(dropped, dropped + 1, (--record->event_count - EVENTS_MAX / 2) * sizeof(*dropped));
    }
    record->events[record->event_count++] = *event;
}

bool record_add_note(struct record *record, const char *text)
{
    struct note note;

    TEXT_SET(note.text, text);
    for (size_t i = 0; i < record->note_count; i++)
        if (text_equal(record->notes[i].text, note.text))
            return false;
    if (record->note_count == NOTES_MAX)
        return false;
    record->notes[record->note_count++] = note;
    return true;
}

struct notice record_slow_node(const struct record *record)
{
    struct notice notice = {.kind = ""};

    if (calibration_is_slow(&record->calibration)) {
        TEXT_SET(notice.kind, "slow_node");
        calibration_describe(&record->calibration, record->node, notice.reason, sizeof(notice.reason));
    }
    return notice;
}

bool record_event_for(const struct record *record, const struct notice *notice, struct event *event)
{
    *event = (struct event){.level = LEVEL_WARN, .seconds = record->total_s};
    TEXT_SET(event->kind, notice->kind);
    TEXT_SET(event->reason, notice->reason);
    if (notice->advice[0])
        TEXT_FORMAT(event->advice, "%s.", notice->advice);
    for (size_t i = 0; i < record->event_count; i++)
        if (text_equal(record->events[i].kind, event->kind))
            return false;
    return event->kind[0];
}

const struct event *record_stopped_by(const struct record *record)
{
    for (size_t i = record->event_count; i-- > 0;)
        if (record->events[i].action > ACTION_FLAG)
            return &record->events[i];
    return NULL;
}

bool record_is_good(const struct record *record)
{
    return record->outcome == OUTCOME_FINISHED && !record_stopped_by(record);
}

bool record_is_rerun(const struct record *record)
{
    return record->restart > 0 && !record->scrontab;
}

bool record_is_partial(const struct record *record)
{
    return record->to_be_continued || record->start == START_RESUMED ||
           (record->start == START_UNKNOWN && record_is_rerun(record));
}

bool record_gives_pace(const struct record *record)
{
    return record_is_good(record) ||
           (record->outcome == OUTCOME_UNFINISHED && record->to_be_continued && !record_stopped_by(record));
}

void record_set_workload(struct record *record, const char *given, const char *rule, const char *fingerprint)
{
    char stem[48];

    record->named = given[0];
    TEXT_SET(stem, rule[0] ? rule : record->job_name);
    if (record->named)
        TEXT_SET(record->workload, given);
    else
        TEXT_FORMAT(record->workload, "%s~%.10s", stem, fingerprint);
}

void record_set_action(struct record *record, const struct settings *settings)
{
    const struct response *response = &settings->response;

    record->action_locked = settings->locked[SETTING_ACTION] && response->action != ACTION_FLAG;
    TEXT_SET(record->action, action_names[response->action]);
    if (response->action == ACTION_SIGNAL)
        TEXT_APPEND(record->action, ":%s", response->signal_name);
}

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void record_set_exit(struct record *record, int status)
{
    record->exit_status = shell_status(status);
    record->illegal_instruction |= record->exit_status == 128 + SIGILL;
    record->outcome = status == 0 ? OUTCOME_FINISHED : OUTCOME_FAILED;
}

static bool name_fits(const char *a, const char *b)
{
    return !a[0] || !b[0] || text_equal(a, b);
}

static bool count_fits(int64_t a, int64_t b)
{
    return !a || !b || a == b;
}

static bool start_fits(const char *stored, const char *current)
{
    const char *rest = text_after(stored, current);

    return !stored[0] || !current[0] || (rest && strchr(" ;", rest[0]));
}

bool configuration_fits(const struct configuration *stored, const struct configuration *current)
{
    return name_fits(stored->environment, current->environment) && name_fits(stored->build, current->build) &&
           name_fits(stored->node_class, current->node_class) &&
           name_fits(stored->program, current->program) && start_fits(stored->size, current->size) &&
           start_fits(stored->task, current->task) && count_fits(stored->nodes, current->nodes) &&
           count_fits(stored->cpus, current->cpus);
}

void configuration_describe(const struct configuration *configuration, char *text, size_t size)
{
    const char *names[] = {configuration->environment, configuration->build, configuration->program,
                           configuration->node_class,  configuration->size,  configuration->task};
    char list[CONFIGURATION_TEXT] = "";

    if (configuration->nodes)
        TEXT_APPEND(list, ", %lld node%s", (long long)configuration->nodes,
                    text_plural(configuration->nodes));
    if (configuration->cpus)
        TEXT_APPEND(list, ", %lld CPU%s", (long long)configuration->cpus, text_plural(configuration->cpus));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i][0])
            TEXT_APPEND(list, ", %s", names[i]);
    text_set(text, size, list[0] ? list + 2 : "any configuration");
}

void image_short_name(const char *image, char *name, size_t size)
{
    text_set(name, size, image[0] == '/' || strlen(image) >= size ? basename(image) : image);
}
