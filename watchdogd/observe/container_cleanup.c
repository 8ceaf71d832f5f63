#include "watchdogd/observe/container_cleanup.h"

#include <fcntl.h>
#include <limits.h>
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

/* The monitor lives on, and cleans up as after any end. */
static void kill_container(const struct container *container)
{
    CLEANUP(process_set_free) struct process_set processes = {0};

    process_set_from_ancestry(&processes, &container->monitor, 1, NULL);
    for (size_t i = 0; i < processes.count; i++)
        if (!text_equal(processes.member[i].name, "podman"))
            kill((pid_t)processes.member[i].id.pid, SIGKILL);
}

/* Podman finds its own helpers by PATH, so the job's is not taken. */
static void take_environment(const json_t *variables)
{
    clearenv();
    for (size_t i = 0; i < json_array_size(variables); i++) {
        AUTO_FREE char *variable = json_to_bytes(json_array_get(variables, i));
        char *value = variable;

        if (variable && podman_heeds(variable) && strsep(&value, "=") && value)
            setenv(variable, value, true);
    }
    setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", true);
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

/* Those of Podman's global options that find a container again, and name no program. */
static const char *const storage_options[] = {"--root",
                                              "--runroot",
                                              "--tmpdir",
                                              "--volumepath",
                                              "--storage-driver",
                                              "--db-backend",
                                              "--cgroup-manager",
                                              "--events-backend",
                                              "--network-backend",
                                              "--network-config-dir",
                                              "--transient-store",
                                              NULL};

/* Adds the container to a list of {"options", "environment", "remove", "ids"}, where those of one storage
 * share an item. The options are those of its monitor's exit command: podman OPTIONS container cleanup ... ID
 */
static void describe(const struct container *container, json_t *list)
{
    const struct proc_cmdline *line = &container->arguments;
    json_t *options = json_object();
    json_t *variables = json_array();
    AUTO_JSON json_t *item = json_pack("{s:o, s:o, s:b, s:[]}", "options", options, "environment", variables,
                                       "remove", has_word(line, "--rm"), "ids");
    size_t at = 0;

    if (!item || !has_word(line, "--exit-command"))
        return;
    /* Each word of that command comes after an --exit-command-arg. */
    for (size_t i = 0; i + 2 < line->count; i++)
        if (text_equal(line->word[i], "--transient-store"))
            json_object_set_new(options, line->word[i], json_string("true"));
        else if (text_index(storage_options, line->word[i]) >= 0)
            json_object_set_new(options, line->word[i], json_from_bytes(line->word[i + 2]));
    for (size_t i = 0; i < container->environment.count; i++)
        if (podman_heeds(container->environment.word[i]))
            json_array_append_new(variables, json_from_bytes(container->environment.word[i]));
    for (; at < json_array_size(list); at++) {
        json_object_set(item, "ids", json_object_get(json_array_get(list, at), "ids"));
        if (json_equal(item, json_array_get(list, at)))
            break;
    }
    if (at == json_array_size(list) && json_object_set_new(item, "ids", json_array()) == 0)
        json_array_append(list, item);
    json_array_append_new(json_object_get(item, "ids"), json_from_text(proc_cmdline_value(line, "-c")));
}

/* See podman_view. */
static bool would_look_rebooted(const json_t *options)
{
    AUTO_FREE char *folder = json_to_bytes(json_object_get(options, "--tmpdir"));
    char mark[PATH_MAX];

    return folder && TEXT_FORMAT(mark, "%s/alive", folder) && access(mark, F_OK) < 0;
}

/* Podman with the global options of one storage, and room for a command after them. */
struct storage_command {
    const char *argv[COUNT_OF(storage_options) + 8];
    size_t count;
};

static int run_reviving(struct storage_command *command, const char *const *words, char **output)
{
    for (size_t i = 0; (command->argv[command->count + i] = words[i]); i++)
        continue;
    int r = run(command->argv, output, NULL);

    if (r != -ECHILD)
        return r;
    if (output) {
        free(*output);
        *output = NULL;
    }
    podman_revive(command->argv, command->count);
    return run(command->argv, output, NULL);
}

/* Podman learns of a container's end from a file that the monitor writes. Without that file it lists the
 * container as running for ever, and `podman stop` does not cure that in every release. */
static void write_exit_file(const json_t *options, const char *id)
{
    static const char killed[] = "137";
    AUTO_FREE char *folder = json_to_bytes(json_object_get(options, "--tmpdir"));
    char path[PATH_MAX];

    if (folder && TEXT_FORMAT(path, "%s/exits/%s", folder, id))
        file_replace(AT_FDCWD, path, killed, strlen(killed), 0);
}

/* A container whose process lives was started again, and is spared. One that has ended has the pid 0. */
static void clean_up_kept(struct storage_command *command, const json_t *options, const char *id)
{
    AUTO_FREE char *output = NULL;
    struct process process;

    if (run_reviving(command, ARGV("container", "inspect", "--format={{.State.Pid}}", "--", id), &output) < 0)
        return;
    int64_t pid = strtoll(output, NULL, 10);

    if (pid > 0 && process_read(pid, &process) == 0 && process.state != 'Z')
        return;
    if (pid > 0)
        write_exit_file(options, id);
    run_reviving(command, ARGV("container", "cleanup", "--rm=false", "--", id), NULL);
}

/* Does for an item of that list what its monitors would have done. */
static void clean_up(const char *podman, const json_t *item)
{
    const json_t *options = json_object_get(item, "options");
    const json_t *ids = json_object_get(item, "ids");
    bool removes = json_is_true(json_object_get(item, "remove"));
    char words[COUNT_OF(storage_options)][PATH_MAX];
    struct storage_command command = {{podman}, 1};

    if (would_look_rebooted(options))
        return;
    for (size_t i = 0; storage_options[i]; i++) {
        AUTO_FREE char *value = json_to_bytes(json_object_get(options, storage_options[i]));

        if (value && TEXT_FORMAT(words[i], "%s=%s", storage_options[i], value))
            command.argv[command.count++] = words[i];
    }
    take_environment(json_object_get(item, "environment"));
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));

        if (id && removes)
            run_reviving(&command, ARGV("container", "rm", "--force", "--", id), NULL);
        else if (id)
            clean_up_kept(&command, options, id);
    }
}

