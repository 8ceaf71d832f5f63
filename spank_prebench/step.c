#include "spank_prebench/step.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/ipc/message.h"
#include "common/linux/node.h"
#include "common/linux/process.h"
#include "common/model/fingerprint.h"
#include "common/model/sampling.h"
#include "common/slurm/names.h"
#include "common/slurm/scrontab.h"
#include "spank_prebench/calibration/launch_calibration.h"
#include "spank_prebench/outline.h"
#include "spank_prebench/place.h"

#define CALIBRATE_VARIABLE "SLURM_PREBENCH_CALIBRATE"
#define VERBOSE_VARIABLE "SLURM_PREBENCH_SHOW_CALIBRATION"
#define PROFILE_VARIABLE "SLURM_PREBENCH_PROFILE"

static const int64_t step_extern = 0xfffffffc;
static const int64_t step_interactive = 0xfffffffa;
enum { RERUN_NOTE_WAIT_MS = 10000, REQUEUE_WAIT_MS = 60000, CHECKPOINT_WAIT_MS = 60000 };

/* The steps of a heterogeneous job have their component's id, and the script its leader's. */
static bool runs_under_watched_script(spank_t spank)
{
    int64_t script = job_number(spank, BATCH_VARIABLE);

    return script && (script == job_item(spank, S_JOB_ID) || script == job_number(spank, "SLURM_JOB_ID"));
}

static int identify(spank_t spank, struct step *step)
{
    struct subject *subject = &step->start.subject;
    gid_t *groups = NULL;
    int count = 0;
    uid_t uid = 0;
    gid_t gid = 0;

    if (spank_get_item(spank, S_JOB_UID, &uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &gid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count) != ESPANK_SUCCESS ||
        identity_set(&step->identity, uid, gid, groups, (size_t)count) < 0)
        return -EINVAL;
    subject_set_uid(subject, uid);
    job_text(spank, "SLURM_JOB_PARTITION", subject->partition, sizeof(subject->partition));
    job_text(spank, "SLURM_JOB_QOS", subject->qos, sizeof(subject->qos));
    job_text(spank, "SLURM_JOB_ACCOUNT", subject->account, sizeof(subject->account));
    return 0;
}

static bool should_register(spank_t spank, const struct step *step)
{
    if (step->start.under_batch)
        return true;
    /* One node decides for a step. */
    if (step->start.step_id != STEP_BATCH && job_item(spank, S_JOB_NODEID) != 0)
        return false;
    /* Only the controller knows for sure which sections apply; the daemon asks it. */
    return policy_may_watch(&step->policy, &step->start.subject, &step->settings);
}

/* A slow name service would delay every launch. So it is asked only where a section for a user or a group can
 * matter, and once for the record of a job that is on. */
static void decide(spank_t spank, const struct plugin *plugin, struct step *step)
{
    const struct policy *policy = &step->policy;
    const struct identity *owner = &step->identity;
    struct subject *subject = &step->start.subject;

    policy_resolve(policy, subject, &plugin->options, &step->settings);
    bool by_name = policy_has_names(policy) &&
                   (step->start.under_batch || policy_may_watch(policy, NULL, &step->settings));

    step->switched_off = by_name && off_switch_consult(policy, step->node, &step->off_switch);
    if (by_name && !step->switched_off) {
        policy_identify(policy, owner->uid, owner->groups, owner->group_count, subject);
        policy_resolve(policy, subject, &plugin->options, &step->settings);
    }
    step->registers = should_register(spank, step);
    if (!by_name && (step->registers || step->settings.enabled || policy->switched_off))
        step->switched_off = off_switch_consult(policy, step->node, &step->off_switch);
    if (step->registers && step->settings.enabled && !step->switched_off && !step->start.under_batch &&
        !policy_has_scope(policy, SCOPE_USER))
        subject_name_user(subject, owner->uid);
}

/* A watched script's options are withheld from its steps, which calibrate and sample the job's other nodes.
 * So variables carry the choices. The user can change those, so they count as options under the policy's
 * locks. */
static void inherit_from_script(spank_t spank, struct step *step)
{
    int64_t mode = job_number(spank, CALIBRATE_VARIABLE);
    struct options inherited = {0};
    struct settings settings;

    inherited.value[SETTING_CALIBRATE] = mode == CALIBRATE_FRESH ? "fresh" : mode ? "on" : "off";
    inherited.value[SETTING_PROFILE] = job_number(spank, PROFILE_VARIABLE) ? "always" : "off";
    policy_resolve(&step->policy, &step->start.subject, &inherited, &settings);
    step->settings.calibrate = settings.calibrate;
    step->settings.profiling = settings.profiling;
}

