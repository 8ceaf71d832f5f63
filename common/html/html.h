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

/* As fprintf, where the format is markup and each %s is escaped. Its bytes are cleaned as by text_set, but
 * line ends and tabs stay. It takes no `*`, and no width or precision for a string. */
void html_printf(FILE *to, const char *format, ...) PRINTF(2, 3);

/* Writes a whole page, whose content comes from `body`, to a file ("-" is standard output). The file is not
 * touched until the page is complete.
 *
 * The stylesheet dresses h2, h3, p, ul, pre, details and table, and has these classes:
 *   .cards > .card > .label, .figure, .note    a row of headline figures
 *   .callout                                   may also be .good, .warn or .bad
 *   .scroll > table, .number, .muted           a wide table, a cell of figures, lesser text
 *   .plots > figure                            plots side by side
 * Its colours are --ink, --muted, --paper, --panel, --rule, --good, --warn, --bad and --series-0 to -7. */
int html_save(const char *path, const struct page *page, void (*body)(FILE *to, const void *context),
              const void *context, struct error *error);
