#include <math.h>

#include "common/base/text.h"
#include "watchdogd/job/transition.h"

static const struct phase_rule *rule_of(enum phase phase)
{
    return &(phase <= PHASE_WATCHING                                               ? watching_rules
             : phase >= PHASE_CHECKING_LIMIT && phase <= PHASE_CHECKING_CHECKPOINT ? checkpoint_rules
             : phase <= PHASE_ACTING                                               ? stopping_rules
                                                                                   : ending_rules)[phase];
}

const char *phase_name(enum phase phase)
{
    return rule_of(phase)->name;
}

struct job_effect *emit(const struct transition *t, enum effect_type type)
{
    /* A new daemon goes on from the saved model, which is safer than a step that lacks an effect. */
    if (t->out->count == JOB_EFFECTS_MAX)
        abort();
    struct job_effect *effect = &t->out->item[t->out->count++];

    effect->type = type;
    if (type >= EFFECT_WAIT)
        t->job->waits = type == EFFECT_WAIT ? WAITS_FOR_TIMER : WAITS_FOR_ANSWER;
    return effect;
}

void go(const struct transition *t, enum phase phase)
{
    struct job_model *job = t->job;

    if (job->waits == WAITS_FOR_ANSWER || job->waits == WAITS_FOR_TIMER)
        emit(t, EFFECT_ABANDON);
    /* Once Slurm may have got a command, a new daemon must know how far this one has come. */
    t->out->save |= phase >= PHASE_COMMITTED && !text_equal(saved_phases[phase], saved_phases[job->phase]) &&
                    (phase < PHASE_CHECKING_HOLD || job->stopped) && !job_is_short(job);
    if (t->out->path_length < PHASE_COUNT)
        t->out->path[t->out->path_length++] = phase;
    job->phase = phase;
    job->waits = WAITS_TO_BEGIN;
}

void wait_for(const struct transition *t, double seconds)
{
    emit(t, EFFECT_WAIT)->seconds = seconds;
}

bool back_off(const struct job_model *job, double *delay_s)
{
    bool first = *delay_s <= 0;

    *delay_s = first ? job->settings.poll_s : fmin(2 * *delay_s, 30 * job->settings.poll_s);
    return first;
}

bool has_restarted(const struct transition *t)
{
    return t->in->code == 0 && t->in->info->restart != t->job->record.restart;
}

bool attempt_is_alive(const struct transition *t)
{
    return t->in->code == 0 && !has_restarted(t) &&
           (text_equal(t->in->info->state, "RUNNING") || text_equal(t->in->info->state, "SUSPENDED"));
}

bool query_again(const struct transition *t)
{
    if (t->in->code == 0 || t->in->code == -ENOENT)
        return false;
    if (back_off(t->job, &t->job->retry_s))
        tell_log(t, LOG_WARNING, "waiting for the controller: %s", t->in->text);
    wait_for(t, t->job->retry_s);
    return true;
}

static void on_answer(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->waits == WAITS_FOR_TIMER) {
        job->waits = WAITS_TO_BEGIN;
    } else if (job->waits == WAITS_FOR_ANSWER) {
        job->waits = WAITS_FOR_NOTHING;
        rule_of(job->phase)->answer(t);
    }
}

static void on_calibrated(const struct transition *t)
{
    t->job->record.calibration = *t->in->calibration;
}

static void on_task_left(const struct transition *t)
{
    t->job->departure = *t->in->exit;
}

static void on_follower_lost(const struct transition *t)
{
    t->job->has_follower = false;
}

static void on_posted(const struct transition *t)
{
    t->job->posting = false;
}

static bool has_settled(const struct transition *t)
{
    return (isnan(t->job->asked_s) || follower_is_stuck(t)) && !t->job->syncing && !t->job->posting;
}

void job_step(struct job_model *job, const struct job_input *input, struct job_effects *effects)
{
    static void (*const handlers[])(const struct transition *t) = {
        [INPUT_STARTED] = on_started,
        [INPUT_RESUMED] = on_resumed,
        [INPUT_CLAIMED] = on_claimed,
        [INPUT_CALIBRATED] = on_calibrated,
        [INPUT_SETTINGS] = on_settings,
        [INPUT_STEP_STARTED] = on_step_started,
        [INPUT_STEP_ENDED] = on_step_ended,
        [INPUT_TASK_LEFT] = on_task_left,
        [INPUT_ENDED] = on_ended,
        [INPUT_CLOCK] = advance_clock,
        [INPUT_TICK] = on_tick,
        [INPUT_POLL_WANTED] = poll_now,
        [INPUT_OBSERVED] = on_observed,
        [INPUT_SURVEYED] = on_surveyed,
        [INPUT_FOLLOWER_LOST] = on_follower_lost,
        [INPUT_SYNCED] = on_synced,
        [INPUT_POSTED] = on_posted,
        [INPUT_DIAGNOSED] = on_diagnosed,
        [INPUT_ANSWER] = on_answer,
    };
    const struct transition *t = &(struct transition){job, input, effects};

    effects->save = false;
    effects->count = effects->path_length = 0;
    if (job->phase == PHASE_DONE || input->type == INPUT_NONE)
        return;
    handlers[input->type](t);
    while (job->waits == WAITS_TO_BEGIN && (!rule_of(job->phase)->settles || has_settled(t))) {
        job->waits = WAITS_FOR_NOTHING;
        if (rule_of(job->phase)->begin)
            rule_of(job->phase)->begin(t);
        else if (rule_of(job->phase)->request)
            emit(t, rule_of(job->phase)->request);
    }
    if (job->ended || job->stopped)
        end_suspicion(t);
}