static void hand_down_to_steps(spank_t spank, const struct settings *settings)
{
    char mode[8];

    TEXT_FORMAT(mode, "%d", settings->calibrate);
    spank_setenv(spank, CALIBRATE_VARIABLE, mode, 1);
    job_set(spank, VERBOSE_VARIABLE, settings_keep_quiet(settings, "slow_node") ? NULL : "1");
    job_set(spank, PROFILE_VARIABLE, settings->profiling == PROFILING_ALWAYS ? "1" : NULL);
}

/* From slurmstepd's own environment: the job's copy is the user's to set. Before 22.05 Slurm puts no name
 * there, and the default is then the daemon's. */
static void name_node(struct step *step)
{
    TEXT_SET(step->node, getenv("SLURMD_NODENAME"));
    if (!step->node[0])
        node_host_name(step->node, sizeof(step->node));
}

/* A script picks its program by it, so the user's own holds with prebench off too. */
static void pass_on_build(spank_t spank, const struct step *step)
{
    const struct settings *settings = &step->settings;

    if (settings->origin[SETTING_BUILD] == ORIGIN_USER ||
        (settings->build[0] && settings->enabled && !step->start.under_batch))
        spank_setenv(spank, "PREBENCH_BUILD", settings->build, 1);
}

void step_prepare(spank_t spank, struct plugin *plugin, struct step *step)
{
    struct step_start *start = &step->start;
    char job[16];

    step->stepd = getpid();
    start->job_id = step->exit.job_id = job_item(spank, S_JOB_ID);
    start->step_id = step->exit.step_id = job_item(spank, S_JOB_STEPID);
    /* Neither the placeholder step nor salloc's shell is a computation. */
    if (start->step_id == step_extern || start->step_id == step_interactive)
        return;
    bool batch = start->step_id == STEP_BATCH;

    if (batch) {
        plugin_recover_options(spank, plugin);
        place_correct_tasks(spank);
        spank_unsetenv(spank, BATCH_VARIABLE);
        spank_unsetenv(spank, RUN_VARIABLE);
    }
    plugin_load_policy(plugin, &step->policy, &step->policy_fault);
    if (identify(spank, step) < 0)
        return;
    start->under_batch = !batch && runs_under_watched_script(spank);
    start->on_other_node = !batch && job_item(spank, S_JOB_NODEID) != 0;
    start->nodes = job_item(spank, S_JOB_NNODES);
    start->cpus = (int64_t)job_item(spank, S_JOB_TOTAL_TASK_COUNT) * job_item(spank, S_STEP_CPUS_PER_TASK);
    step->tasks_left = job_item(spank, S_JOB_LOCAL_TASK_COUNT);
    step->has_peers = job_item(spank, S_JOB_TOTAL_TASK_COUNT) > 1;
    outline_prepare(spank, start, &step->outline);
    name_node(step);
    decide(spank, plugin, step);
    pass_on_build(spank, step);
    if (step->switched_off) {
        /* The daemon must still know the steps of a script that it already watches. */
        step->registers &= start->under_batch;
        image_pass_on(&step->image, &step->settings);
        return;
    }
    if (batch && step->registers && step->settings.enabled) {
        TEXT_FORMAT(job, "%lld", (long long)start->job_id);
        spank_setenv(spank, BATCH_VARIABLE, job, 1);
        TEXT_FORMAT(start->mark, "%llx", (unsigned long long)random_bits());
        spank_setenv(spank, RUN_VARIABLE, start->mark, 1);
        plugin_withhold_options(spank);
        hand_down_to_steps(spank, &step->settings);
    }
    if (start->under_batch)
        inherit_from_script(spank, step);
    bool enabled = step->settings.enabled || start->under_batch;

    step->samples = enabled && !batch && step->settings.profiling == PROFILING_ALWAYS;
    step->calibrates = enabled && step->settings.calibrate != CALIBRATE_OFF;
    if (step->calibrates)
        step->turns = calibration_open_turns(&step->policy, step->node);
    const struct launch_context context = {step->node, &step->policy, start, &plugin->options,
                                           &step->settings};

    launch_prepare(spank, &step->launch, &context);
    image_prepare(spank, &step->image, &context);
}

static bool is_leader(spank_t spank, const struct step *step)
{
    return !step->start.under_batch && job_item(spank, S_TASK_ID) == 0 &&
           (step->start.step_id == STEP_BATCH || job_item(spank, S_JOB_NODEID) == 0);
}

