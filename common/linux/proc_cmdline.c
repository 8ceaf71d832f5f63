#include "common/linux/proc_cmdline.h"

#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { CMDLINE_BYTES_MAX = 2 << 20 };

int proc_cmdline_read(int64_t pid, const char *entry, struct proc_cmdline *words)
{
    size_t length = 0;
    size_t count = 0;
    char path[64];

    TEXT_FORMAT(path, "/proc/%lld/%s", (long long)pid, entry);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    int r = fd < 0 ? errno_code() : file_read_all(fd, CMDLINE_BYTES_MAX, &words->data, &length);

    if (r < 0)
        return r;
    for (size_t at = 0; at < length; at += strlen(words->data + at) + 1)
        count++;
    words->word = calloc(count + 1, sizeof(*words->word));
    for (size_t at = 0; words->word && words->count < count; at += strlen(words->data + at) + 1)
        words->word[words->count++] = words->data + at;
    return !words->word ? -ENOMEM : count ? 0 : -ESRCH;
}

const char *proc_cmdline_value(const struct proc_cmdline *words, const char *option)
{
    for (size_t i = 0; i + 1 < words->count; i++)
        if (text_equal(words->word[i], option))
            return words->word[i + 1];
    return "";
}

void proc_cmdline_free(struct proc_cmdline *words)
{
    free(words->word);
    free(words->data);
    *words = (struct proc_cmdline){0};
}
