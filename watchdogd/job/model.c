#include "watchdogd/job/model.h"

#include <math.h>

const char *const saved_phases[] = {
    [PHASE_IDENTIFYING] = "asking",
    [PHASE_WATCHING] = "watching",
    [PHASE_SAMPLING... PHASE_CHECKING_LIMIT] = "confirming",
    [PHASE_AWAITING_CHECKPOINT... PHASE_CHECKING_CHECKPOINT] = "checkpointing",
    [PHASE_VERIFYING... PHASE_ACTING] = "acting",
    [PHASE_DRAINING] = "draining",
    [PHASE_CHECKING_RERUN... PHASE_SAVING_OUTPUT] = "keeping",
    [PHASE_CONCLUDING... PHASE_STORING_PROFILE] = "watching",
    [PHASE_FILING] = "filing",
    [PHASE_CHECKING_HOLD... PHASE_DONE] = "releasing",
    [PHASE_COUNT] = NULL,
};
static const char *const cause_names[] = {"finding", "node", "trial", "time_limit", NULL};

static const struct field model_fields[] = {
    FIELD_OF_ENUM(struct job_model, phase, saved_phases),
    FIELD_OF_OBJECT(struct job_model, start, step_start_fields),
    FIELD(struct job_model, claimed),
    FIELD_OF_OBJECT(struct job_model, claim, claim_fields),
    FIELD_OF_OBJECT(struct job_model, info, job_info_fields, .key = "facts"),
    FIELD_OF_OBJECT(struct job_model, baseline, baseline_fields),
    FIELD_OF_LIST(struct job_model, roots, root_count, process_id_fields),
    FIELDS(struct job_model, roots_lost, steps, ended, step_failed, paused, clock_s, began_s, snooze_end_s),
    FIELDS(struct job_model, time_limit_s, limit_at_s, checkpoint_s),
    FIELD(struct job_model, restarts, .key = "requeues"),
    FIELD_OF_ENUM(struct job_model, cause, cause_names),
    FIELD_OF_ENUM(struct job_model, kind, kind_names),
    FIELD_OF_OBJECT(struct job_model, intent, event_fields),
    FIELDS(struct job_model, signal, announced, tries, held_by_other, stopped, release, unfiled),
    {0},
};

void job_model_init(struct job_model *job, enum place place, const struct settings *settings, double now_s,
                    double unix_s)
{
    job->place = place;
    job->phase = place == OUTSIDE_SLURM ? PHASE_WATCHING : PHASE_IDENTIFYING;
    job->claimed = place == OUTSIDE_SLURM;
    job->waits = WAITS_FOR_NOTHING;
    job->settings = *settings;
    job->clock_s = job->began_s = now_s;
    job->asked_s = NAN;
    observation_init(&job->observation);
    job->suspicion.own = job->observation.activity;
    baseline_init(&job->baseline);
    record_init(&job->record);
    job->record.outcome = OUTCOME_RUNNING;
    /* Its files are named by the millisecond, which must be the same after the time has been through JSON. */
    job->record.started = job->record.updated = round(unix_s * 1000) / 1000;
}

json_t *job_model_encode(const struct job_model *job)
{
    AUTO_JSON json_t *object = fields_encode(model_fields, job);

    return json_object_set_new(object, "record", record_encode(&job->record)) < 0 ||
                   json_object_set_new(object, "incidents", finding_states_encode(&job->findings)) < 0
               ? NULL
               : json_incref(object);
}

int job_model_decode(struct job_model *job, const json_t *object, struct error *error)
{
    job->steps = -1;
    if (fields_decode(model_fields, object, job, error) < 0 ||
        record_decode(&job->record, json_object_get(object, "record"), error) < 0)
        return -EBADMSG;
    job->stopped |= job->phase >= PHASE_DRAINING && job_intends_requeue(job);
    job->excludes = json_is_string(json_object_get(object, "exclusions"));
    return finding_states_decode(&job->findings, json_object_get(object, "incidents"), error);
}

struct verdict_input job_verdict_input(const struct job_model *job)
{
    return (struct verdict_input){&job->observation, &job->baseline, &job->settings, job->record.total_s,
                                  job->untimed};
}