void step_reserve(spank_t spank, struct step *step)
{
    step->reserved = -1;
    stat("/", &step->root_dir);
    if (step->registers && is_leader(spank, step))
        step->reserved = root_socket_reserve(&step->policy, step->node, step->identity.uid);
}

/* Returns the connection, for a reply. */
static int send_to_daemon(const struct step *step, const char *type, json_t *message, pid_t sender,
                          struct error *error)
{
    AUTO_CLOSE int fd = root_socket_connect(&step->policy, step->node, error);
    int r = fd < 0 ? fd : message_send_for(fd, type, message, sender);

    if (fd >= 0 && r < 0)
        return fail(error, r, "cannot reach the daemon: %s", strerror(-r));
    return r < 0 ? r : take_fd(&fd);
}

/* In slurmstepd's name: with SlurmdParameters=contain_spank, some of its hooks run in a child that exits at
 * once. A failure shows again in task_init, where the user can be told. */
static void post(const struct step *step, const char *type, json_t *message)
{
    int fd = send_to_daemon(step, type, message, step->stepd, NULL);

    close_fd(&fd);
    json_decref(message);
}

void step_register(spank_t spank, const struct plugin *plugin, struct step *step)
{
    if (!step->registers || step->announced)
        return;
    step->announced = true;
    process_read_entry(job_item(spank, S_TASK_PID), "cgroup", step->start.cgroups,
                       sizeof(step->start.cgroups));
    json_t *message = fields_encode(step_start_fields, &step->start);

    json_object_set_new(message, "identity", identity_encode(&step->identity));
    json_object_set_new(message, "options", options_encode(&plugin->options));
    post(step, "start", message);
}

static void claim_file(int fd, char path[PATH_MAX], int64_t *size)
{
    struct stat status;
    char link[32];

    PROCESS_PATH(link, PROCESS_SELF, "fd/%d", fd);
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && readlink(link, path, PATH_MAX - 1) > 0)
        *size = status.st_size;
}

static void make_claim(spank_t spank, const struct step *step, struct claim *claim)
{
    bool batch = step->start.step_id == STEP_BATCH;
    char **argv = NULL;
    int argc = 0;

    claim->job_id = step->start.job_id;
    claim->step_id = step->start.step_id;
    job_text(spank, "SLURM_JOB_USER", claim->user, sizeof(claim->user));
    job_text(spank, "SLURM_JOB_NAME", claim->job_name, sizeof(claim->job_name));
    /* sbatch sets no variable for a script from standard input, and Slurm names it so. */
    if (batch && !claim->job_name[0])
        TEXT_SET(claim->job_name, SLURM_SBATCH);
    spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
    if (!batch && argc > 0)
        TEXT_SET(claim->program, basename(argv[0]));
    if (!getcwd(claim->directory, sizeof(claim->directory)))
        claim->directory[0] = '\0';
    /* A rule's inputs stay unknown, so that its baseline stops no job: its wildcards and its workflow's
     * configuration can give it any amount of work. */
    if (!batch || argc < 1 ||
        !fingerprint_rule(argv[0], claim->directory, claim->rule, claim->fingerprint,
                          sizeof(claim->fingerprint))) {
        fingerprint_command(argc, argv, batch, claim->fingerprint, sizeof(claim->fingerprint));
        inputs_describe_command(argc, argv, claim->command);
    }
    /* Slurm may send the signal a minute early. */
    if (job_get(spank, SIGNAL_TIME_VARIABLE))
        claim->signal_lead_s = (double)job_number(spank, SIGNAL_TIME_VARIABLE) + 60;
    claim->outline = step->outline;
    outline_complete(spank, &step->start, &claim->outline);
    claim_file(STDOUT_FILENO, claim->output, &claim->output_from);
    claim_file(STDERR_FILENO, claim->errors, &claim->errors_from);
}

/* Returns false if none came in time. Waiting is safe in task_init alone. */
static bool await_note(int daemon, int wait_ms, char *text, size_t size)
{
    struct pollfd wait = {.fd = daemon, .events = POLLIN};
    AUTO_JSON json_t *note = NULL;
    bool came = daemon >= 0 && poll(&wait, 1, wait_ms) > 0 && message_receive(daemon, &note, NULL) == 0;

    text_set(text, size, json_text_at(note, "text"));
    return came;
}

/* The daemon first says why this is a rerun. Then, if it finds better nodes, it requeues the job, which ends
 * this process; if not, it says why. */
