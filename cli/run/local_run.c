#include "cli/run/local_run.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/run/command.h"
#include "cli/run/local_survey.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/config/policy.h"
#include "common/linux/cgroup.h"
#include "common/linux/node.h"
#include "common/model/fingerprint.h"
#include "common/store/store.h"
#include "common/store/store_sync.h"
#include "watchdogd/job/drive.h"
#include "watchdogd/observe/observer.h"
#include "watchdogd/observe/timeline.h"
#include "watchdogd/report/page.h"

/* As timeout(1) has it. */
enum { EXIT_STOPPED = 124 };
static const double kill_wait_s = 5;

struct local_driver {
    const struct local_run *request;
    struct job_model job;
    struct command command;
    struct observer observer;
    struct local_survey survey;
    struct timeline timeline;
    struct target target;
    struct observation observation;
    struct sync_result synced;
    struct error store_failure;
    bool heard; /* output since the last poll */
};

/* Fills in the record's names and configuration, and the CPUs that the command has, within any quota. */
static void describe_machine(struct record *record, struct allocation *allocation)
{
    double quota = quota_cpus();
    struct node_description node;
    struct subject subject;
    struct cpus cpus = {0};

    node_host_name(record->node, sizeof(record->node));
    subject_name_user(&subject, getuid());
    TEXT_SET(record->user, subject.user);
    node_describe("", &node);
    TEXT_SET(record->configuration.node_class, node.class_name);
    isa_of_node(record->features);
    cpus_of_thread(&cpus, 0);
    record->configuration.nodes = 1;
    record->configuration.cpus = (int64_t)fmin(cpus_count(&cpus), ceil(quota));
    record->booking.cpu_quota = quota < cpus_count(&cpus) ? quota : 0;
    *allocation = (struct allocation){.asked = record->booking.cpu_quota > 0 ? record->configuration.cpus : 0,
                                      .siblings_known = true};
    cpus_format(&cpus, allocation->cpus, sizeof(allocation->cpus));
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value && value[0];
}

/* A read-only container may have none of its runtime's marks. The kernel's first namespace has a fixed inode.
 */
static bool has_own_processes(void)
{
    static const ino_t first_namespace = 0xeffffffc;
    struct stat status;

    return process_stat_entry(PROCESS_SELF, "ns/pid", &status) == 0 && status.st_ino != first_namespace;
}

/* NULL on a host. */
static const char *environment_name(void)
{
    /* The kubelet sets it in every container, whatever the manifest says. */
    if (is_set("KUBERNETES_SERVICE_HOST"))
        return "kubernetes";
    if (access("/run/.containerenv", F_OK) == 0 || access("/.dockerenv", F_OK) == 0 || has_own_processes() ||
        is_set("APPTAINER_CONTAINER") || is_set("SINGULARITY_CONTAINER"))
        return "container";
    return NULL;
}

static void poll_command(struct local_driver *driver)
{
    struct observation *seen = &driver->observation;

    driver->target.now_s = driver->job.record.total_s;
    driver->target.calm = job_is_calm(&driver->job);
    driver->target.last = driver->command.status >= 0;
    observer_poll(&driver->observer, &driver->target, seen);
    timeline_poll(&driver->timeline, &driver->observer.processes, driver->observer.files.tracker,
                  driver->target.now_s);
    timeline_note_gpus(&driver->timeline, &driver->observer.gpus, driver->target.now_s);
    /* A command whose reader has paused, as a pager does, is as good as suspended. */
    seen->activity.paused |= command_is_held_up(&driver->command) && !driver->heard;
    seen->progress.cancelled |= driver->command.interrupted;
    driver->heard = false;
}

