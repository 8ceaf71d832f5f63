#include "cli/tables/table.h"

#include <ctype.h>

#include "common/base/text.h"
#include "common/html/html.h"

void sheet_add(struct sheet *sheet, const char *heading, const char *text)
{
    bool first_row = sheet->cells.count == sheet->columns && !text_equal(heading, sheet->headings[0]);

    if (first_row && sheet->columns < SHEET_COLUMNS_MOST)
        sheet->headings[sheet->columns++] = heading;
    wordlist_add(&sheet->cells, "%s", text);
}

static int count_letters(const char *text)
{
    int count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

/* Of its cells, without its heading. */
static int column_width(const struct sheet *sheet, size_t column)
{
    int width = 0;

    for (size_t i = column; i < sheet->cells.count; i += sheet->columns)
        if (count_letters(sheet->cells.word[i]) > width)
            width = count_letters(sheet->cells.word[i]);
    return width;
}

static bool is_number(const struct sheet *sheet, size_t column)
{
    return sheet->headings[column][0] == '>';
}

/* Row 0 is the headings. */
static const char *cell_at(const struct sheet *sheet, size_t row, size_t column)
{
    return row ? sheet->cells.word[(row - 1) * sheet->columns + column]
               : sheet->headings[column] + is_number(sheet, column);
}

static size_t count_rows(const struct sheet *sheet, int widths[SHEET_COLUMNS_MOST])
{
    for (size_t column = 0; column < sheet->columns; column++) {
        int heading = count_letters(cell_at(sheet, 0, column));
        int width = column_width(sheet, column);

        widths[column] = width && heading > width ? heading : width;
    }
    return sheet->columns ? 1 + sheet->cells.count / sheet->columns : 0;
}

void sheet_print(FILE *to, const struct sheet *sheet)
{
    int widths[SHEET_COLUMNS_MOST];
    size_t rows = count_rows(sheet, widths);

    for (size_t row = 0; row < rows; row++) {
        /* Spaces are owed until there is text, so that no line ends in them. */
        int owed = 0;

        for (size_t column = 0; column < sheet->columns; column++) {
            const char *text = cell_at(sheet, row, column);
            int padding = widths[column] - count_letters(text);

            if (!widths[column])
                continue;
            owed += is_number(sheet, column) ? padding : 0;
            for (; *text; text++, owed = 0)
                fprintf(to, "%*s%c", owed, "", row ? *text : toupper((unsigned char)*text));
            owed += 2 + (is_number(sheet, column) ? 0 : padding);
        }
        fputc('\n', to);
    }
}

void sheet_write_html(FILE *to, const struct sheet *sheet)
{
    int widths[SHEET_COLUMNS_MOST];
    size_t rows = count_rows(sheet, widths);

    fputs("<div class=\"scroll\"><table>\n", to);
    for (size_t row = 0; row < rows; row++) {
        const char *tag = row ? "td" : "th";

        fputs("<tr>", to);
        for (size_t column = 0; column < sheet->columns; column++)
            if (widths[column])
                html_printf(to, is_number(sheet, column) ? "<%s class=\"number\">%s</%s>" : "<%s>%s</%s>",
                            tag, cell_at(sheet, row, column), tag);
        fputs("</tr>\n", to);
    }
    fputs("</table></div>\n", to);
}

void sheet_free(struct sheet *sheet)
{
    wordlist_free(&sheet->cells);
}
