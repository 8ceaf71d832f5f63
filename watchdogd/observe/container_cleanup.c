#include "watchdogd/observe/container_cleanup.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "common/linux/podman.h"
#include "common/model/record.h"
#include "watchdogd/observe/container_runtime.h"

enum { PODMAN_DEADLINE_S = 120 };

static void container_free(struct container *container)
{
    proc_cmdline_free(&container->arguments);
    proc_cmdline_free(&container->environment);
}

static bool has_word(const struct proc_cmdline *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (text_equal(words->word[i], word))
            return true;
    return false;
}

/* Whether its container has been removed, or has another monitor: it forked, or was started again. */
static bool is_settled(const struct container *container)
{
    struct process monitor;
    char pid[32];

    if (access(proc_cmdline_value(&container->arguments, "-b"), F_OK) < 0)
        return true;
    return file_read_start(proc_cmdline_value(&container->arguments, "--conmon-pidfile"), pid, sizeof(pid)) >
               0 &&
           process_read(strtoll(pid, NULL, 10), &monitor) == 0 && monitor.state != 'Z' &&
           text_equal(monitor.name, "conmon");
}

/* Not a container that the job has only attached to. */
static bool was_started_by(const struct process_set *processes, const struct process *monitor)
{
    for (size_t i = 0; i < processes->count; i++)
        if (processes->member[i].id.started <= monitor->id.started &&
            container_runtime_role(&processes->member[i]) == ROLE_RUNS)
            return true;
    return false;
}

static bool is_known(const struct container_cleanup *cleanup, const struct process *monitor)
{
    for (size_t i = 0; i < cleanup->count; i++)
        if (memcmp(&cleanup->item[i].monitor, &monitor->id, sizeof(monitor->id)) == 0)
            return true;
    return false;
}

/* Once another container starts, the job was not being killed when the earlier ones ended. */
static void forget_ended(struct container_cleanup *cleanup)
{
    for (size_t i = cleanup->count; i-- > 0;)
        if (!process_lives(&cleanup->item[i].monitor)) {
            container_free(&cleanup->item[i]);
            cleanup->item[i] = cleanup->item[--cleanup->count];
        }
}

void container_cleanup_note(struct container_cleanup *cleanup, const struct process_set *processes)
{
    for (size_t i = 0; i < processes->count; i++) {
        const struct process *monitor = &processes->member[i];
        struct container found = {.monitor = monitor->id};

        if (!text_equal(monitor->name, "conmon") || is_known(cleanup, monitor) ||
            !was_started_by(processes, monitor))
            continue;
        forget_ended(cleanup);
        proc_cmdline_read(monitor->id.pid, "environ", &found.environment);
        /* With -e it watches over a `podman exec`. */
        if (cleanup->count < CONTAINERS_MAX &&
            proc_cmdline_read(monitor->id.pid, "cmdline", &found.arguments) == 0 &&
            !has_word(&found.arguments, "-e") && !has_word(&found.arguments, "--exec"))
            cleanup->item[cleanup->count++] = found;
        else
            container_free(&found);
    }
}

/* The monitor lives on, and tidies up as after any end. */
static void kill_container(const struct container *container)
{
    CLEANUP(process_set_free) struct process_set processes = {0};

    process_set_from_ancestry(&processes, &container->monitor, 1, NULL);
    for (size_t i = 0; i < processes.count; i++)
        if (!text_equal(processes.member[i].name, "podman"))
            kill((pid_t)processes.member[i].id.pid, SIGKILL);
}

static void take_environment(char *const *variables)
{
    clearenv();
    for (; variables && *variables; variables++)
        if (podman_heeds(*variables))
            putenv(*variables);
    if (getenv("XDG_RUNTIME_DIR") && !podman_can_use_runtime_dir(getenv("XDG_RUNTIME_DIR")))
        unsetenv("XDG_RUNTIME_DIR");
}

static int run(const char *const *argv, char **output, struct error *error)
{
    struct spawn podman = {.argv = argv};
    int r = spawn_run(&podman, DEADLINE(PODMAN_DEADLINE_S), output, error);

    return r == -ECHILD
               ? fail(error, r, "`podman %s` ended with status %d", argv[1], shell_status(podman.status))
               : r;
}

/* The monitor's exit command has the options that select the storage: podman OPTIONS container cleanup ... ID
 */
