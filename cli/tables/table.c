#include "cli/tables/table.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

#include "common/base/text.h"
#include "common/html/html.h"

void table_add(struct table *table, const char *heading, const char *text)
{
    bool first_row = table->cells.count == table->columns && !text_equal(heading, table->headings[0]);

    if (first_row && table->columns < TABLE_COLUMNS_MAX)
        table->headings[table->columns++] = heading;
    wordlist_add(&table->cells, "%s", text);
}

void table_add_number(struct table *table, const char *heading, const char *format, double value)
{
    char text[64];

    TEXT_FORMAT(text, format, value);
    table_add(table, heading, isfinite(value) ? text : table->unknown ? table->unknown : "");
}

static int count_letters(const char *text)
{
    int count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static bool is_number(const struct table *table, size_t column)
{
    return table->headings[column][0] == '>';
}

/* Row 0 is the headings. */
static const char *cell_at(const struct table *table, size_t row, size_t column)
{
    return row ? table->cells.word[(row - 1) * table->columns + column]
               : table->headings[column] + is_number(table, column);
}

static size_t count_rows(const struct table *table, int widths[TABLE_COLUMNS_MAX])
{
    for (size_t column = 0; column < table->columns; column++) {
        int heading = count_letters(cell_at(table, 0, column));
        int width = 0;

        for (size_t i = column; i < table->cells.count; i += table->columns)
            width = MAX(width, count_letters(table->cells.word[i]));
        widths[column] = width && heading > width ? heading : width;
    }
    return table->columns ? 1 + table->cells.count / table->columns : 0;
}

void table_print(FILE *to, const struct table *table)
{
    int widths[TABLE_COLUMNS_MAX];
    size_t rows = count_rows(table, widths);

    for (size_t row = 0; row < rows; row++) {
        /* Spaces are owed until there is text, so that no line ends in them. */
        int owed = 0;

        for (size_t column = 0; column < table->columns; column++) {
            const char *text = cell_at(table, row, column);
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

    fputs("<div class=\"scroll\"><table>\n", to);
    for (size_t row = 0; row < rows; row++) {
        const char *tag = row ? "td" : "th";

        fputs("<tr>", to);
        for (size_t column = 0; column < table->columns; column++)
            if (widths[column])
                html_printf(to, is_number(table, column) ? "<%s class=\"number\">%s</%s>" : "<%s>%s</%s>",
                            tag, cell_at(table, row, column), tag);
        fputs("</tr>\n", to);
    }
    fputs("</table></div>\n", to);
}

void table_free(struct table *table)
{
    wordlist_free(&table->cells);
}
