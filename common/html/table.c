#include "common/html/table.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/html/html.h"

static int count_letters(const char *text)
{
    int count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void table_add(struct table *table, const char *heading, const char *text)
{
    bool first_row = table->cell_count == table->columns && !text_equal(heading, table->headings[0]);
    size_t length = table->length + strlen(text) + 1;

    if (length > table->size && !table->failed) {
        char *larger = realloc(table->text, length + length / 2);

        table->failed = !larger;
        table->text = larger ? larger : table->text;
        table->size = length + length / 2;
    }
    if (table->failed)
        return;
    if (first_row && table->columns < TABLE_COLUMNS_MAX)
        table->headings[table->columns++] = heading;
    int *width = &table->widths[table->cell_count++ % table->columns];

    *width = MAX(*width, count_letters(text));
    memcpy(table->text + table->length, text, length - table->length);
    table->length = length;
}

void table_add_number(struct table *table, const char *heading, const char *format, double value)
{
    char text[64];

    TEXT_FORMAT(text, format, value);
    table_add(table, heading, isfinite(value) ? text : table->unknown ? table->unknown : "");
}

static bool is_number(const struct table *table, size_t column)
{
    return table->headings[column][0] == '>';
}

/* For each cell in turn, with *at starting from table->text. Row 0 is the headings. */
static const char *next_cell(const struct table *table, size_t row, size_t column, const char **at)
{
    const char *cell = *at;

    if (!row)
        return table->headings[column] + is_number(table, column);
    *at += strlen(cell) + 1;
    return cell;
}

static size_t count_rows(const struct table *table, int widths[TABLE_COLUMNS_MAX])
{
    for (size_t column = 0; column < table->columns; column++) {
        int heading = count_letters(table->headings[column] + is_number(table, column));

        widths[column] = table->widths[column] ? MAX(table->widths[column], heading) : 0;
    }
    return table->columns ? 1 + table->cell_count / table->columns : 0;
}

void table_print(FILE *to, const struct table *table)
{
    int widths[TABLE_COLUMNS_MAX];
    size_t rows = count_rows(table, widths);
    const char *at = table->text;

    for (size_t row = 0; row < rows; row++) {
        /* Spaces are owed until there is text, so that no line ends in them. */
        int owed = 0;

        for (size_t column = 0; column < table->columns; column++) {
            const char *text = next_cell(table, row, column, &at);
            int padding = widths[column] - count_letters(text);

            if (!widths[column])
                continue;
            owed += is_number(table, column) ? padding : 0;
            for (; *text; text++, owed = 0)
                fprintf(to, "%*s%c", owed, "", row ? *text : toupper((unsigned char)*text));
            owed += 2 + (is_number(table, column) ? 0 : padding);
        }
        fputc('\n', to);
    }
}

void table_write_html(FILE *to, const struct table *table)
{
    int widths[TABLE_COLUMNS_MAX];
    size_t rows = count_rows(table, widths);
    const char *at = table->text;

    fputs("<div class=\"scroll\"><table>\n", to);
    for (size_t row = 0; row < rows; row++) {
        const char *tag = row ? "td" : "th";

        fputs("<tr>", to);
        for (size_t column = 0; column < table->columns; column++) {
            const char *text = next_cell(table, row, column, &at);

            if (widths[column])
                html_printf(to, is_number(table, column) ? "<%s class=\"number\">%s</%s>" : "<%s>%s</%s>",
                            tag, text, tag);
        }
        fputs("</tr>\n", to);
    }
    fputs("</table></div>\n", to);
}

void table_free(struct table *table)
{
    free(table->text);
    *table = (struct table){0};
}
