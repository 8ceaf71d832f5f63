#include "common/base/inifile.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* The line limit is that of inih's buffer, less the line end. */
enum { FILE_MAX = 1 << 20, LINE_LENGTH_MAX = INI_MAX_LINE - 3 };

struct parse {
    const struct ini_reader *reader;
    enum { BEFORE_SECTION, IN_SECTION, IN_BAD_SECTION } place;
    int result;
    struct error cause;
};

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    struct parse *parse = context;
    char key[INI_MAX_LINE];
    char copy[INI_MAX_LINE];

    TEXT_FORMAT(key, "%s", name);
    TEXT_FORMAT(copy, "%s", value);
    for (char *at = key; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    if (parse->place == BEFORE_SECTION)
        parse->result = fail(&parse->cause, -EINVAL, "'%s' stands before any [section]", key);
    else if (parse->place == IN_SECTION)
        parse->result = parse->reader->key(parse->reader->context, key, copy, &parse->cause);
    return 1;
}

/* inih would cut a long header short, and says nothing of a section without keys. */
static int read_header(struct parse *parse, char *line)
{
    char *end = strchr(line, ']');

    parse->place = IN_BAD_SECTION;
    if (!end)
        return fail(&parse->cause, -EINVAL, "the section's name has no closing ']'");
    const char *rest = text_trim(end + 1);

    if (*rest && !strchr(";#", *rest))
        return fail(&parse->cause, -EINVAL, "unexpected '%s' after the section's name", rest);
    *end = '\0';
    int r = parse->reader->section(parse->reader->context, text_trim(line + 1), &parse->cause);

    if (r >= 0)
        parse->place = IN_SECTION;
    return r;
}

/* inih gets one line at a time: it reports only a file's first fault, and joins indented lines. */
static int read_line(struct parse *parse, char *line)
{
    if (!*line || strchr(";#", *line))
        return 0;
    if (*line == '[')
        return read_header(parse, line);
    if (strlen(line) > LINE_LENGTH_MAX)
        return fail(&parse->cause, -EINVAL, "the line is longer than %d bytes", LINE_LENGTH_MAX);
    parse->result = 0;
    if (ini_parse_string(line, on_key, parse) != 0)
        return fail(&parse->cause, -EINVAL, "expected 'key = value' or '[section]', not '%s'", line);
    return parse->result;
}

char *inifile_bare_value(char *value)
{
    char *close = value[0] == '"' || value[0] == '\'' ? strrchr(value + 1, value[0]) : NULL;

    for (char *hash = strchr(close ? close : value, '#'); hash; hash = strchr(hash + 1, '#'))
        if (hash == value || hash[-1] == ' ' || hash[-1] == '\t') {
            *hash = '\0';
            break;
        }
    value = text_trim(value);
    if (!close || close[1])
        return value;
    *close = '\0';
    return value + 1;
}

int inifile_read(const char *path, const struct ini_reader *reader, struct error *error)
{
    AUTO_FREE char *text = NULL;
    struct parse parse = {.reader = reader};
    int result = textfile_load(path, FILE_MAX, &text, error);
    char *rest = text;

    for (int number = 1; rest; number++) {
        if (read_line(&parse, text_trim(strsep(&rest, "\n"))) >= 0)
            continue;
        error_write(&parse.cause, 0, "%s:%d: %s", path, number, parse.cause.text);
        if (reader->fault)
            reader->fault(parse.cause.text);
        if (result == 0)
            result = fail(error, -EINVAL, "%s", parse.cause.text);
    }
    return result;
}
