#include "cli/tables/csv.h"

#include <string.h>

#include "common/base/text.h"

/* A spreadsheet may split where we did not mean it to, so a cell can begin after any of these. */
static const char separators[] = ",;";

/* Apostrophes are skipped too, so that taking our own off again leaves the text as it was. */
static bool is_formula(const char *at)
{
    at += strspn(at, " '\"");
    return *at && strchr("=+-@\t\r", *at);
}

static void drop_guards(char *cell)
{
    bool begins = true;

    for (const char *from = cell; (*cell = *from); from++) {
        cell += !(begins && *from == '\'' && is_formula(from + 1));
        begins = strchr(separators, *from);
    }
}

/* Unquotes the cell at csv->rest in place, and returns the character that ended it. */
static int read_cell(struct csv *csv, char **cell, struct error *error)
{
    char *from = csv->rest + strspn(csv->rest, " ");
    char *to = from;
    bool quoted = *from == '"';

    *cell = to;
    for (from += quoted; quoted || (*from && *from != '\n' && *from != csv->separator); from++) {
        if (!*from)
            return fail(error, -EINVAL, "a quote is never closed");
        csv->next_line += *from == '\n';
        if (quoted && *from == '"' && from[1] != '"')
            quoted = false;
        else
            *to++ = *(from += quoted && *from == '"');
    }
    int end = (unsigned char)*from;

    csv->rest = from + (end != '\0');
    *to = '\0';
    *cell = text_trim(*cell);
    drop_guards(*cell);
    return end;
}

int csv_read(struct csv *csv, struct csv_row *row, struct error *error)
{
    if (!*csv->rest)
        return 0;
    *row = (struct csv_row){.line = csv->next_line++};
    for (int end = (unsigned char)csv->separator; end == csv->separator;) {
        if (row->count == CSV_CELLS_MAX)
            return fail(error, -EINVAL, "a row has more than %d cells", CSV_CELLS_MAX);
        end = read_cell(csv, &row->cell[row->count++], error);
        if (end < 0)
            return end;
    }
    return 1;
}

void csv_write_cell(FILE *to, const char *text, char after)
{
    bool quoted = strpbrk(text, ",;\"\n#");

    if (quoted)
        fputc('"', to);
    for (const char *at = text; *at; at++) {
        if ((at == text || strchr(separators, at[-1])) && is_formula(at))
            fputc('\'', to);
        fprintf(to, *at == '"' ? "%c\"" : "%c", *at);
    }
    if (quoted)
        fputc('"', to);
    fputc(after, to);
}
