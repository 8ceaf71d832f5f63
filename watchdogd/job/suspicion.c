/* When a silent job is surveyed, on which nodes, and what the surveys add to the observation. */
#include <math.h>

#include "common/base/text.h"
#include "watchdogd/job/transition.h"
#include "watchdogd/verdict/survey_merge.h"

/* For the other nodes to answer, and to tell a blocked thread from one that only reads. */
static const double before_action_s = 15;

static double work_s(const struct job_model *job)
{
    return job->record.total_s - job->observation.startup.excused_s;
}

static void survey_now(const struct transition *t, enum reach reach)
{
    struct suspicion *suspicion = &t->job->suspicion;

    if (reach == suspicion->reach)
        return;
    if (suspicion->reach == REACH_NONE || reach == REACH_NONE)
        suspicion->surveyed = false;
    suspicion->reach = reach;
    suspicion->since_s = t->in->now_s;
    emit(t, EFFECT_SURVEY)->reach = reach;
}

/* The follower cannot tell a thread that spins in a wait from one that computes, and sees only its own node.
 * So it can show that the job is busy, and only a survey that the job is idle. */
static void add_survey(struct job_model *job)
{
    const struct suspicion *suspicion = &job->suspicion;
    const struct survey *survey = &suspicion->survey;
    const struct activity *own = &suspicion->own;
    struct activity *activity = &job->observation.activity;
    bool whole = suspicion->surveyed && survey->complete;
    bool alone = job->record.configuration.nodes <= 1;

    *activity = *own;
    if (whole && !(alone && !own->partial && own->busy_s < survey->began_s))
        activity->busy_s = survey->began_s;
    activity->busy_s = fmax(fmax(activity->busy_s, suspicion->worked_s),
                            fmax(fmax(own->write_s, own->side_write_s), own->gpu_s));
    bool works =
        work_s(job) - fmax(suspicion->worked_s, own->partial ? NAN : own->busy_s) < job_suspect_after_s(job);

    activity->partial = !whole && (!works || (suspicion->surveyed && !survey->works));
    activity->blocked |= suspicion->surveyed && survey->blocked;
    job->observation.survey = suspicion->surveyed ? *survey : (struct survey){0};
    TEXT_SET(job->observation.survey.unproven, survey->unproven);
}

static bool action_is_near(const struct job_model *job)
{
    int kind = finding_states_due(
        &job->findings, job->settings.grace_s - before_action_s - job->settings.poll_s, job->record.total_s);

    return job->record.configuration.nodes > 1 && job->settings.response.action != ACTION_FLAG &&
           (kind >= 0 || (job->phase > PHASE_WATCHING && job->cause == CAUSE_FINDING));
}

static bool may_survey(const struct transition *t)
{
    const struct job_model *job = t->job;

    return !job->ended && !job->stopped && !job->paused && !is_snoozed(t) && !t->in->switched_off &&
           (job->settings.enabled || job->place == OUTSIDE_SLURM) &&
           !(job->observation.startup.waiting_s > 0);
}

static enum reach choose_reach(const struct transition *t)
{
    struct job_model *job = t->job;
    struct suspicion *suspicion = &job->suspicion;
    double after_s = job_suspect_after_s(job);
    double silence_s = work_s(job) - job_quiet_from_s(job);

    if (!may_survey(t))
        return REACH_NONE;
    if (action_is_near(job))
        return REACH_ALL;
    if (silence_s < after_s - job->settings.poll_s / 2) {
        /* A step takes a number and a row in sacct, and a job with long pauses would get one in each. */
        if (suspicion->reach == REACH_ALL)
            suspicion->step_after_s = 2 * suspicion->silence_s;
        suspicion->rest_s = suspicion->next_s = 0;
        suspicion->survey.unproven[0] = '\0';
        job->record.diagnosis.surveyed = false;
        return REACH_NONE;
    }
    suspicion->silence_s = silence_s;
    if (suspicion->reach == REACH_NONE)
        return t->in->now_s >= suspicion->next_s ? REACH_HERE : REACH_NONE;
    if (suspicion->reach == REACH_ALL || !suspicion->surveyed || !isfinite(suspicion->survey.began_s))
        return suspicion->reach;
    if (suspicion->survey.works) {
        suspicion->rest_s = fmin(fmax(2 * suspicion->rest_s, after_s / 4), after_s);
        suspicion->next_s = t->in->now_s + suspicion->rest_s - job->settings.poll_s / 2;
        return REACH_NONE;
    }
    if (job->record.configuration.nodes <= 1 || suspicion->survey.outside ||
        silence_s < suspicion->step_after_s)
        return REACH_HERE;
    return REACH_ALL;
}

void review_suspicion(const struct transition *t)
{
    if (!t->job->can_survey)
        return;
    survey_now(t, choose_reach(t));
    add_survey(t->job);
}

void end_suspicion(const struct transition *t)
{
    survey_now(t, REACH_NONE);
}

void take_own_activity(struct job_model *job)
{
    job->suspicion.own = job->observation.activity;
    job->suspicion.observed_s = work_s(job);
    if (job->can_survey)
        add_survey(job);
}

bool survey_is_awaited(const struct transition *t)
{
    const struct suspicion *suspicion = &t->job->suspicion;
    const struct survey *survey = &suspicion->survey;

    review_suspicion(t);
    return t->job->cause == CAUSE_FINDING && suspicion->reach == REACH_ALL &&
           t->in->now_s - suspicion->since_s < fmin(before_action_s, job_deadline_s(t->job)) &&
           (!suspicion->surveyed || !survey->answered || (survey->awaits_storage && !survey->blocked));
}

bool diagnose_by_survey(const struct job_model *job, struct diagnosis *diagnosis)
{
    const struct suspicion *suspicion = &job->suspicion;

    /* Of a job that works, or that was not seen whole, a profile says more. */
    diagnosis->surveyed = suspicion->surveyed && suspicion->survey.answered && !suspicion->survey.works &&
                          survey_describe(&suspicion->survey, diagnosis);
    if (diagnosis->surveyed)
        diagnosis->seconds = job->record.total_s;
    return diagnosis->surveyed;
}

void take_survey(const struct transition *t)
{
    struct job_model *job = t->job;
    struct suspicion *suspicion = &job->suspicion;
    struct survey survey = *t->in->survey;

    advance_clock(t);
    double ahead_s = job->clock_s - work_s(job);

    survey.began_s -= ahead_s;
    survey.worked_s -= ahead_s;
    survey.deadlock_from_s -= ahead_s;
    survey.deadlock_to_s -= ahead_s;
    if (suspicion->reach == REACH_HERE && !survey.answered && isfinite(survey.began_s) && !survey.outside &&
        !survey.blocked)
        TEXT_SET(survey.note, "its other nodes have not been asked yet");
    /* One late answer must not end the incident, or it would be told again. */
    if (suspicion->surveyed && !survey.answered && !survey.works && suspicion->survey.deadlocked) {
        survey.deadlocked = true;
        survey.deadlock_from_s = suspicion->survey.deadlock_from_s;
        survey.deadlock_to_s = suspicion->survey.deadlock_to_s;
    }
    /* On a crowded node a thread may get no CPU during one look, which then cannot see the obstacle. */
    if (!survey.unproven[0] && !survey.deadlocked)
        TEXT_SET(survey.unproven, suspicion->survey.unproven);
    suspicion->survey = survey;
    suspicion->surveyed = true;
    suspicion->worked_s = fmax(suspicion->worked_s, survey.outside ? work_s(job) : survey.worked_s);
    job->record.diagnosis.surveyed &= !survey.works;
}
