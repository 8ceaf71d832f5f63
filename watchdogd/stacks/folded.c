/* Stacks as flamegraph.pl and speedscope read them. */
#include <math.h>

#include "watchdogd/stacks/export.h"

static void write_name(FILE *to, const char *name)
{
    for (; *name; name++)
        fputc(*name == ';' ? ':' : *name, to);
}

/* The caller frees it. */
static char *fold(const struct cursor *at, const char *const *keys)
{
    size_t user_depth = cursor_user_depth(at);
    char *text = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);

    if (!to)
        return NULL;
    for (; *keys; keys++) {
        fprintf(to, "%s=", *keys);
        write_name(to, cursor_label(at, *keys));
        fputc(';', to);
    }
    write_name(to, cursor_label(at, "process"));
    for (size_t i = 0; i < at->stack->depth; i++) {
        fputc(';', to);
        write_name(to, cursor_function(at, i));
        fputs(i < user_depth ? "" : "_[k]", to);
    }
    fclose(to);
    return text;
}

void folded_write(FILE *to, const struct selection *selection, const char *const *keys)
{
    AUTO_JSON json_t *counters = json_object();
    double period_ns = INFINITY;

    for (struct cursor at = {0}; selection_next(selection, &at);) {
        AUTO_FREE char *line = fold(&at, keys);

        period_ns = fmin(period_ns, (double)at.part->head.period_ns);
        if (line)
            counter_map_add(counters, line, (double)at.stack->ns);
    }
    AUTO_FREE const char **ranking = counter_map_ranking(counters);

    for (size_t i = 0; ranking && ranking[i]; i++)
        fprintf(to, "%s %.0f\n", ranking[i],
                fmax(1, round(counter_map_get(counters, ranking[i]) / period_ns)));
}