static void hear_daemon(int daemon, const struct claim *claim)
{
    char text[2048] = "";

    if (claim->rerun && !await_note(daemon, RERUN_NOTE_WAIT_MS, text, sizeof(text)))
        TEXT_FORMAT(text, "this is a rerun; if prebench asked for it, `prebench report %lld` says why",
                    (long long)claim->job_id);
    plugin_release_lines(text);
    if ((claim->missing[0] || claim->leaves) && await_note(daemon, REQUEUE_WAIT_MS, text, sizeof(text)) &&
        text[0])
        plugin_say("%s", text);
}

/* In one task of the whole step. `claim` has what the launch found. */
static void introduce(spank_t spank, const struct plugin *plugin, const struct step *step,
                      struct claim *claim)
{
    struct error error;

    if (step->registers) {
        make_claim(spank, step, claim);
        AUTO_JSON json_t *message = fields_encode(claim_fields, claim);
        AUTO_CLOSE int daemon = step->reserved;

        /* The daemon may have been restarted since. */
        if (daemon < 0 || message_send(daemon, "claim", message) < 0) {
            close_fd(&daemon);
            daemon = send_to_daemon(step, "claim", message, getpid(), &error);
        }
        hear_daemon(daemon, claim);
        if (daemon < 0 && step->settings.enabled && !claim->refused)
            plugin_say("this job runs unwatched: %s", error.text);
    }
    if (step->switched_off && options_any(&plugin->options))
        plugin_say("an admin has switched prebench off, so this job runs without it%s%s",
                   step->off_switch.reason[0] ? ": " : "", step->off_switch.reason);
    if (step->policy_fault.text[0] && step->settings.enabled)
        plugin_say("the site's policy has a fault, which its admin should fix: %s", step->policy_fault.text);
    if (plugin->option_fault.text[0])
        plugin_say("ignoring %s", plugin->option_fault.text);
    plugin_say_overruled(&step->settings);
}

/* Returns whether this is the task that calibrated the node for its job. It may wait. */
static bool calibrate(spank_t spank, const struct step *step, bool leads, struct calibration_outcome *outcome)
{
    bool multi_node = leads && job_number(spank, "SLURM_JOB_NUM_NODES") > 1;
    char directory[PATH_MAX];
    char scratch[PATH_MAX];
    char hosts[4096];

    job_text(spank, "TMPDIR", scratch, sizeof(scratch));
    job_text(spank, "SLURM_JOB_NODELIST", hosts, sizeof(hosts));
    struct launch_calibration request = {
        .policy = &step->policy,
        .node = step->node,
        .asked = {.job_id = step->start.job_id,
                  .step_id = step->start.step_id,
                  .fresh = step->settings.calibrate == CALIBRATE_FRESH},
        .restart = job_number(spank, "SLURM_RESTART_COUNT"),
        .turns = step->turns,
        .first_task = job_item(spank, S_TASK_ID) == 0 && !step->start.under_batch,
        .dirs = {getcwd(directory, sizeof(directory)), scratch},
        .hosts = multi_node ? hosts : NULL,
    };

    if (!calibration_launch(&request, outcome))
        return false;
    if (multi_node && step->start.step_id == STEP_BATCH)
        TEXT_APPEND(outcome->line, "; the rest of %.200s is unchecked, unless srun starts a task there",
                    hosts);
    return true;
}

/* The daemon samples a batch script by itself, but it learns of a step from the step's first task on the
 * node. */
static void ask_for_sampling(spank_t spank, const struct step *step)
{
    const struct step_start *start = &step->start;
    struct sampling_request sampling = {OCCASION_ALWAYS, start->job_id,
                                        start->under_batch ? -1 : start->step_id, .time = clock_unix_s()};
    int64_t job_id = start->under_batch ? job_number(spank, BATCH_VARIABLE) : start->job_id;
    char task[16];

    sampling_run_key(job_id, job_number(spank, "SLURM_RESTART_COUNT"), sampling.step_id, sampling.run);
    job_text(spank, "SLURM_ARRAY_TASK_ID", task, sizeof(task));
    TEXT_FORMAT(sampling.job, "%lld%s%s",
                (long long)(task[0] ? job_number(spank, "SLURM_ARRAY_JOB_ID") : job_id), task[0] ? "_" : "",
                task);
    TEXT_SET(sampling.account, start->subject.account);
    AUTO_JSON json_t *message = fields_encode(sampling_request_fields, &sampling);
    AUTO_CLOSE int daemon = message_connect(&step->policy, step->node, NULL);

    if (daemon >= 0)
        message_send(daemon, "profile", message);
}

