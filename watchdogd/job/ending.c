/* The end of a run. A rerun truncates the output, so a requeued job stays held until its processes have gone,
 * its output has been copied and its record has been filed. */
#include "common/base/text.h"
#include "watchdogd/job/conclusion.h"
#include "watchdogd/job/transition.h"

static const double drain_poll_s = 0.2;

static bool has_told(const struct job_model *job, const char *kind)
{
    for (size_t i = 0; i < job->record.event_count; i++)
        if (text_equal(job->record.events[i].kind, kind))
            return true;
    return false;
}

static void tell_held(const struct transition *t, const char *kind, const char *reason, const char *response)
{
    struct job_model *job = t->job;
    struct event event = {.level = LEVEL_ACT, .action = ACTION_HOLD, .seconds = job->record.total_s};

    TEXT_SET(event.kind, kind);
    TEXT_SET(event.reason, reason);
    TEXT_SET(event.response, response);
    if (!job->held_by_other)
        TEXT_FORMAT(event.advice, "To start it: scontrol release %s", job->record.job);
    job->announced &= job->release;
    tell_comment(t, &event);
    /* An earlier daemon may have got this far. */
    if (!has_told(job, kind))
        tell_event(t, &event);
}

static void leave_held(const struct transition *t)
{
    t->job->held_by_other = true;
    t->job->release = false;
    tell_held(t, "held", "somebody has held the job with scontrol hold",
              "It was requeued, and stays held until that hold is lifted.");
}

/* Returns whether the rerun has yet to start. Somebody may have released, cancelled or held the job. */
static bool take_hold(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct slurm_job_info *info = t->in->info;
    bool waiting = t->in->code == 0 && info->restart == job->record.restart + 1 &&
                   (text_equal(info->state, "PENDING") || text_equal(info->state, "COMPLETING") ||
                    text_after(info->state, "REQUEUE"));

    job->held_by_other |= waiting && info->held_by_hand;
    if (waiting && job->held_by_other && job->release)
        leave_held(t);
    job->release &= waiting;
    return waiting;
}

static void drain(const struct transition *t)
{
    struct job_model *job = t->job;
    bool has_gone = job->root_count == 0 || t->in->gone == UINT64_MAX >> (64 - job->root_count);

    if (!has_gone) {
        wait_for(t, drain_poll_s);
        return;
    }
    advance_clock(t);
    job->ended = true;
    go(t, PHASE_CHECKING_RERUN);
}

/* Once the rerun has started, the files are its own. */
static void on_rerun_checked(const struct transition *t)
{
    if (query_again(t))
        return;
    bool waiting = take_hold(t);

    if (waiting)
        poll_now(t);
    go(t, waiting ? PHASE_SAVING_OUTPUT : PHASE_CONCLUDING);
}

static void on_output_saved(const struct transition *t)
{
    struct record *record = &t->job->record;
    size_t count = json_array_size(t->in->kept);
    char reason[400];

    record->kept_count = count < KEPT_MAX ? count : KEPT_MAX;
    for (size_t i = 0; i < record->kept_count; i++)
        TEXT_SET(record->kept[i].text, json_string_value(json_array_get(t->in->kept, i)));
    if (t->in->code < 0) {
        t->job->release = false;
        TEXT_FORMAT(reason, "its output could not be kept: %.350s", t->in->text);
        tell_held(t, "keep_failed", reason, "It stays held, since a rerun would overwrite that output.");
    }
    go(t, PHASE_CONCLUDING);
}

static void conclude(const struct transition *t)
{
    if (t->job->record.illegal_instruction)
        sync_now(t);
    go(t, PHASE_STORING_PROFILE);
}