/* In a process of its own, since Podman is slow. Outside Slurm, that is within the user's own limits. */
static void clean_up_apart(const char *podman, const json_t *list)
{
    pid_t child = fork();

    if (child > 0)
        waitpid(child, NULL, 0);
    if (child != 0)
        return;
    if (setsid() > 0 && fork() == 0) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            close(fd);
        fill_standard_descriptors();
        for (size_t i = 0; i < json_array_size(list); i++)
            clean_up(podman, json_array_get(list, i));
    }
    _exit(EXIT_SUCCESS);
}

json_t *container_cleanup_end(struct container_cleanup *cleanup, bool in_slurm)
{
    AUTO_JSON json_t *list = json_array();
    char podman[PATH_MAX] = "";

    for (size_t i = 0; i < cleanup->count; i++) {
        const struct container *container = &cleanup->item[i];
        bool lives = process_lives(&container->monitor);

        if (lives && in_slurm)
            kill_container(container);
        if (lives || is_settled(container))
            continue;
        describe(container, list);
        TEXT_FORMAT(podman, "%s", proc_cmdline_value(&container->arguments, "--exit-command"));
    }
    container_cleanup_free(cleanup);
    if (json_array_size(list) && !in_slurm)
        clean_up_apart(podman, list);
    return json_array_size(list) && in_slurm ? json_incref(list) : NULL;
}

void container_cleanup_free(struct container_cleanup *cleanup)
{
    while (cleanup->count)
        container_free(&cleanup->item[--cleanup->count]);
}

static int end_labelled(const char *podman, const json_t *container, struct error *error)
{
    const char *id = json_text_at(container, "Id");

    /* Older releases have no `rm --time`, and would wait ten seconds. */
    if (!json_is_true(json_object_get(container, "Exited")))
        run(ARGV(podman, "stop", "--time=0", id), NULL, NULL);
    if (!json_is_true(json_object_get(container, "AutoRemove")) &&
        !text_equal(json_text_at(container, "ImageID"),
                    json_text_at(json_object_get(container, "Labels"), IMAGE_LABEL)))
        return 0;
    return run(ARGV(podman, "rm", "--force", "--ignore", id), NULL, error);
}

static int end_all_labelled(const char *podman, const char *step, struct error *error)
{
    AUTO_FREE char *output = NULL;
    char filter[100];

    TEXT_FORMAT(filter, "--filter=label=" STEP_LABEL "=%s", step);
    const char *list[] = {podman, "ps", "--all", filter, "--format=json", NULL};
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
            end_labelled(podman, container, error) < 0)
            r = -ECHILD;
    }
    return r;
}

int container_cleanup_serve(const json_t *request, struct error *error)
{
    AUTO_FREE char *path = json_to_bytes(json_object_get(request, "podman"));
    const char *podman = path && path[0] ? path : "podman";
    const char *step = json_text_at(request, "step");
    const json_t *abandoned = json_object_get(request, "abandoned");
    char view[PODMAN_VIEW_SIZE];

    for (size_t i = 0; i < json_array_size(abandoned); i++)
        clean_up(podman, json_array_get(abandoned, i));
    take_environment(json_object_get(request, "environment"));
    podman_view(getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), view);
    /* An older plugin sends no view. */
    if (json_object_get(request, "view") && !text_equal(json_text_at(request, "view"), view))
        return fail(error, -EXDEV, "the job had a /tmp of its own, or Podman's runtime folder has gone");
    return step[0] ? end_all_labelled(podman, step, error) : 0;
}
