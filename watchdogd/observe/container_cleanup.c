#include "watchdogd/observe/container_cleanup.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/capture.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/podman.h"
#include "watchdogd/observe/container_runtime.h"

enum { PODMAN_DEADLINE_MS = 120000 };

static void leftover_free(struct leftover *leftover)
{
    words_free(&leftover->arguments);
    words_free(&leftover->environment);
}

static bool has_word(const struct words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (text_equal(words->word[i], word))
            return true;
    return false;
}

/* Whether its container has been removed, or has another monitor: it forked, or was started again. */
static bool is_settled(const struct leftover *leftover)
{
    struct process monitor;
    char pid[32];

    if (access(words_value(&leftover->arguments, "-b"), F_OK) < 0)
        return true;
    return file_read_start(words_value(&leftover->arguments, "--conmon-pidfile"), pid, sizeof(pid)) > 0 &&
           process_read(strtoll(pid, NULL, 10), &monitor) == 0 && monitor.state != 'Z' &&
           text_equal(monitor.name, "conmon");
}

/* Not a container that the job has only attached to. */
static bool was_started_by(const struct family *family, const struct process *monitor)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->member[i].id.started <= monitor->id.started &&
            engine_role(&family->member[i]) == ROLE_RUNS)
            return true;
    return false;
}

static bool is_known(const struct leftovers *leftovers, const struct process *monitor)
{
    for (size_t i = 0; i < leftovers->count; i++)
        if (memcmp(&leftovers->item[i].monitor, &monitor->id, sizeof(monitor->id)) == 0)
            return true;
    return false;
}

/* Once another container starts, the job was not being killed when the earlier ones ended. */
static void forget_ended(struct leftovers *leftovers)
{
    for (size_t i = leftovers->count; i-- > 0;)
        if (!process_lives(&leftovers->item[i].monitor)) {
            leftover_free(&leftovers->item[i]);
            leftovers->item[i] = leftovers->item[--leftovers->count];
        }
}

void leftovers_note(struct leftovers *leftovers, const struct family *family)
{
    for (size_t i = 0; i < family->count; i++) {
        const struct process *monitor = &family->member[i];
        struct leftover found = {.monitor = monitor->id};

        if (!text_equal(monitor->name, "conmon") || is_known(leftovers, monitor) ||
            !was_started_by(family, monitor))
            continue;
        forget_ended(leftovers);
        words_read(monitor->id.pid, "environ", &found.environment);
        /* With -e it watches over a `podman exec`. */
        if (leftovers->count < LEFTOVERS_MOST &&
            words_read(monitor->id.pid, "cmdline", &found.arguments) == 0 &&
            !has_word(&found.arguments, "-e") && !has_word(&found.arguments, "--exec"))
            leftovers->item[leftovers->count++] = found;
        else
            leftover_free(&found);
    }
}

/* The monitor lives on, and tidies up as after any end. */
static void kill_container(const struct leftover *leftover)
{
    CLEANUP(family_free) struct family family = {0};

    family_from_ancestry(&family, &leftover->monitor, 1, NULL);
    for (size_t i = 0; i < family.count; i++)
        if (!text_equal(family.member[i].name, "podman"))
            kill((pid_t)family.member[i].id.pid, SIGKILL);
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
    AUTO_FREE char *unwanted = NULL;
    int r = capture((char *const *)argv, environ, PODMAN_DEADLINE_MS, output ? output : &unwanted, error);

    return r > 0 ? fail(error, -ECHILD, "`podman %s` ended with status %d", argv[1], r) : r;
}

/* The monitor's exit command has the options that select the storage: podman OPTIONS container cleanup ... ID
 */
static void tidy(const struct leftover *leftover)
{
    const struct words *line = &leftover->arguments;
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
    argv[count] = words_value(line, "-c");
    take_environment(leftover->environment.word);
    if (run(argv, NULL, NULL) == -ECHILD) {
        podman_revive(argv, options);
        run(argv, NULL, NULL);
    }
}

/* In a process of its own, since Podman is slow and the observer is about to be ended. */
static void tidy_apart(const struct leftovers *leftovers)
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
        for (size_t i = 0; i < leftovers->count; i++)
            tidy(&leftovers->item[i]);
    }
    _exit(EXIT_SUCCESS);
}

void leftovers_end(struct leftovers *leftovers, bool kills)
{
    for (size_t i = leftovers->count; i-- > 0;) {
        struct leftover *leftover = &leftovers->item[i];
        bool lives = process_lives(&leftover->monitor);

        if (lives && kills)
            kill_container(leftover);
        if (lives || is_settled(leftover)) {
            leftover_free(leftover);
            *leftover = leftovers->item[--leftovers->count];
        }
    }
    if (leftovers->count)
        tidy_apart(leftovers);
    leftovers_free(leftovers);
}

void leftovers_free(struct leftovers *leftovers)
{
    while (leftovers->count)
        leftover_free(&leftovers->item[--leftovers->count]);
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

int errand_containers(const json_t *request, json_t *reply, struct error *error)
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
