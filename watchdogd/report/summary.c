#include "watchdogd/report/summary.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/model/event_text.h"
#include "watchdogd/report/report.h"

const char *const summary_labels[SUMMARY_LINES] = {"Outcome", "When", "Why", "Done", "Next"};

#define SAY(summary, which, ...) TEXT_APPEND((summary)->line[which], __VA_ARGS__)

struct short_text counter_words(const char *counter)
{
    static const char *const known[][2] = {{"new_line", "new line"},
                                           {"md_step", "MD step"},
                                           {"scf_done", "SCF result"},
                                           {"scf_cycle", "SCF cycle"},
                                           {"opt_step", "optimisation step"},
                                           {"min_step", "minimisation step"},
                                           {"train_step", "training step"},
                                           {"", "step"},
                                           {"progress", "step"}};
    struct short_text words;

    TEXT_SET(words.text, counter);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_equal(known[i][0], counter))
            TEXT_SET(words.text, known[i][1]);
    for (char *at = words.text; (at = strchr(at, '_'));)
        *at = ' ';
    return words;
}

const struct event *record_main_event(const struct record *record)
{
    const struct event *found = NULL;

    for (const struct event *event = record->events; event < record->events + record->event_count; event++) {
        if (event->action > ACTION_FLAG)
            return event;
        if (event_is_about_run(event) && (!found || event->level >= found->level))
            found = event;
    }
    return found;
}

/* Whether the trouble was still there at the run's last poll, and the run has not finished in spite of it. */
static bool stands(const struct record *record, const struct event *event)
{
    return event && record->outcome != OUTCOME_FINISHED &&
           (event->action > ACTION_FLAG || text_equal(event->kind, "time_limit") ||
            record->verdict.level > LEVEL_NONE);
}

enum concern record_concern(const struct record *record, double unix_s)
{
    if (record_stopped_by(record) && record->outcome != OUTCOME_FINISHED)
        return CONCERN_STOPPED;
    if (stands(record, record_main_event(record)))
        return CONCERN_FINDING;
    if (status_is_stale(record, unix_s) || record->outcome == OUTCOME_UNKNOWN)
        return CONCERN_UNSURE;
    return record->outcome == OUTCOME_FINISHED || record->outcome == OUTCOME_RUNNING ||
                   record->to_be_continued || record->trial.cut_short
               ? CONCERN_NONE
               : CONCERN_FAILED;
}

static void say_outcome(struct summary *summary, const struct record *record, bool kept, double unix_s)
{
    const struct event *stop = record->outcome == OUTCOME_FINISHED ? NULL : record_stopped_by(record);
    const struct event *event = record_main_event(record);
    bool recovered = event && !stands(record, event) && text_equal(event->kind, "stalled");

    if (status_is_stale(record, unix_s))
        SAY(summary, SUMMARY_OUTCOME, "no news from its node since %s,", DATE(record->updated));
    else if (record->outcome == OUTCOME_RUNNING)
        SAY(summary, SUMMARY_OUTCOME, "running (%s)", record->verdict.state);
    else if (stop)
        SAY(summary, SUMMARY_OUTCOME, "stopped by prebench (%s)", action_names[stop->action]);
    else if (record->outcome == OUTCOME_UNKNOWN)
        SAY(summary, SUMMARY_OUTCOME, "unknown: its end was not seen");
    else if (record->outcome != OUTCOME_FINISHED && record->outcome != OUTCOME_STOPPED &&
             record->exit_status == 0)
        SAY(summary, SUMMARY_OUTCOME, "%s, though the script exited with 0,", outcome_names[record->outcome]);
    else
        SAY(summary, SUMMARY_OUTCOME, "%s", outcome_names[record->outcome]);
    if (record->exit_status > 0 && !stop)
        SAY(summary, SUMMARY_OUTCOME, ", exit status %lld", (long long)record->exit_status);
    SAY(summary, SUMMARY_OUTCOME, " after %s%s", DURATION(status_elapsed_s(record, unix_s)),
        recovered ? ", with a pause" : "");
    if (record->startup_s > 0)
        SAY(summary, SUMMARY_OUTCOME, " (%s of it %s container start-up)", DURATION(record->startup_s),
            record->load_s > 0 ? "cold" : "warm");
    if (record->suspended_s > 0)
        SAY(summary, SUMMARY_OUTCOME, ", not counting %s suspended", DURATION(record->suspended_s));
    if (record->to_be_continued)
        SAY(summary, SUMMARY_OUTCOME, "%s",
            record->outcome == OUTCOME_FINISHED ? "; the signal before its time limit may have ended it early"
                                                : "; it stopped to be continued");
    if (record_gives_pace(record) && kept)
        SAY(summary, SUMMARY_OUTCOME, "%s",
            record_is_partial(record) ? "; it gives the baseline a pace, but no length"
                                      : "; it feeds the baseline");
}

