/* The user's batch script: what it asks of sbatch, and a copy that later edits do not change. */
#include <getopt.h>
#include <string.h>

#include "cli/sweep/plan.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/slurm/names.h"

/* Slurm's own default limit. */
enum { SCRIPT_MAX = 4 << 20 };

static int read_directives(struct script *script, char *text, const char *path, struct error *error)
{
    int number = 0;

    for (const char *line = NULL; (line = strsep(&text, "\n"));) {
        const char *options = text_after(line, "#SBATCH");

        number++;
        if (options && wordlist_split(&script->directives, options, error) < 0)
            return fail(error, -EINVAL, "%s:%d: %s", path, number, error->text);
        /* sbatch stops at the first command. */
        if (!strchr("#", line[strspn(line, " \t\r")]))
            break;
    }
    return 0;
}

int script_read(struct script *script, const char *path, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY, &status);
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    int r = fd < 0 ? fd : file_read_all(fd, SCRIPT_MAX, &text, &length);

    *script = (struct script){0};
    if (r < 0)
        return fail(error, r, "cannot read the script %s: %s", path,
                    r == -EINVAL ? "it is not a regular file" : strerror(-r));
    if (!text_after(text, "#!"))
        return fail(error, -EINVAL, "%s is no batch script: its first bytes must be #!%s", path,
                    text_after(text, "\xef\xbb\xbf") ? ", and are a byte-order mark" : "");
    if (strstr(text, "\r\n"))
        return fail(error, -EINVAL, "%s has DOS line ends, which sbatch refuses", path);
    script->hash = hash_bytes(HASH_START, text, length);
    script->names_build = strstr(text, "PREBENCH_BUILD");
    script->names_image = strstr(text, "PREBENCH_IMAGE");
    script->names_threads = strstr(text, "SLURM_CPUS_PER_TASK");
    script->length = length;
    script->text = malloc(length + 1);
    if (!script->text)
        return fail_memory(error);
    memcpy(script->text, text, length + 1);
    return read_directives(script, text, path, error);
}

int script_save(const struct script *script, const char *name, const char *folder, char path[PATH_MAX],
                struct error *error)
{
    text_format(path, PATH_MAX, "%s/script", folder);
    if (dir_make(path, 0700, error) < 0)
        return -EIO;
    int r = text_append(path, PATH_MAX, "/%s", basename(name))
                ? file_replace(AT_FDCWD, path, script->text, script->length, 0)
                : -ENAMETOOLONG;

    return r < 0 ? fail(error, r, "cannot write %s: %s", path, strerror(-r)) : 0;
}

void script_free(struct script *script)
{
    free(script->text);
    wordlist_free(&script->directives);
}

const char *sbatch_option(const struct wordlist *words, const char *name)
{
    /* All of sbatch's letters are needed, or the value in -Jmain would be read as more options. */
    static const char letters[] = "-A:a:B:b:C:c:D:d:e:F:G:Hhi:J:k::L:M:m:N:n:Oo:p:Qq:S:st:uVvWw:x:";
    static const struct option options[] = {{"array", required_argument, NULL, 'a'},
                                            {"wait", no_argument, NULL, 'W'},
                                            {"hold", no_argument, NULL, 'H'},
                                            {"clusters", required_argument, NULL, 'M'},
                                            {"nodes", required_argument, NULL, 'N'},
                                            {"ntasks", required_argument, NULL, 'n'},
                                            {"cpus-per-task", required_argument, NULL, 'c'},
                                            {"ntasks-per-node", required_argument, NULL, 263},
                                            {"wrap", required_argument, NULL, 256},
                                            {"test-only", no_argument, NULL, 257},
                                            {"exclusive", optional_argument, NULL, 258},
                                            {"prebench", required_argument, NULL, 259},
                                            {"prebench-exclusive", required_argument, NULL, 260},
                                            {"prebench-image", required_argument, NULL, 261},
                                            {"prebench-workload", required_argument, NULL, 262},
                                            {0}};
    AUTO_FREE char **argv = calloc(words->count + 2, sizeof(*argv));
    const struct option *wanted = options;
    const char *value = NULL;

    if (!argv || !words->count)
        return NULL;
    while (wanted->name && !text_equal(wanted->name, name))
        wanted++;
    argv[0] = SLURM_SBATCH;
    memcpy(argv + 1, words->word, words->count * sizeof(*argv));
    optind = opterr = 0;
    for (int found = 0; (found = getopt_long((int)words->count + 1, argv, letters, options, NULL)) != -1;)
        if (found == wanted->val)
            value = optarg ? optarg : "";
    return value;
}