static void on_profiles_ended(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->step_failed && job->record.outcome == OUTCOME_FINISHED) {
        job->record.outcome = OUTCOME_FAILED;
        record_add_note(&job->record, "one of its srun steps failed");
    }
    job->observation.unanswered |= follower_is_stuck(t);
    record_conclude(&job->record, &job->observation, job->settings.poll_s);
    /* Slurm's signals before and at the time limit may leave no trace in the output, and a script that traps
     * them saves its state and exits with 0. */
    job->record.to_be_continued |=
        job->record.outcome == OUTCOME_FINISHED &&
        (job->checkpoint_s > 0 ||
         (job->time_limit_s > 0 && job->record.total_s >= job->time_limit_s - job->claim.signal_lead_s));
    job->retry_s = 0;
    go(t, PHASE_FILING);
}

/* In this order, so that the follower can do the filing. */
static void file(const struct transition *t)
{
    emit(t, EFFECT_FILE);
    stop_follower(t);
}

static void on_filed(const struct transition *t)
{
    t->job->unfiled = t->in->code < 0;
    go(t, t->job->release ? PHASE_CHECKING_HOLD : PHASE_CLOSING);
}

static void on_hold_checked(const struct transition *t)
{
    if (query_again(t))
        return;
    take_hold(t);
    go(t, !t->job->release ? PHASE_CLOSING : t->job->excludes ? PHASE_EXCLUDING : PHASE_RELEASING);
}

/* Without its exclusions a job may come back here, which is better than staying held. */
static void on_excluded(const struct transition *t)
{
    if (t->in->code < 0)
        tell_log(t, LOG_WARNING, "cannot exclude nodes from its rerun: %s", t->in->text);
    t->job->excludes = false;
    go(t, PHASE_CHECKING_HOLD);
}

static void on_released(const struct transition *t)
{
    struct job_model *job = t->job;

    if (t->in->code == -EPERM)
        leave_held(t);
    if (t->in->code == 0 || t->in->code == -ENOENT)
        tell_log(t, LOG_INFO, t->in->code ? "gone before its rerun" : "released for its rerun");
    if (t->in->code == 0 || t->in->code == -ENOENT || t->in->code == -EPERM) {
        job->release = false;
        go(t, PHASE_CLOSING);
        return;
    }
    if (!has_told(job, "release_failed"))
        tell_held(t, "release_failed", t->in->text, "It is still held, and the daemon keeps trying.");
    back_off(job, &job->retry_s);
    go(t, PHASE_CHECKING_HOLD);
    wait_for(t, job->retry_s);
}

static void close_run(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->announced) {
        /* Its comment must no longer say that it may be held. */
        job->announced = false;
        tell_comment(t, &job->intent);
        job->waits = WAITS_TO_BEGIN;
    } else if (job->unfiled) {
        back_off(job, &job->retry_s);
        go(t, PHASE_FILING);
        wait_for(t, job->retry_s);
    } else {
        go(t, PHASE_DONE);
    }
}

static void forget(const struct transition *t)
{
    t->job->ended = true;
    t->out->save = false;
    emit(t, EFFECT_FORGET);
}

const struct phase_rule ending_rules[PHASE_COUNT] = {
    [PHASE_DRAINING] = {"draining", .begin = drain},
    [PHASE_CHECKING_RERUN] = {"checking the rerun", EFFECT_QUERY, .answer = on_rerun_checked},
    [PHASE_SAVING_OUTPUT] = {"saving output", EFFECT_SAVE_OUTPUT, .answer = on_output_saved, .settles = true},
    [PHASE_CONCLUDING] = {"concluding", .begin = conclude, .settles = true},
    [PHASE_STORING_PROFILE] = {"storing profiles", EFFECT_END_PROFILES, .answer = on_profiles_ended,
                               .settles = true},
    [PHASE_FILING] = {"filing", .begin = file, .answer = on_filed, .settles = true},
    [PHASE_CHECKING_HOLD] = {"checking the hold", EFFECT_QUERY, .answer = on_hold_checked},
    [PHASE_EXCLUDING] = {"excluding nodes", EFFECT_EXCLUDE, .answer = on_excluded},
    [PHASE_RELEASING] = {"releasing", EFFECT_RELEASE, .answer = on_released},
    [PHASE_CLOSING] = {"closing", .begin = close_run, .settles = true},
    [PHASE_DONE] = {"done", .begin = forget},
};
