#include "cli/run/local_run.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "cli/run/command.h"
#include "cli/run/run_environment.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/event_text.h"
#include "common/model/extrapolation.h"
#include "common/model/fingerprint.h"
#include "common/store/store.h"
#include "common/store/store_sync.h"
#include "watchdogd/job/conclusion.h"
#include "watchdogd/job/decision.h"
#include "watchdogd/job/finding_state.h"
#include "watchdogd/observe/timeline.h"
#include "watchdogd/report/explain.h"

/* As timeout(1) has it. */
enum { EXIT_STOPPED = 124 };
static const double kill_wait_s = 5;

struct session {
    const struct settings *settings;
    struct command command;
    struct observer observer;
    struct history history;
    struct target target;
    struct observation observation;
    struct incidents incidents;
    struct baseline baseline;
    struct record record;
    struct sync_request sync;
    double clock_s;
    double next_sync_s;
    double next_status_s;
    uint64_t published;
    bool paused;
    bool heard; /* output since the last look */
    bool cancel;
};

static void note(struct session *session, const char *text)
{
    if (record_add_note(&session->record, text))
        fprintf(stderr, OWN_LINE_PREFIX "%s\n", text);
}

static void tell_event(struct session *session, struct event *event)
{
    char line[EVENT_LINE_SIZE];

    event->time = clock_unix_s();
    record_add_event(&session->record, event);
    event_line(&session->record, event, false, line, sizeof(line));
    fprintf(stderr, OWN_LINE_PREFIX "%s\n", line);
}

static void tell_notice(struct session *session, const struct notice *notice)
{
    struct event event;

    if (record_event_for(&session->record, notice, &event))
        tell_event(session, &event);
}

static void advance_clock(struct session *session)
{
    double now_s = clock_steady_s();

    *(session->paused || session->command.resumed ? &session->record.suspended_s
                                                  : &session->record.total_s) += now_s - session->clock_s;
    session->command.resumed = false;
    session->clock_s = now_s;
    session->record.updated = clock_unix_s();
}

static void sync_store(struct session *session)
{
    struct sync_result result;
    struct error error;
    uint64_t digest = status_digest(&session->record);

    session->sync.publish = digest != session->published || clock_steady_s() >= session->next_status_s;
    session->published = digest;
    session->next_sync_s = clock_steady_s() + POLLS_PER_SYNC * session->settings->poll_s;
    if (session->sync.publish)
        session->next_status_s = clock_steady_s() + POLLS_PER_STATUS * session->settings->poll_s;
    if (sync_with_store(&session->sync, &session->record, &result, &error) < 0)
        note(session, error.text);
    tell_notice(session, &result.cpu_notice);
    session->sync.want_cpu_history = false;
    if (result.has_baseline)
        session->baseline = result.baseline;
    session->sync.want_baseline &= !result.has_baseline;
    if (result.snoozed_until > 0)
        session->record.outlook.snoozed_until = result.snoozed_until;
}

static bool is_snoozed(const struct session *session)
{
    return clock_unix_s() < session->record.outlook.snoozed_until;
}

static enum action tell(struct session *session, const struct evidence *evidence, enum kind kind,
                        const struct finding *finding, enum level level)
{
    struct decision decision;
    struct event event;

    decision_make(evidence, finding, &(struct circumstances){.place = OUTSIDE_SLURM}, &decision);
    decision_event(evidence, kind, finding, &decision, level, session->record.job, &event);
    tell_event(session, &event);
    return event.action;
}

static void look(struct session *session)
{
    session->target.now_s = session->record.total_s;
    session->target.last = session->command.status >= 0;
    observer_look(&session->observer, &session->target, &session->observation);
    history_look(&session->history, &session->observer.family, session->observer.files.tracker,
                 session->target.now_s);
    if (record_follow(&session->record, &session->observation) && !session->target.last) {
        baseline_init(&session->baseline);
        session->sync.want_baseline = true;
        sync_store(session);
    }
    for (size_t i = 0; i < session->observation.notices.count; i++)
        tell_notice(session, &session->observation.notices.item[i]);
    if (session->observation.problem[0])
        note(session, session->observation.problem);
}

static void judge(struct session *session)
{
    struct evidence evidence = {&session->observation, &session->baseline, session->settings,
                                session->record.total_s, false};
    struct verdict verdict;

    /* A command whose reader has paused, as a pager does, is as good as suspended. */
    session->paused =
        session->observation.activity.paused || (command_is_held_up(&session->command) && !session->heard);
    session->heard = false;
    verdict_judge(&evidence, &verdict);
    outlook_update(&session->record.outlook, &evidence, &verdict, is_snoozed(session));
    if (session->paused || session->command.status >= 0)
        return;
    unsigned warnings = incidents_update(&session->incidents, &verdict, is_snoozed(session), evidence.now_s);

    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (warnings & 1U << kind)
            tell(session, &evidence, kind, &verdict.of[kind], LEVEL_WARN);
    int due = incidents_due(&session->incidents, session->settings->grace_s, evidence.now_s);

    if (due >= 0 || clock_steady_s() >= session->next_sync_s ||
        status_digest(&session->record) != session->published)
        sync_store(session);
    if (due < 0 || is_snoozed(session))
        return;
    enum action action = tell(session, &evidence, due, &verdict.of[due], LEVEL_ACT);

    incidents_mark_acted(&session->incidents, due, action);
    session->cancel = action == ACTION_CANCEL;
    if (action == ACTION_SIGNAL)
        command_signal_all(&session->command, session->settings->response.signal);
}

