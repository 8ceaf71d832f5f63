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
#include "watchdogd/observe/observer.h"
#include "watchdogd/observe/timeline.h"
#include "watchdogd/report/explain.h"

/* As timeout(1) has it. */
enum { EXIT_STOPPED = 124 };
static const double kill_wait_s = 5;

struct local_run_state {
    const struct settings *settings;
    struct command command;
    struct observer observer;
    struct timeline timeline;
    struct target target;
    struct observation observation;
    struct finding_states incidents;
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

static void note(struct local_run_state *run_state, const char *text)
{
    if (record_add_note(&run_state->record, text))
        fprintf(stderr, OWN_LINE_PREFIX "%s\n", text);
}

static void tell_event(struct local_run_state *run_state, struct event *event)
{
    char line[EVENT_LINE_SIZE];

    event->time = clock_unix_s();
    record_add_event(&run_state->record, event);
    event_line(&run_state->record, event, false, line, sizeof(line));
    fprintf(stderr, OWN_LINE_PREFIX "%s\n", line);
}

static void tell_notice(struct local_run_state *run_state, const struct notice *notice)
{
    struct event event;

    if (record_event_for(&run_state->record, notice, &event))
        tell_event(run_state, &event);
}

static void advance_clock(struct local_run_state *run_state)
{
    double now_s = clock_steady_s();

    *(run_state->paused || run_state->command.resumed ? &run_state->record.suspended_s
                                                      : &run_state->record.total_s) +=
        now_s - run_state->clock_s;
    run_state->command.resumed = false;
    run_state->clock_s = now_s;
    run_state->record.updated = clock_unix_s();
}

static void sync_store(struct local_run_state *run_state)
{
    struct sync_result result;
    struct error error;
    uint64_t digest = status_hash(&run_state->record);

    run_state->sync.publish = digest != run_state->published || clock_steady_s() >= run_state->next_status_s;
    run_state->published = digest;
    run_state->next_sync_s = clock_steady_s() + POLLS_PER_SYNC * run_state->settings->poll_s;
    if (run_state->sync.publish)
        run_state->next_status_s = clock_steady_s() + POLLS_PER_STATUS * run_state->settings->poll_s;
    if (sync_with_store(&run_state->sync, &run_state->record, &result, &error) < 0)
        note(run_state, error.text);
    tell_notice(run_state, &result.cpu_notice);
    run_state->sync.want_sigill_advice = false;
    if (result.has_baseline)
        run_state->baseline = result.baseline;
    run_state->sync.want_baseline &= !result.has_baseline;
    if (result.snoozed_until > 0)
        run_state->record.verdict.snoozed_until = result.snoozed_until;
}

static bool is_snoozed(const struct local_run_state *run_state)
{
    return clock_unix_s() < run_state->record.verdict.snoozed_until;
}

static enum action tell(struct local_run_state *run_state, const struct verdict_input *input, enum kind kind,
                        const struct finding *finding, enum level level)
{
    struct decision decision;
    struct event event;

    decision_make(input, finding, &(struct circumstances){.place = OUTSIDE_SLURM}, &decision);
    decision_event(input, kind, finding, &decision, level, run_state->record.job, &event);
    tell_event(run_state, &event);
    return event.action;
}

static void take_poll(struct local_run_state *run_state)
{
    run_state->target.now_s = run_state->record.total_s;
    run_state->target.last = run_state->command.status >= 0;
    observer_poll(&run_state->observer, &run_state->target, &run_state->observation);
    timeline_poll(&run_state->timeline, &run_state->observer.processes, run_state->observer.files.tracker,
                  run_state->target.now_s);
    if (record_follow(&run_state->record, &run_state->observation) && !run_state->target.last) {
        baseline_init(&run_state->baseline);
        run_state->sync.want_baseline = true;
        sync_store(run_state);
    }
    for (size_t i = 0; i < run_state->observation.notices.count; i++)
        tell_notice(run_state, &run_state->observation.notices.item[i]);
    if (run_state->observation.problem[0])
        note(run_state, run_state->observation.problem);
}

static void judge(struct local_run_state *run_state)
{
    struct verdict_input input = {&run_state->observation, &run_state->baseline, run_state->settings,
                                  run_state->record.total_s, false};
    struct verdict verdict;

    /* A command whose reader has paused, as a pager does, is as good as suspended. */
    run_state->paused = run_state->observation.activity.paused ||
                        (command_is_held_up(&run_state->command) && !run_state->heard);
    run_state->heard = false;
    verdict_judge(&input, &verdict);
    verdict_summary_update(&run_state->record.verdict, &input, &verdict, is_snoozed(run_state));
    if (run_state->paused || run_state->command.status >= 0)
        return;
    unsigned warnings =
        finding_states_update(&run_state->incidents, &verdict, is_snoozed(run_state), input.now_s);

    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (warnings & 1U << kind)
            tell(run_state, &input, kind, &verdict.of[kind], LEVEL_WARN);
    int due = finding_states_due(&run_state->incidents, run_state->settings->grace_s, input.now_s);

    if (due >= 0 || clock_steady_s() >= run_state->next_sync_s ||
        status_hash(&run_state->record) != run_state->published)
        sync_store(run_state);
    if (due < 0 || is_snoozed(run_state))
        return;
    enum action action = tell(run_state, &input, due, &verdict.of[due], LEVEL_ACT);

    finding_states_mark_acted(&run_state->incidents, due, action);
    run_state->cancel = action == ACTION_CANCEL;
    if (action == ACTION_SIGNAL)
        command_signal_all(&run_state->command, run_state->settings->response.signal);
}

static void on_output(void *context, size_t stream, const char *data, size_t length)
{
    struct local_run_state *run_state = context;

    run_state->heard = true;
    if (run_state->command.status < 0 && !run_state->cancel)
        advance_clock(run_state);
    observer_feed(&run_state->observer, stream, data, length, run_state->record.total_s);
}

static void end_if_trial_is_over(struct local_run_state *run_state)
{
    char line[sizeof(struct note)];

    if (run_state->cancel || !extrapolation_is_due(&run_state->record, run_state->settings))
        return;
    extrapolation_mark(&run_state->record, line, sizeof(line));
    note(run_state, line);
    run_state->cancel = true;
}

static void watch(struct local_run_state *run_state)
{
    double next_s = clock_steady_s();

    while (run_state->command.status < 0 && !run_state->cancel) {
        command_wait(&run_state->command, next_s - clock_steady_s(), on_output, run_state);
        advance_clock(run_state);
        if (clock_steady_s() < next_s || run_state->command.status >= 0)
            continue;
        take_poll(run_state);
        judge(run_state);
        end_if_trial_is_over(run_state);
        next_s = clock_steady_s() +
                 observer_interval_s(observation_poll_s(&run_state->observation, run_state->settings->poll_s),
                                     run_state->record.total_s + run_state->record.suspended_s);
    }
}

static void stop(struct local_run_state *run_state)
{
    double deadline_s = clock_steady_s() + kill_wait_s;

    command_signal_all(&run_state->command, SIGTERM);
    command_signal_all(&run_state->command, SIGCONT);
    /* What even SIGKILL does not end is stuck in the kernel, and is left. */
    while (clock_steady_s() < deadline_s + kill_wait_s &&
           (command_signal_all(&run_state->command, clock_steady_s() < deadline_s ? 0 : SIGKILL) ||
            run_state->command.status < 0))
        command_wait(&run_state->command, 0.05, on_output, run_state);
}

static void describe(struct local_run_state *run_state, const struct local_run *request,
                     struct allocation *allocation)
{
    struct record *record = &run_state->record;
    char fingerprint[20];
    int argc = 0;

