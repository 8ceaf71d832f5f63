/* A page that stands alone: one file, in light and dark, which can make no request. */
#pragma once

#include "common/base/error.h"

/* `css` and `script` are ours, never a user's, and may be NULL like `subtitle`. */
struct page {
    const char *title;
    const char *subtitle;
    const char *css;
    const char *script; /* runs once the page is read; handlers in attributes are refused by the browser */
};

/* The stylesheet dresses h2, h3, p, ul, dl, pre, code, details and table, and has these classes:
 *   .cards > .card > .label, .figure, .note    a row of headline figures
 *   .callout, .badge, tr                       each may also be .good, .warn or .bad
 *   .scroll > table, .number, .muted           a wide table, a cell of figures, lesser text
 *   .plots > figure                            plots side by side
 * Its colours are --ink, --muted, --paper, --panel, --rule, --good, --warn, --bad and --series-0 to -7. */
void html_begin(FILE *to, const struct page *page);
void html_end(FILE *to, const struct page *page);

/* Safe between tags and in a quoted attribute. Bytes are cleaned as by text_set, but lines and tabs stay. */
void html_text(FILE *to, const char *text);
/* As fprintf, where the format is markup and each %s goes through html_text. It takes no `*`, and no width or
 * precision for a string. */
void html_printf(FILE *to, const char *format, ...) PRINTF(2, 3);

/* Writes a whole page, whose content comes from `body`, to a file ("-" is standard output). The file is not
 * touched until the page is complete. */
int html_save(const char *path, const struct page *page, void (*body)(FILE *to, const void *context),
              const void *context, struct error *error);