static void on_output(void *context, size_t stream, const char *data, size_t length)
{
    struct session *session = context;

    session->heard = true;
    if (session->command.status < 0 && !session->cancel)
        advance_clock(session);
    observer_feed(&session->observer, stream, data, length, session->record.total_s);
}

static void end_if_trial_is_over(struct session *session)
{
    char line[sizeof(struct note)];

    if (session->cancel || !extrapolation_is_due(&session->record, session->settings))
        return;
    extrapolation_mark(&session->record, line, sizeof(line));
    note(session, line);
    session->cancel = true;
}

static void watch(struct session *session)
{
    double next_s = clock_steady_s();

    while (session->command.status < 0 && !session->cancel) {
        command_wait(&session->command, next_s - clock_steady_s(), on_output, session);
        advance_clock(session);
        if (clock_steady_s() < next_s || session->command.status >= 0)
            continue;
        look(session);
        judge(session);
        end_if_trial_is_over(session);
        next_s = clock_steady_s() +
                 observer_interval_s(observation_poll_s(&session->observation, session->settings->poll_s),
                                     session->record.total_s + session->record.suspended_s);
    }
}

static void stop(struct session *session)
{
    double deadline_s = clock_steady_s() + kill_wait_s;

    command_signal_all(&session->command, SIGTERM);
    command_signal_all(&session->command, SIGCONT);
    /* What even SIGKILL does not end is stuck in the kernel, and is left. */
    while (clock_steady_s() < deadline_s + kill_wait_s &&
           (command_signal_all(&session->command, clock_steady_s() < deadline_s ? 0 : SIGKILL) ||
            session->command.status < 0))
        command_wait(&session->command, 0.05, on_output, session);
}

static void describe(struct session *session, const struct local_run *order, struct allocation *allocation)
{
    struct record *record = &session->record;
    char fingerprint[20];
    int argc = 0;

    while (order->argv[argc])
        argc++;
    record_init(record);
    record->outcome = OUTCOME_RUNNING;
    record->started = record->updated = session->target.started;
    surroundings_describe(record, allocation);
    TEXT_FORMAT(record->job, "run-%d", getpid());
    TEXT_FORMAT(record->id, "%s-%s-%.3f", record->node, record->job, record->started);
    TEXT_SET(record->job_name, argc ? basename(order->argv[0]) : "");
    fingerprint_command(argc, order->argv, false, fingerprint, sizeof(fingerprint));
    record_set_workload(record, session->settings->workload, fingerprint);
    record_set_action(record, &session->settings->response);
    record->outlook.refresh_s = status_refresh_s(session->settings);
    TEXT_SET(record->configuration.environment, order->environment);
    TEXT_SET(record->configuration.build, session->settings->build);
    record->calibration = *order->calibration;
}

static void conclude(struct session *session, const struct local_run *order)
{
    struct record *record = &session->record;
    struct error error;

    command_flush(&session->command);
    while (!command_is_flushed(&session->command))
        command_wait(&session->command, 1, on_output, session);
    look(session);
    if (session->command.status >= 0) {
        judge(session);
        record_set_exit(record, session->command.status);
    }
    session->sync.want_cpu_history = record->illegal_instruction;
    if (record->illegal_instruction)
        sync_store(session);
    session->observation.progress.cancelled |= session->command.interrupted;
    record_conclude(record, &session->observation);
    /* Only now, so that a first run in a container can still go by the host's baseline. */
    if (!order->environment && surroundings_environment())
        TEXT_SET(record->configuration.environment, surroundings_environment());
    *order->record = *record;
    AUTO_CLOSE int folder = store_open(session->sync.store, true, &error);
    AUTO_JSON json_t *history =
        history_encode(&session->history, session->target.allocation.cpus, &session->observer.files);

    if (folder < 0 || store_put_ended(folder, record, &error) < 0)
        fprintf(stderr, OWN_LINE_PREFIX "this run is not recorded: %s\n", error.text);
    else
        explain_end(folder, record, history);
}

static int run(struct session *session, const struct local_run *order, struct error *error)
{
    struct target *target = &session->target;
    struct allocation allocation;

    *target = (struct target){.started = clock_unix_s(), .whole = true, .root_count = 1};
    describe(session, order, &allocation);
    target_take_settings(target, session->settings, &allocation);
    if (observer_init(&session->observer, target) < 0)
        return fail_memory(error);
    if (!getcwd(target->directory, sizeof(target->directory)))
        TEXT_SET(target->directory, ".");
    session->clock_s = clock_steady_s();
    int r = command_start(&session->command, order->argv, error);

    if (r < 0)
        return r;
    target->roots[0] = session->command.supervisor;
    struct notice slow = record_slow_node(&session->record);

    tell_notice(session, &slow);
    sync_store(session);
    watch(session);
    if (session->cancel)
        stop(session);
    conclude(session, order);
    bool stopped =
        session->cancel || (record_stopped_by(&session->record) && session->record.exit_status > 128);

    return stopped ? EXIT_STOPPED : (int)session->record.exit_status;
}

int supervise(const struct local_run *order, struct error *error)
{
    AUTO_FREE struct session *session = calloc(1, sizeof(*session));

    if (!session)
        return fail_memory(error);
    session->settings = order->settings;
    session->command.signals = -1;
    session->sync.want_baseline = session->sync.want_cpu_history = true;
    TEXT_FORMAT(session->sync.store, "%s", order->store);
    baseline_init(&session->baseline);
    int r = run(session, order, error);

    command_close(&session->command);
    observer_free(&session->observer);
    history_release(&session->history);
    return r;
}
