#include "common/base/wordlist.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"

static const char spaces[] = " \t\r\n";

void wordlist_add(struct wordlist *words, const char *format, ...)
{
    char **longer = reallocarray(words->word, words->count + 2, sizeof(*longer));
    va_list arguments;

    if (!longer) {
        words->failed = true;
        return;
    }
    words->word = longer;
    va_start(arguments, format);
    if (vasprintf(&longer[words->count], format, arguments) >= 0)
        words->count++;
    else
        words->failed = true;
    va_end(arguments);
    longer[words->count] = NULL;
}

void wordlist_free(struct wordlist *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->word[i]);
    free(words->word);
    *words = (struct wordlist){0};
}

int wordlist_split(struct wordlist *words, const char *line, struct error *error)
{
    AUTO_FREE char *word = malloc(strlen(line) + 1);

    if (!word)
        return fail_memory(error);
    while (*(line += strspn(line, spaces)) && *line != '#') {
        size_t length = 0;
        char quote = '\0';

        for (; *line && (quote || !strchr(spaces, *line)); line++)
            if (*line == quote)
                quote = '\0';
            else if (!quote && strchr("'\"", *line))
                quote = *line;
            else if (*line == '\\' && line[1] && (!quote || (quote == '"' && strchr("\"\\$`", line[1]))))
                word[length++] = *++line;
            else
                word[length++] = *line;
        if (quote)
            return fail(error, -EINVAL, "a quote is never closed");
        wordlist_add(words, "%.*s", (int)length, word);
    }
    return words->failed ? fail_memory(error) : 0;
}

void wordlist_append_quoted(char *text, size_t size, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    const char *quote = word[0] && !word[strspn(word, plain)] ? "" : "'";

    text_append(text, size, "%s", quote);
    for (; *word; word++)
        text_append(text, size, *word == '\'' ? "'\\%c'" : "%c", *word);
    text_append(text, size, "%s", quote);
}
