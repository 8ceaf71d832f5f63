#include "cli/sweep/script.h"

#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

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
    return read_directives(script, text, path, error);
}

void script_free(struct script *script)
{
    wordlist_free(&script->directives);
}

const char *sbatch_option(const struct wordlist *options, const char *name, char letter)
{
    const char *value = NULL;

    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->word[i];
        const char *next = i + 1 < options->count ? options->word[i + 1] : "";
        const char *rest = text_after(word, "--") ? text_after(word + 2, name) : NULL;

        if (rest && strchr("=", *rest))
            value = *rest ? rest + 1 : next;
        else if (letter && word[0] == '-' && word[1] == letter)
            value = word[2] ? word + 2 : next;
    }
    return value;
}