static void tidy(const struct container *container)
{
    const struct proc_cmdline *line = &container->arguments;
    AUTO_FREE const char **argv = calloc(line->count + 5, sizeof(*argv));
    size_t count = 0;

    for (size_t i = 0; argv && i + 1 < line->count && !text_equal(line->word[i + 1], "container"); i++)
        if (text_after(line->word[i], "--exit-command"))
            argv[count++] = line->word[++i];
    if (!count)
        return;
    size_t options = count;

    argv[count++] = "container";
    argv[count++] = has_word(line, "--rm") ? "rm" : "cleanup";
    if (has_word(line, "--rm"))
        argv[count++] = "--force";
    argv[count] = proc_cmdline_value(line, "-c");
    take_environment(container->environment.word);
    if (run(argv, NULL, NULL) == -ECHILD) {
        podman_revive(argv, options);
        run(argv, NULL, NULL);
    }
}

/* In a process of its own, since Podman is slow and the observer is about to be ended. */
static void tidy_apart(const struct container_cleanup *cleanup)
{
    pid_t child = fork();

    if (child != 0) {
        if (child > 0)
            waitpid(child, NULL, 0);
        return;
    }
    if (setsid() > 0 && fork() == 0) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            close(fd);
        fill_standard_descriptors();
        for (size_t i = 0; i < cleanup->count; i++)
            tidy(&cleanup->item[i]);
    }
    _exit(EXIT_SUCCESS);
}

void container_cleanup_end(struct container_cleanup *cleanup, bool kills)
{
    for (size_t i = cleanup->count; i-- > 0;) {
        struct container *container = &cleanup->item[i];
        bool lives = process_lives(&container->monitor);

        if (lives && kills)
            kill_container(container);
        if (lives || is_settled(container)) {
            container_free(container);
            *container = cleanup->item[--cleanup->count];
        }
    }
    if (cleanup->count)
        tidy_apart(cleanup);
    container_cleanup_free(cleanup);
}

void container_cleanup_free(struct container_cleanup *cleanup)
{
    while (cleanup->count)
        container_free(&cleanup->item[--cleanup->count]);
}

static int end_labelled(const json_t *container, struct error *error)
{
    const char *id = json_text_at(container, "Id");

    /* Older releases have no `rm --time`, and would wait ten seconds. */
    if (!json_is_true(json_object_get(container, "Exited")))
        run((const char *[]){"podman", "stop", "--time=0", id, NULL}, NULL, NULL);
    if (!json_is_true(json_object_get(container, "AutoRemove")) &&
        !text_equal(json_text_at(container, "ImageID"),
                    json_text_at(json_object_get(container, "Labels"), IMAGE_LABEL)))
        return 0;
    return run((const char *[]){"podman", "rm", "--force", "--ignore", id, NULL}, NULL, error);
}

static int end_all_labelled(const char *step, struct error *error)
{
    AUTO_FREE char *output = NULL;
    char filter[100];

    TEXT_FORMAT(filter, "--filter=label=" STEP_LABEL "=%s", step);
    const char *list[] = {"podman", "ps", "--all", filter, "--format=json", NULL};
    int r = run(list, &output, error);

    if (r == -ECHILD) {
        free(output);
        output = NULL;
        podman_revive(list, 1);
        r = run(list, &output, error);
    }
    AUTO_JSON json_t *containers = r < 0 ? NULL : json_loads(output, 0, NULL);

    for (size_t i = 0; i < json_array_size(containers); i++) {
        const json_t *container = json_array_get(containers, i);

        if (text_equal(json_text_at(json_object_get(container, "Labels"), STEP_LABEL), step) &&
            end_labelled(container, error) < 0)
            r = -ECHILD;
    }
    return r;
}

int serve_containers(const json_t *request, json_t *reply, struct error *error)
{
    const json_t *list = json_object_get(request, "environment");
    AUTO_FREE char **variables = calloc(json_array_size(list) + 1, sizeof(*variables));

    if (!variables || !json_text_at(request, "step")[0])
        return -EBADMSG;
    for (size_t i = 0; i < json_array_size(list); i++)
        variables[i] = json_to_bytes(json_array_get(list, i));
    take_environment(variables);
    int r = end_all_labelled(json_text_at(request, "step"), error);

    clearenv();
    for (size_t i = 0; i < json_array_size(list); i++)
        free(variables[i]);
    return r;
}
