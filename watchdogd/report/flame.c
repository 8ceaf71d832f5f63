/* Flame graphs for a page of html.h. They are nested boxes, so they need the script only to zoom. */
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/html/html.h"
#include "watchdogd/report/page.h"
#include "watchdogd/stacks/diagnosis.h"

/* Narrower boxes are left out, which bounds the page. */
static const double min_share = 0.001;
enum { BOXES_MAX = 6000 };

struct graph {
    FILE *to;
    bool on_cpu;
    const char *diagnosis;
    double total_ns;
    int boxes;
};

/* A node is {"ns": {NAME: time}, "below": {NAME: node}, "module": of the function that it is}. */
static json_t *descend(json_t *node, const char *name, const char *module, double ns)
{
    json_t *below = json_object_get(node, "below");

    counter_map_add(json_object_get(node, "ns"), name, ns);
    if (!json_object_get(below, name))
        json_object_set_new_nocheck(below, name,
                                    json_pack("{s:{}, s:{}, s:s}", "ns", "below", "module", module));
    return json_object_get(below, name);
}

static void add_stack(json_t *root, const struct cursor *at)
{
    double ns = (double)at->stack->ns;
    char name[300];

    TEXT_SET(name, cursor_label(at, "process"));
    if (cursor_label(at, "rank")[0])
        TEXT_APPEND(name, ", rank %s on %s", cursor_label(at, "rank"), cursor_label(at, "node"));
    json_t *node = descend(descend(root, "all", "", ns), name, "", ns);

    for (size_t i = 0; i < at->stack->depth; i++)
        node = descend(node, cursor_function(at, i), cursor_module(at, i), ns);
}

/* Warm on the CPU and cool off it; one module has one colour. */
static int hue_of(const struct graph *graph, const char *module)
{
    if (text_equal(module, KERNEL_MODULE))
        return 130;
    return (graph->on_cpu ? 5 : 185) + (int)(hash_text(HASH_START, module) % 50);
}

/* A diagnosis says "in NAME" or "from NAME". */
static bool is_diagnosed(const struct graph *graph, const char *name)
{
    const char *text = graph->diagnosis;

    for (const char *at = text; name[0] && (at = strstr(at, name)); at++)
        if (strchr(" ,;.)", at[strlen(name)]) && ((at - text >= 3 && text_after(at - 3, "in ")) ||
                                                  (at - text >= 5 && text_after(at - 5, "from "))))
            return true;
    return false;
}

static void write_calls(struct graph *graph, const json_t *node, double node_ns)
{
    AUTO_FREE const char **ranking = counter_map_ranking(json_object_get(node, "ns"));

    if (!ranking || !ranking[0])
        return;
    fputs("<div class=\"calls\">", graph->to);
    for (size_t i = 0; ranking && ranking[i]; i++) {
        const char *name = ranking[i];
        const json_t *below = json_object_get(json_object_get(node, "below"), name);
        const char *module = json_text_at(below, "module");
        double ns = counter_map_get(json_object_get(node, "ns"), name);

        if (ns < min_share * graph->total_ns || graph->boxes++ >= BOXES_MAX)
            break;
        html_printf(graph->to,
                    "<div class=\"box\" style=\"width:%.2f%%\"><button class=\"%s\" style=\"--hue:%d\" "
                    "tabindex=\"%d\" title=\"%s%s%s: %s, %.1f%%\">%s</button>",
                    100 * ns / node_ns,
                    !module[0]                  ? "plain"
                    : is_diagnosed(graph, name) ? "diagnosed"
                                                : "",
                    hue_of(graph, module), graph->boxes == 1 ? 0 : -1, name, module[0] ? " in " : "", module,
                    DURATION(ns / 1e9), 100 * ns / graph->total_ns, name);
        write_calls(graph, below, ns);
        fputs("</div>", graph->to);
    }
    fputs("</div>", graph->to);
}

void flame_write(FILE *to, const struct selection *selection, bool on_cpu, const char *heading,
                 const char *diagnosis)
{
    AUTO_JSON json_t *root = json_pack("{s:{}, s:{}}", "ns", "below");
    bool others_wait = false;

    /* A launcher has many idle threads, which would crowd the program's out. */
    for (struct cursor at = {0}; !on_cpu && !others_wait && selection_next(selection, &at);)
        others_wait = at.stack->state != THREAD_ON_CPU && !is_launcher_thread(&at);
    for (struct cursor at = {0}; selection_next(selection, &at);)
        if (on_cpu ? at.stack->state == THREAD_ON_CPU
                   : at.stack->state != THREAD_ON_CPU && !(others_wait && is_launcher_thread(&at)))
            add_stack(root, &at);
    struct graph graph = {to, on_cpu, diagnosis, counter_map_get(json_object_get(root, "ns"), "all"), 0};

    if (graph.total_ns <= 0)
        return;
    html_printf(to,
                "<h3>%s</h3>\n<input class=\"search\" type=\"search\" placeholder=\"Find a function\" "
                "aria-label=\"Find a function\"><div class=\"flame\">",
                heading);
    write_calls(&graph, root, graph.total_ns);
    fputs("</div>\n", to);
}
