#include "common/model/fingerprint.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* Slurm's own limit on a batch script. */
enum { SCRIPT_MAX = 4 << 20 };

/* NULL if the file is no script. The caller frees it. */
static char *read_script(const char *path, size_t *length)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY, &status);
    char *script = NULL;
    char start[2];

    if (fd < 0 || pread(fd, start, sizeof(start), 0) != sizeof(start) || memcmp(start, "#!", 2) != 0 ||
        file_read_all(fd, SCRIPT_MAX, &script, length) < 0)
        return NULL;
    return script;
}

/* FNV's last bytes barely reach its high bits, which are the ones shown. */
static void write_hash(uint64_t hash, char *text, size_t size)
{
    text_format(text, size, "%016" PRIx64, hash_bytes(hash, &hash, sizeof(hash)));
}

void fingerprint_command(int argc, char *const *argv, bool any_name, char *text, size_t size)
{
    size_t length = 0;
    AUTO_FREE char *script = argc > 0 ? read_script(argv[0], &length) : NULL;
    uint64_t hash = script ? hash_bytes(HASH_START, script, length) : HASH_START;

    for (int i = any_name; i < argc; i++)
        hash = hash_text(hash, i ? argv[i] : basename(argv[i]));
    write_hash(hash, text, size);
}

/* The text after `label` and any quote, up to one of `ends`. Returns whether there is any. */
static bool word_after(const char *text, const char *label, const char *ends, char word[PATH_MAX])
{
    const char *at = strstr(text, label);

    at = at ? at + strlen(label) : "";
    at += strspn(at, "'\"");
    text_set_bytes(word, PATH_MAX, at, strcspn(at, ends));
    return word[0];
}

/* Each of its executors for Slurm runs Snakemake again, for one job. --target-jobs came with release 7.17. */
static bool find_snakemake(const char *script, char *name, char *project)
{
    const char *command = strstr(script, " -m snakemake ");

    return command && word_after(command, " --snakefile ", "'\"\n ", project) &&
           (word_after(command, " --target-jobs ", ":'\"\n ", name) ||
            (strstr(script, "\n# properties = {") &&
             word_after(command, " --allowed-rules ", "'\"\n ", name)));
}

/* A task is named "PROCESS (TAG)", in either of two forms. Its folder is two below the project's. */
static bool find_nextflow(const char *script, const char *directory, char *name, char *project)
{
    if (!strstr(script, "\nNXF_DEBUG=") || !(word_after(script, "\n### name: ", "'\n ", name) ||
                                             word_after(script, "\n# NEXTFLOW TASK: ", "\n ", name)))
        return false;
    text_set(project, PATH_MAX, directory);
    for (int depth = 0; depth < 2 && strrchr(project, '/'); depth++)
        *strrchr(project, '/') = '\0';
    return true;
}

bool fingerprint_rule(const char *path, const char *directory, char rule[RULE_SIZE], char *text, size_t size)
{
    size_t length = 0;
    AUTO_FREE char *script = read_script(path, &length);
    char name[PATH_MAX];
    char project[PATH_MAX];
    bool snakemake = script && find_snakemake(script, name, project);

    if (!snakemake && !(script && find_nextflow(script, directory, name, project)))
        return false;
    /* A process's name begins with those of the workflows around it. */
    text_format(rule, RULE_SIZE, "%s:%s", snakemake ? "snakemake" : "nextflow",
                strrchr(name, ':') ? strrchr(name, ':') + 1 : name);
    write_hash(hash_text(hash_text(hash_text(HASH_START, name), project), snakemake ? directory : ""), text,
               size);
    return true;
}
