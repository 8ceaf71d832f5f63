#include "watchdogd/observe/container_runtime.h"

#include <limits.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/podman.h"
#include "common/linux/process.h"
#include "common/model/record.h"

#define IS_ONE_OF(word, ...) (text_index((const char *[]){__VA_ARGS__, NULL}, word) >= 0)

static enum role podman_role(const struct proc_cmdline *line)
{
    int at = podman_verb_at(line->word);
    const char *verb = at ? line->word[at] : NULL;

    return IS_ONE_OF(verb, "load", "pull", "import")   ? ROLE_LOADS
           : IS_ONE_OF(verb, "run", "start", "create") ? ROLE_RUNS
           : IS_ONE_OF(verb, "exec", "attach")         ? ROLE_JOINS
                                                       : ROLE_NONE;
}

static enum role apptainer_role(const struct proc_cmdline *line)
{
    size_t at = 1;

    while (at < line->count && line->word[at][0] == '-')
        at += IS_ONE_OF(line->word[at], "-c", "--config") ? 2 : 1;
    const char *verb = at < line->count ? line->word[at] : NULL;

    return IS_ONE_OF(verb, "pull")                   ? ROLE_LOADS
           : IS_ONE_OF(verb, "run", "exec", "shell") ? ROLE_RUNS
                                                     : ROLE_NONE;
}

/* The apptainer command becomes this program, and calls itself "Apptainer runtime parent: IMAGE". Returns
 * what follows those words. */
static const char *starter_title(const struct process *process, struct proc_cmdline *line)
{
    if (!IS_ONE_OF(process->name, "starter", "starter-suid") ||
        proc_cmdline_read(process->id.pid, "cmdline", line) < 0)
        return NULL;
    const char *rest = text_after(line->word[0], "Apptainer runtime parent");

    return rest ? rest : text_after(line->word[0], "Singularity runtime parent");
}

enum role container_runtime_role(const struct process *process)
{
    CLEANUP(proc_cmdline_free) struct proc_cmdline line = {0};
    bool podman = text_equal(process->name, "podman");

    if (text_equal(process->name, "prebench-image"))
        return ROLE_CHECKS;
    if (!podman && !IS_ONE_OF(process->name, "apptainer", "singularity"))
        return starter_title(process, &line) ? ROLE_RUNS : ROLE_NONE;
    if (proc_cmdline_read(process->id.pid, "cmdline", &line) < 0)
        return ROLE_NONE;
    return podman ? podman_role(&line) : apptainer_role(&line);
}

bool container_runtime_is_container(const struct process *process, const struct process *parent)
{
    static const char *const helpers[] = {"starter", "squashfuse", "fuse-overlayfs", "fuse2fs", "gocryptfs"};
    CLEANUP(proc_cmdline_free) struct proc_cmdline line = {0};

    if (process->state == 'Z')
        return false;
    /* It starts some hundredths of a second before its container, and stays while that is cleaned up. */
    if (text_equal(process->name, "conmon"))
        return true;
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        if (text_after(process->name, helpers[i]))
            return false;
    const char *title = parent ? starter_title(parent, &line) : NULL;

    /* Apptainer unpacks an image in a container of its own. */
    return title && !text_after(title, ": tmp-rootfs-");
}

/* The monitor does not know the image. The storage's list, two folders above the bundle, has it. */
static void find_in_storage(const char *bundle, const char *id, const char *list, struct image_facts *facts)
{
    struct stat status;
    char path[PATH_MAX];

    TEXT_FORMAT(path, "%s/../../%s", bundle, list);
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY, &status);
    AUTO_FREE char *data = NULL;
    size_t length = 0;

    if (fd < 0 || file_read_all(fd, 16 << 20, &data, &length) < 0)
        return;
    AUTO_JSON json_t *containers = json_loadb(data, length, 0, NULL);

    for (size_t i = 0; i < json_array_size(containers); i++) {
        const json_t *container = json_array_get(containers, i);

        if (text_equal(json_text_at(container, "id"), id)) {
            AUTO_JSON json_t *metadata = json_loads(json_text_at(container, "metadata"), 0, NULL);

            image_short_name(json_text_at(metadata, "image-name"), facts->name, sizeof(facts->name));
        }
    }
}

void container_runtime_describe(const struct process *process, const struct process *parent,
                                struct image_facts *facts)
{
    CLEANUP(proc_cmdline_free) struct proc_cmdline line = {0};
    const char *title = parent ? starter_title(parent, &line) : NULL;

    if (title) {
        TEXT_SET(facts->name, title + strspn(title, ": "));
    } else if (!line.data && proc_cmdline_read(process->id.pid, "cmdline", &line) == 0) {
        const char *bundle = proc_cmdline_value(&line, "-b");

        facts->copied = strstr(bundle, "/vfs-containers/");
        find_in_storage(bundle, proc_cmdline_value(&line, "-c"), "containers.json", facts);
        find_in_storage(bundle, proc_cmdline_value(&line, "-c"), "volatile-containers.json", facts);
    }
}