static void file_record(struct local_driver *driver)
{
    struct record *record = driver->request->record;
    struct error error;

    *record = driver->job.record;
    /* Only now, so that a first run in a container can still go by the host's baseline. */
    if (!driver->request->environment && environment_name())
        TEXT_SET(record->configuration.environment, environment_name());
    AUTO_CLOSE int folder = store_open(driver->request->store, true, &error);
    AUTO_JSON json_t *timeline =
        timeline_encode(&driver->timeline, driver->target.allocation.cpus, &driver->observer.files);

    if (folder < 0 || store_put_ended(folder, record, &error) < 0)
        fprintf(stderr, OWN_LINE_PREFIX "this run is not recorded: %s\n", error.text);
    else
        explain_end(folder, record, timeline);
}

static void survey_command(struct local_driver *driver, enum reach reach)
{
    struct survey_request request;

    local_survey_stop(&driver->survey);
    if (reach == REACH_NONE)
        return;
    survey_request_init(&request, &driver->job.settings, driver->job.record.started);
    TEXT_SET(request.node, driver->job.record.node);
    request.roots[request.root_count++] = driver->command.supervisor;
    local_survey_start(&driver->survey, &request);
}

/* A cancel is carried out by the caller of the machine, which sees that the run is `stopped`. */
static void carry_out(void *context, const struct job_effect *effect, struct job_input *answer)
{
    struct local_driver *driver = context;

    if (effect->type == EFFECT_PRINT) {
        fprintf(stderr, "%s\n", effect->text);
    } else if (effect->type == EFFECT_POLL) {
        poll_command(driver);
        answer->observation = &driver->observation;
    } else if (effect->type == EFFECT_SURVEY) {
        survey_command(driver, effect->reach);
    } else if (effect->type == EFFECT_SYNC) {
        answer->code = sync_with_store(driver->request->store, "", &effect->sync, &driver->job.record,
                                       &driver->synced, &driver->store_failure);
        answer->text = driver->store_failure.text;
        answer->synced = &driver->synced;
    } else if (effect->type == EFFECT_SIGNAL) {
        command_signal_all(&driver->command, (int)driver->job.signal);
    } else if (effect->type == EFFECT_FILE) {
        file_record(driver);
    }
}

static void feed(struct local_driver *driver, struct job_input input)
{
    input.now_s = input.type == INPUT_ENDED ? driver->job.clock_s : clock_steady_s();
    input.unix_s = clock_unix_s();
    input.was_suspended = driver->command.resumed;
    driver->command.resumed = false;
    job_drive(&driver->job, &input, carry_out, driver);
}

static bool is_running(const struct local_driver *driver)
{
    return driver->command.status < 0 && !driver->job.stopped;
}

static void on_output(void *context, size_t stream, const char *data, size_t length)
{
    struct local_driver *driver = context;

    driver->heard = true;
    if (is_running(driver))
        feed(driver, (struct job_input){.type = INPUT_CLOCK});
    observer_feed(&driver->observer, stream, data, length, driver->job.record.total_s);
}

static void watch(struct local_driver *driver)
{
    for (double next_s = clock_steady_s(); is_running(driver);) {
        double wait_s = driver->survey.period_s > 0 ? fmin(driver->survey.period_s / 2, 0.5) : INFINITY;
        struct survey survey;

        command_wait(&driver->command, fmin(wait_s, next_s - clock_steady_s()), on_output, driver);
        feed(driver, (struct job_input){.type = INPUT_CLOCK});
        if (is_running(driver) && local_survey_read(&driver->survey, &survey))
            feed(driver, (struct job_input){.type = INPUT_SURVEYED, .survey = &survey});
        if (clock_steady_s() >= next_s && is_running(driver)) {
            feed(driver, (struct job_input){.type = INPUT_TICK});
            next_s = clock_steady_s() + job_tick_s(&driver->job, clock_steady_s());
        }
    }
}

static void let_save(struct local_driver *driver)
{
    const struct checkpoint *checkpoint = &driver->job.settings.checkpoint;
    double deadline_s = clock_steady_s() + checkpoint->wait_s;

    if (!checkpoint->signal || driver->job.cause != CAUSE_FINDING ||
        driver->observation.progress.nan.strength)
        return;
    command_signal_all(&driver->command, checkpoint->signal);
    while (clock_steady_s() < deadline_s && command_signal_all(&driver->command, 0))
        command_wait(&driver->command, 0.05, on_output, driver);
}

