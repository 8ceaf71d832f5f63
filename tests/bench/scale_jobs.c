/* Stands in for slurmstepd and the plugin, so that a bench can give the real daemon more jobs than a small
 * machine could launch through Slurm. Each job is a real tree of processes, with its own output.
 *   scale-jobs NODE FIRST_ID COUNT AT_ONCE USERS SCRIPT */
#include <string.h>
#include <sys/wait.h>

#include "common/base/file.h"
#include "common/base/identity.h"
#include "common/base/text.h"
#include "common/ipc/message.h"
#include "common/linux/cpus.h"

/* The first user that with-cluster makes. */
enum { FIRST_UID = 61001, LAUNCH_PAUSE_US = 15000 };

struct plan {
    struct policy policy;
    const char *node;
    const char *script;
    int64_t first_id, count, at_once, users;
};

/* Closes the connection and frees the message. */
static void post(int daemon, const char *type, json_t *message)
{
    int r = daemon < 0 ? daemon : message_send(daemon, type, message);

    if (r < 0) {
        fprintf(stderr, "scale-jobs: cannot send '%s': %s\n", type, strerror(-r));
        _exit(EXIT_FAILURE);
    }
    close(daemon);
    json_decref(message);
}

static void become_task(const struct plan *plan, int64_t id, const struct identity *identity)
{
    static struct claim claim = {.step_id = STEP_BATCH, .job_name = "scale", .allocation.asked = 1};
    int daemon = root_socket_reserve(&plan->policy, plan->node, identity->uid);
    struct cpus cpus;
    char text[24];

    claim.job_id = id;
    if (identity_assume(identity) < 0 || !getcwd(claim.directory, sizeof(claim.directory)))
        _exit(EXIT_FAILURE);
    TEXT_FORMAT(text, "%lld", (long long)id);
    TEXT_FORMAT(claim.output, "%s/slurm-%s.out", claim.directory, text);
    TEXT_SET(claim.errors, claim.output);
    cpus_of_thread(&cpus, 0);
    cpus_format(&cpus, claim.allocation.cpus, sizeof(claim.allocation.cpus));
    AUTO_CLOSE int output = open(claim.output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    post(daemon, "claim", fields_encode(claim_fields, &claim));
    setenv("SLURM_JOB_ID", text, true);
    setenv(BATCH_VARIABLE, text, true);
    if (output >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        execl(plan->script, plan->script, NULL);
    _exit(EXIT_FAILURE);
}

static void become_stepd(const struct plan *plan, int64_t id)
{
    uid_t uid = FIRST_UID + (uid_t)(id % plan->users);
    struct step_start start = {.job_id = id, .step_id = STEP_BATCH, .nodes = 1, .cpus = 1};
    struct identity identity = {uid, uid, &uid, 1};
    int status = 0;

    TEXT_FORMAT(start.subject.user, "user%u", uid - FIRST_UID + 1);
    file_read_start("/proc/self/cgroup", start.cgroups, sizeof(start.cgroups));
    json_t *message = fields_encode(step_start_fields, &start);

    json_object_set_new(message, "identity", identity_encode(&identity));
    json_object_set_new(message, "options", json_pack("{s:s}", "enabled", "on"));
    post(root_socket_connect(&plan->policy, plan->node, NULL), "start", message);
    if (fork() == 0)
        become_task(plan, id, &identity);
    wait(&status);
    post(root_socket_connect(&plan->policy, plan->node, NULL), "end",
         fields_encode(step_exit_fields, &(struct step_exit){id, STEP_BATCH, 0, status}));
    _exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool next_has_failed(void)
{
    int status = 0;

    return wait(&status) < 0 || status != 0;
}

int main(int argc, char **argv)
{
    static struct plan plan;
    int64_t *numbers[] = {&plan.first_id, &plan.count, &plan.at_once, &plan.users};
    bool failed = argc != 7 || policy_load(&plan.policy, getenv("PREBENCH_CONF"), NULL, NULL) < 0;
    int64_t running = 0;

    for (size_t i = 0; i < COUNT_OF(numbers) && !failed; i++)
        failed = text_to_int(argv[i + 2], 1, INT32_MAX, numbers[i]) < 0;
    if (failed) {
        fputs("Usage: PREBENCH_CONF=FILE scale-jobs NODE FIRST_ID COUNT AT_ONCE USERS SCRIPT\n", stderr);
        return 2;
    }
    plan.node = argv[1];
    plan.script = argv[6];
    for (int64_t i = 0; i < plan.count; i++, running++) {
        for (; running >= plan.at_once; running--)
            failed |= next_has_failed();
        if (fork() == 0)
            become_stepd(&plan, plan.first_id + i);
        usleep(LAUNCH_PAUSE_US);
    }
    for (; running > 0; running--)
        failed |= next_has_failed();
    return failed;
}