    while (request->argv[argc])
        argc++;
    record_init(record);
    record->outcome = OUTCOME_RUNNING;
    record->started = record->updated = run_state->target.started;
    run_environment_describe(record, allocation);
    TEXT_FORMAT(record->job, "run-%d", getpid());
    TEXT_FORMAT(record->id, "%s-%s-%.3f", record->node, record->job, record->started);
    TEXT_SET(record->job_name, argc ? basename(request->argv[0]) : "");
    fingerprint_command(argc, request->argv, false, fingerprint, sizeof(fingerprint));
    record_set_workload(record, run_state->settings->workload, fingerprint);
    record_set_action(record, &run_state->settings->response);
    record->verdict.refresh_s = status_refresh_s(run_state->settings);
    TEXT_SET(record->configuration.environment, request->environment);
    TEXT_SET(record->configuration.build, run_state->settings->build);
    record->calibration = *request->calibration;
}

static void conclude(struct local_run_state *run_state, const struct local_run *request)
{
    struct record *record = &run_state->record;
    struct error error;

    command_flush(&run_state->command);
    while (!command_is_flushed(&run_state->command))
        command_wait(&run_state->command, 1, on_output, run_state);
    take_poll(run_state);
    if (run_state->command.status >= 0) {
        judge(run_state);
        record_set_exit(record, run_state->command.status);
    }
    run_state->sync.want_sigill_advice = record->illegal_instruction;
    if (record->illegal_instruction)
        sync_store(run_state);
    run_state->observation.progress.cancelled |= run_state->command.interrupted;
    record_conclude(record, &run_state->observation);
    /* Only now, so that a first run in a container can still go by the host's baseline. */
    if (!request->environment && run_environment_name())
        TEXT_SET(record->configuration.environment, run_environment_name());
    *request->record = *record;
    AUTO_CLOSE int folder = store_open(run_state->sync.store, true, &error);
    AUTO_JSON json_t *timeline =
        timeline_encode(&run_state->timeline, run_state->target.allocation.cpus, &run_state->observer.files);

    if (folder < 0 || store_put_ended(folder, record, &error) < 0)
        fprintf(stderr, OWN_LINE_PREFIX "this run is not recorded: %s\n", error.text);
    else
        explain_end(folder, record, timeline);
}

static int run(struct local_run_state *run_state, const struct local_run *request, struct error *error)
{
    struct target *target = &run_state->target;
    struct allocation allocation;

    *target = (struct target){.started = clock_unix_s(), .whole = true, .root_count = 1};
    describe(run_state, request, &allocation);
    target_take_settings(target, run_state->settings, &allocation);
    if (observer_init(&run_state->observer, target) < 0)
        return fail_memory(error);
    if (!getcwd(target->directory, sizeof(target->directory)))
        TEXT_SET(target->directory, ".");
    run_state->clock_s = clock_steady_s();
    int r = command_start(&run_state->command, request->argv, error);

    if (r < 0)
        return r;
    target->roots[0] = run_state->command.supervisor;
    struct notice slow = record_slow_node(&run_state->record);

    tell_notice(run_state, &slow);
    sync_store(run_state);
    watch(run_state);
    if (run_state->cancel)
        stop(run_state);
    conclude(run_state, request);
    bool stopped =
        run_state->cancel || (record_stopped_by(&run_state->record) && run_state->record.exit_status > 128);

    return stopped ? EXIT_STOPPED : (int)run_state->record.exit_status;
}

int supervise(const struct local_run *request, struct error *error)
{
    AUTO_FREE struct local_run_state *run_state = calloc(1, sizeof(*run_state));

    if (!run_state)
        return fail_memory(error);
    run_state->settings = request->settings;
    run_state->command.signals = -1;
    run_state->sync.want_baseline = run_state->sync.want_sigill_advice = true;
    TEXT_FORMAT(run_state->sync.store, "%s", request->store);
    baseline_init(&run_state->baseline);
    int r = run(run_state, request, error);

    command_close(&run_state->command);
    observer_free(&run_state->observer);
    timeline_release(&run_state->timeline);
    return r;
}