double job_deadline_s(const struct job_model *job)
{
    return fmax(5, 3 * job->settings.poll_s);
}

double job_quiet_from_s(const struct job_model *job)
{
    const struct observation *seen = &job->observation;

    return fmax(seen->progress.last_s, fmax(seen->activity.side_write_s, seen->activity.gpu_s));
}

double job_suspect_after_s(const struct job_model *job)
{
    double stall_s = job->record.verdict.stall_s;

    /* Before the first verdict. */
    if (isnan(stall_s) && job->settings.stall_s > 0)
        stall_s = job->settings.stall_s;
    return fmax(fmin(settings_deadlock_limit_s(&job->settings), stall_s) / 2, 2 * job->settings.poll_s);
}

/* A calm job's polls must not delay its first survey by much. */
static bool survey_is_near(const struct job_model *job)
{
    double after_s = job_suspect_after_s(job);
    double silence_s = job->suspicion.observed_s - job_quiet_from_s(job);
    double poll_s = job->settings.poll_s;

    return job->can_survey && (job->suspicion.reach != REACH_NONE ||
                               (silence_s > poll_s / 2 && silence_s < after_s - poll_s / 2));
}

bool job_is_short(const struct job_model *job)
{
    return job->may_be_short && job->outlined;
}

bool job_is_calm(const struct job_model *job)
{
    const struct observation *seen = &job->observation;
    const struct verdict_summary *verdict = &job->record.verdict;
    double poll_s = job->settings.poll_s;
    double soon_s = job->record.total_s + (POLLS_PER_SYNC + 2) * poll_s;
    double progress_s = seen->progress.last_s + seen->startup.excused_s;
    /* A stall limit is learned from the pauses between the first polls that show progress. */
    bool learning =
        seen->progress.last_s < POLLS_PER_SYNC * poll_s && job->record.total_s < progress_s + 2 * poll_s;
    bool near = soon_s >= verdict->warn_s || soon_s >= progress_s + verdict->stall_s ||
                soon_s >= fmax(seen->activity.busy_s, progress_s) + job->settings.min_limit_s;

    return job->phase == PHASE_WATCHING && job->claimed && job->has_follower && !job->missing &&
           !job->paused && !job->stopped && !job->settings.stop_after.steps && !seen->startup.seen &&
           !seen->unanswered && verdict->level == LEVEL_NONE && !learning && !near && !survey_is_near(job);
}

double job_tick_s(const struct job_model *job, double now_s)
{
    double poll_s = observation_poll_s(&job->observation, job->settings.poll_s);
    double after_s = observer_interval_s(poll_s, (job->may_be_short ? 2 : 1) * fabs(now_s - job->began_s));
    double beat_s = job_is_calm(job) ? POLLS_PER_SYNC * poll_s : poll_s;

    double due_s = job_checkpoint_due_s(job) - now_s;

    /* With all jobs on one beat, the node's cores are disturbed once a poll, and the caches are warm. */
    return fmin(after_s < job->settings.poll_s ? after_s : beat_s - fmod(now_s, beat_s),
                due_s > 0 ? due_s : INFINITY);
}

bool job_intends_requeue(const struct job_model *job)
{
    return job->intent.action == ACTION_REQUEUE || job->intent.action == ACTION_HOLD;
}

/* The signal can end a job that would have finished in time, so the policy's setting does not count. */
double job_checkpoint_due_s(const struct job_model *job)
{
    const struct settings *settings = &job->settings;

    if (!settings->checkpoint.signal || settings->origin[SETTING_CHECKPOINT] != ORIGIN_USER ||
        !(job->limit_at_s > 0) || job->checkpoint_s > 0)
        return NAN;
    return job->limit_at_s - fmin(settings->checkpoint.wait_s, (job->info.used_s + job->info.left_s) / 2);
}

bool job_holds_end(const struct job_model *job)
{
    return job->checkpoint_s > 0 && job->cause != CAUSE_TIME_LIMIT && job->phase >= PHASE_COMMITTED &&
           job->phase <= PHASE_ACTING && job->phase != PHASE_VERIFYING;
}
