/* A process's arguments or its environment. */
#include <string.h>

#include "common/base/text.h"
#include "common/linux/process.h"

int proc_cmdline_read(int64_t pid, const char *entry, struct proc_cmdline *words)
{
    size_t length = 0;
    size_t count = 0;
    int r = process_read_all(pid, entry, &words->data, &length);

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