/* Pyxis enters its container in task_init. There, prebench's programs and sockets are out of reach. */
static void check_plugin_order(spank_t spank, const struct step *step)
{
    struct stat now;

    if ((step->settings.enabled || step->start.under_batch) && !step->switched_off &&
        job_item(spank, S_TASK_GLOBAL_ID) == 0 && stat("/", &now) == 0 &&
        !file_is_same(&now, &step->root_dir))
        plugin_say(
            "another plugin has already put this step into a container, where prebench cannot check the "
            "node; an admin should move prebench above that plugin in plugstack.conf");
}

bool step_enter(spank_t spank, const struct plugin *plugin, struct step *step)
{
    bool batch = step->start.step_id == STEP_BATCH;
    bool leads = is_leader(spank, step);
    struct calibration_outcome outcome;
    struct claim claim = {0};

    /* proctrack/linuxproc spares a process that is named slurmstepd, so under that name a task that waits
     * here would outlive its job, until Slurm drains the node. The exec renames it again. */
    prctl(PR_SET_NAME, "prebench-launch");
    claim.scrontab = batch && step->registers && job_argv(spank)[0] && scrontab_wrote(job_argv(spank)[0]);
    /* A rerun's output starts by saying why it is one. */
    claim.rerun = batch && step->registers && step->settings.enabled && !claim.scrontab &&
                  job_number(spank, "SLURM_RESTART_COUNT") > 0;
    if (claim.rerun)
        plugin_hold_lines();
    check_plugin_order(spank, step);
    launch_enter(spank, &step->launch, &claim);
    bool calibrated = step->calibrates && !claim.refused && calibrate(spank, step, leads, &outcome);

    claim.leaves = calibrated && batch && step->settings.slow_node == SLOW_NODE_REQUEUE &&
                   calibration_is_slow(&outcome.answer.calibration);
    /* A healthy job gets one line, however many nodes it has. */
    if (calibrated &&
        (leads || calibration_is_slow(&outcome.answer.calibration) ||
         !settings_keep_quiet(&step->settings, "slow_node") || job_get(spank, VERBOSE_VARIABLE)))
        plugin_say("%s", outcome.line);
    image_enter(spank, &step->image, &claim);
    if (step->samples && job_item(spank, S_TASK_ID) == 0)
        ask_for_sampling(spank, step);
    if (leads)
        introduce(spank, plugin, step, &claim);
    if (claim.refused && batch)
        plugin_say("the job was refused, and has not run");
    return !claim.refused;
}

void step_task_left(spank_t spank, struct step *step)
{
    if (!step->registers)
        return;
    struct step_exit left = step->exit;

    left.task = job_item(spank, S_TASK_GLOBAL_ID);
    left.status = job_item(spank, S_TASK_EXIT_STATUS);
    /* The first to leave, and the first to fail. */
    if (step->has_peers &&
        (step->tasks_left == job_item(spank, S_JOB_LOCAL_TASK_COUNT) || (left.status && !step->exit.status)))
        post(step, "task", fields_encode(step_exit_fields, &left));
    if (step->exit.status == 0)
        step->exit = left;
    step->tasks_left--;
}

/* A script that exits on its checkpoint signal must not count as completed, which would start the jobs that
 * depend on it. So the step stays until the daemon hangs up, which it does at once unless it is about to
 * requeue or cancel the job. Slurm's watch for unkillable steps is over by this hook. */
static void post_end(const struct step *step)
{
    AUTO_JSON json_t *message = fields_encode(step_exit_fields, &step->exit);
    AUTO_CLOSE int daemon = send_to_daemon(step, "end", message, step->stepd, NULL);
    double until_s = clock_steady_s() + CHECKPOINT_WAIT_MS / 1000.0;

    while (daemon >= 0 && step->start.step_id == STEP_BATCH && step->settings.checkpoint.signal &&
           clock_steady_s() < until_s && poll(&(struct pollfd){.fd = daemon, .events = POLLIN}, 1, 1000) <= 0)
        continue;
}

void step_finish(spank_t spank, struct step *step)
{
    json_t *containers = image_finish(spank, &step->image);

    if (containers) {
        json_object_set_new(containers, "identity", identity_encode(&step->identity));
        post(step, "containers", containers);
    }
    /* A step whose tasks never ran has no outcome; the daemon sees for itself that it has gone. */
    if (step->announced && step->tasks_left == 0)
        post_end(step);
    launch_free(&step->launch);
    if (step->calibrates)
        close_fd(&step->turns);
    policy_free(&step->policy);
    identity_free(&step->identity);
}