static void say_when(struct summary *summary, const struct record *record, const struct event *event)
{
    const struct event *first = record->events;

    while (first < event && !(text_equal(first->kind, event->kind) && first->onset_s == event->onset_s))
        first++;
    if (event->onset_s > 0) {
        SAY(summary, SUMMARY_WHEN, "The trouble began at %s", DURATION(event->onset_s));
        if (event->onset_step > 0)
            SAY(summary, SUMMARY_WHEN, ", at %s %.15g", counter_words(record->position.counter).text,
                event->onset_step);
        SAY(summary, SUMMARY_WHEN, ". ");
    }
    if (text_equal(event->kind, "overrun") && isfinite(record->verdict.expected_s))
        SAY(summary, SUMMARY_WHEN, "The job should have ended at about %s. ",
            DURATION(record->verdict.expected_s));
    SAY(summary, SUMMARY_WHEN, "prebench reported it at %s.", DURATION(first->seconds));
}

/* The reason is in the present tense of its own moment, so it is given as a quotation of that moment. */
static void say_why(struct summary *summary, const struct record *record, const struct event *event)
{
    char reason[600];

    event_reason(event, reason, sizeof(reason));
    SAY(summary, SUMMARY_WHY, "At %s, prebench found this (%s): %s.", DURATION(event->seconds), event->kind,
        reason);
    if (record->diagnosis.cause[0] && stands(record, event))
        SAY(summary, SUMMARY_WHY, " The diagnosis was: %s.", record->diagnosis.text);
}

static void say_stop(struct summary *summary, const struct record *record, const struct event *event)
{
    const struct event *last = record_stopped_by(record);
    const char *remedy = event_remedy(event);

    SAY(summary, SUMMARY_DONE, "%s%s%s", event->response, last != event ? " " : "",
        last != event ? last->response : "");
    if (record->kept_count)
        SAY(summary, SUMMARY_DONE, " Its output is kept in %s%s.", basename(record->kept[0].text),
            record->kept_count > 1 ? " and other files" : "");
    if (last->action == ACTION_HOLD)
        SAY(summary, SUMMARY_NEXT, "%s%sIf the job is still held, start it with: scontrol release %s", remedy,
            remedy[0] ? " " : "", record->job);
    else if (last->action == ACTION_REQUEUE)
        SAY(summary, SUMMARY_NEXT, "Nothing, if attempt %lld ends well.%s", (long long)record->restart + 2,
            remedy[0] ? " If it goes wrong in the same way, look for the cause in the kept output." : "");
    else
        SAY(summary, SUMMARY_NEXT, "%s", remedy);
}