static void stop(struct local_driver *driver)
{
    let_save(driver);
    double deadline_s = clock_steady_s() + kill_wait_s;

    command_signal_all(&driver->command, SIGTERM);
    command_signal_all(&driver->command, SIGCONT);
    /* What even SIGKILL does not end is stuck in the kernel, and is left. */
    while (clock_steady_s() < deadline_s + kill_wait_s &&
           (command_signal_all(&driver->command, clock_steady_s() < deadline_s ? 0 : SIGKILL) ||
            driver->command.status < 0))
        command_wait(&driver->command, 0.05, on_output, driver);
}

static void describe(const struct local_run *request, struct record *record, struct allocation *allocation,
                     char *command)
{
    char fingerprint[20];
    int argc = 0;

    while (request->argv[argc])
        argc++;
    describe_machine(record, allocation);
    TEXT_FORMAT(record->job, "run-%d", getpid());
    TEXT_FORMAT(record->id, "%s-%s-%.3f", record->node, record->job, record->started);
    TEXT_SET(record->job_name, argc ? basename(request->argv[0]) : "");
    fingerprint_command(argc, request->argv, false, fingerprint, sizeof(fingerprint));
    record_set_workload(record, request->settings->workload, "", fingerprint);
    if (!record->named)
        inputs_describe_command(argc, request->argv, command);
    record_set_action(record, request->settings);
    TEXT_SET(record->configuration.environment, request->environment);
    TEXT_SET(record->configuration.build, request->settings->build);
    record->calibration = *request->calibration;
}

static int run(struct local_driver *driver, struct error *error)
{
    const struct local_run *request = driver->request;
    const struct record *record = &driver->job.record;
    struct target *target = &driver->target;
    struct allocation allocation;

    job_model_init(&driver->job, OUTSIDE_SLURM, request->settings, clock_steady_s(), clock_unix_s());
    driver->job.can_survey = true;
    *target = (struct target){.started = record->started, .whole = true, .root_count = 1};
    describe(request, &driver->job.record, &allocation, target->command);
    target_take_settings(target, request->settings, &allocation);
    if (observer_init(&driver->observer, target) < 0)
        return fail_memory(error);
    if (!getcwd(target->directory, sizeof(target->directory)))
        TEXT_SET(target->directory, ".");
    double sent_s = clock_steady_s();
    int r = command_start(&driver->command, request->argv, error);

    if (r < 0)
        return r;
    target->roots[0] = driver->command.supervisor;
    feed(driver, (struct job_input){.type = INPUT_STARTED, .root = target->roots[0], .sent_s = sent_s});
    watch(driver);
    if (driver->job.stopped)
        stop(driver);
    command_flush(&driver->command);
    while (!command_is_flushed(&driver->command))
        command_wait(&driver->command, 1, on_output, driver);
    struct step_exit end = {.status = driver->command.status};

    feed(driver, (struct job_input){.type = INPUT_ENDED,
                                    .exit = end.status >= 0 ? &end : NULL,
                                    .sent_s = driver->job.clock_s});
    return driver->job.stopped || (record_stopped_by(record) && record->exit_status > 128)
               ? EXIT_STOPPED
               : (int)record->exit_status;
}

int supervise(const struct local_run *request, struct error *error)
{
    AUTO_FREE struct local_driver *driver = calloc(1, sizeof(*driver));

    if (!driver)
        return fail_memory(error);
    driver->request = request;
    driver->command.signals = -1;
    int r = run(driver, error);

    local_survey_stop(&driver->survey);
    command_close(&driver->command);
    observer_free(&driver->observer);
    timeline_release(&driver->timeline);
    return r;
}
