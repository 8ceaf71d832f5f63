/* What the user and the admin are told, and by which way. */
#include <stdarg.h>

#include "common/base/text.h"
#include "watchdogd/job/transition.h"

void tell_log(const struct transition *t, int priority, const char *format, ...)
{
    struct job_effect *effect = emit(t, EFFECT_LOG);
    va_list arguments;

    effect->priority = priority;
    va_start(arguments, format);
    vsnprintf(effect->text, sizeof(effect->text), format, arguments);
    va_end(arguments);
}

static bool has_error_file(const struct job_model *job)
{
    return job->claim.errors[0] || job->place == OUTSIDE_SLURM;
}

void tell_print(const struct transition *t, const char *line)
{
    if (!has_error_file(t->job))
        return;
    struct job_effect *effect = emit(t, EFFECT_PRINT);

    TEXT_FORMAT(effect->text, OWN_LINE_PREFIX "%s", line);
    if (t->job->place != OUTSIDE_SLURM)
        poll_now(t);
}

static void notify(const struct transition *t, const char *line)
{
    if (has_error_file(t->job) || t->job->ended)
        return;
    struct job_effect *effect = emit(t, EFFECT_NOTIFY);

    TEXT_FORMAT(effect->text, OWN_LINE_PREFIX "%s", line);
    t->job->posting = true;
}

void tell_task(const struct transition *t, const char *text)
{
    struct job_effect *effect = emit(t, EFFECT_REPLY);

    TEXT_SET(effect->text, text);
    effect->last = !t->job->rerun_waits && t->job->move_by_s <= 0;
}

void tell_note(const struct transition *t, const char *format, ...)
{
    struct note note;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(note.text, sizeof(note.text), format, arguments);
    va_end(arguments);
    if (!record_add_note(&t->job->record, note.text))
        return;
    notify(t, note.text);
    tell_print(t, note.text);
}

static void record_event(const struct transition *t, const struct event *event, bool print)
{
    struct event *stamped = &emit(t, EFFECT_EVENT)->event;
    char line[EVENT_LINE_SIZE];

    *stamped = *event;
    stamped->time = t->in->unix_s;
    record_add_event(&t->job->record, stamped);
    /* So that a new daemon never tells it again. */
    t->out->save = true;
    event_line(&t->job->record, event, false, line, sizeof(line));
    if (print)
        tell_print(t, line);
}

void tell_event(const struct transition *t, const struct event *event)
{
    record_event(t, event, true);
}

/* It stays out of the AdminComment, which is for what became of the job. */
void tell_notice(const struct transition *t, const struct notice *notice, bool printed)
{
    struct event event;
    char line[EVENT_LINE_SIZE];

    if (!notice->kind[0] || !record_event_for(&t->job->record, notice, &event))
        return;
    bool prints = !printed && !settings_keep_quiet(&t->job->settings, notice->kind);

    event_line(&t->job->record, &event, true, line, sizeof(line));
    if (prints)
        notify(t, line);
    record_event(t, &event, prints);
}

void tell_comment(const struct transition *t, const struct event *event)
{
    struct job_model *job = t->job;

    if (job->place == OUTSIDE_SLURM || job->record.scrontab || !job->settings.admin_comment)
        return;
    struct comment *ours = &emit(t, EFFECT_COMMENT)->comment;
    /* A script can requeue itself when it is cancelled or gets a signal. */
    bool may_restart =
        job->place == IN_BATCH_JOB && (event->action > ACTION_FLAG || record_stopped_by(&job->record));

    *ours = (struct comment){.attempt = job->record.restart + 1, .requeues = job->restarts + may_restart};
    TEXT_FORMAT(ours->text, "%s: %.330s. %s", event->kind, event->reason, event->response);
    /* `prebench status` finds held jobs by this command. */
    if (event->action == ACTION_HOLD && !job->held_by_other)
        TEXT_APPEND(ours->text, " To start it: scontrol release %s", job->record.job);
    job->posting = true;
}

void tell_slurm(const struct transition *t, const struct event *event)
{
    char line[EVENT_LINE_SIZE];

    event_line(&t->job->record, event, true, line, sizeof(line));
    notify(t, line);
    tell_comment(t, event);
}