static void say_finding(struct summary *summary, const struct record *record, const struct event *event)
{
    bool runs = record->outcome == OUTCOME_RUNNING;

    if (event->action == ACTION_FLAG || (runs && event->response[0]))
        SAY(summary, SUMMARY_DONE, "%s%s", event->action == ACTION_FLAG ? "" : "prebench warned. ",
            event->response);
    else
        SAY(summary, SUMMARY_DONE, "prebench warned, and did not stop the job.");
    SAY(summary, SUMMARY_NEXT, "%s",
        text_equal(event->kind, "time_limit") ? event->advice : event_remedy(event));
    if (runs && record->job_id && !text_equal(event->kind, "time_limit"))
        SAY(summary, SUMMARY_NEXT, " To see what the job does now, run: prebench why %s", record->job);
}

static void say_recovery(struct summary *summary, const struct record *record, const struct event *event)
{
    SAY(summary, SUMMARY_DONE, "%s The job went on%s.",
        event->action > ACTION_NONE ? event->response : "prebench warned.",
        record->outcome == OUTCOME_FINISHED ? " to its end" : "");
    SAY(summary, SUMMARY_NEXT, "Nothing%s.",
        record->outcome == OUTCOME_FINISHED ? ", if its results look right" : "");
}

static void say_failure(struct summary *summary, const struct record *record)
{
    int signal =
        (int)(record->exit_status > 128 && record->exit_status < 160 ? record->exit_status - 128 : 0);
    const struct position *position = &record->position;

    SAY(summary, SUMMARY_WHEN, "The job ended at %s", DURATION(record->total_s));
    if (position->step > 0)
        SAY(summary, SUMMARY_WHEN, ", after %s %.15g", counter_words(position->counter).text, position->step);
    SAY(summary, SUMMARY_WHEN, ".");
    if (record->outcome == OUTCOME_STOPPED)
        SAY(summary, SUMMARY_WHY,
            "Somebody cancelled the job, or Slurm ended it, for example at its time limit.");
    else if (record->outcome == OUTCOME_NONCONVERGING)
        SAY(summary, SUMMARY_WHY, "The program wrote that its calculation did not converge.");
    else if (signal)
        SAY(summary, SUMMARY_WHY, "The exit status means that a program died of signal %d (%s).", signal,
            strsignal(signal));
    else if (record->exit_status > 0)
        SAY(summary, SUMMARY_WHY, "The job's script or command ended with an error.");
    else if (record->outcome == OUTCOME_UNFINISHED)
        SAY(summary, SUMMARY_WHY, "The program's output breaks off before its usual end.");
    else
        SAY(summary, SUMMARY_WHY, "The program wrote an error, or one of the job's steps failed.");
    SAY(summary, SUMMARY_DONE, "Nothing. prebench did not stop the job.");
    SAY(summary, SUMMARY_NEXT,
        "Read the end of the job's output for the cause, fix it, and run the job again.");
}

void summary_make(struct summary *summary, const struct record *record, bool kept, double unix_s)
{
    const struct event *event = record_main_event(record);

    *summary = (struct summary){.concern = record_concern(record, unix_s)};
    say_outcome(summary, record, kept, unix_s);
    if (summary->concern == CONCERN_FAILED) {
        say_failure(summary, record);
    } else if (summary->concern == CONCERN_UNSURE) {
        SAY(summary, SUMMARY_WHY, "%s may have failed or been killed.",
            record->job_id ? "The node or its daemon" : "`prebench run`");
        SAY(summary, SUMMARY_NEXT, "%s",
            record->job_id ? "Ask Slurm about the job, with squeue or sacct."
                           : "Look at the command's own output.");
    } else if (event) {
        say_when(summary, record, event);
        say_why(summary, record, event);
        (summary->concern == CONCERN_STOPPED   ? say_stop
         : summary->concern == CONCERN_FINDING ? say_finding
                                               : say_recovery)(summary, record, event);
    } else if (record->to_be_continued) {
        SAY(summary, SUMMARY_NEXT, "If the work is not complete, submit the job again.");
    } else {
        SAY(summary, SUMMARY_NEXT, "Nothing. prebench %s found nothing wrong.",
            record->outcome == OUTCOME_RUNNING ? "has so far" : "has");
    }
}
