/* What a workload's past runs say about the CPUs that it runs on. Most programs declare no needs, so those
 * are learned from the runs that died of an illegal instruction. It runs with the job's uid and gids, and can
 * block.
 */
#include <string.h>

#include "common/base/text.h"
#include "common/store/node_records.h"
#include "common/store/workload.h"

enum { NODES_NAMED = 6 };

struct node_list {
    int count;
    char text[160];
};

struct sigill_search {
    const struct record *current;
    bool died_here; /* on a CPU with all that this one has, and it has not run well on such a one since */
    char died_job[32];
    char lacking[ISA_LIST_SIZE]; /* what the least capable CPU that did run it has beyond this one */
    struct node_list ran_on;
    struct node_list have_more;
};

static void add_node(struct node_list *list, const char *node)
{
    char item[72];
    char all[sizeof(list->text) + 4];

    TEXT_FORMAT(item, ", %s,", node);
    TEXT_FORMAT(all, ", %s,", list->text);
    if (strstr(all, item) || ++list->count > NODES_NAMED + 1)
        return;
    TEXT_APPEND(list->text, "%s%s", list->text[0] ? ", " : "", list->count > NODES_NAMED ? "..." : node);
}

static int on_run(void *context, const struct record *run)
{
    struct sigill_search *search = context;
    const char *here = search->current->features;
    char beyond[ISA_LIST_SIZE];

    if (run->illegal_instruction && isa_meets(run->features, here)) {
        search->died_here = true;
        TEXT_SET(search->died_job, run->job);
    }
    if (run->outcome != OUTCOME_FINISHED || !run->features[0])
        return 0;
    if (!isa_missing(run->features, here, beyond)) {
        search->died_here = false;
        return 0;
    }
    add_node(&search->ran_on, run->node);
    if (!search->lacking[0] || strlen(beyond) < strlen(search->lacking))
        TEXT_SET(search->lacking, beyond);
    return 0;
}

static void on_node(void *context, const struct node_record *node)
{
    struct sigill_search *search = context;

    if (node_has_features(node->description.flags, search->lacking))
        add_node(&search->have_more, node->node);
}

static void advise(struct sigill_search *search, const char *store, const char *service_user,
                   struct notice *notice)
{
    const char *here = search->current->features;

    if (search->ran_on.count) {
        TEXT_APPEND(notice->reason, "; it did run on %s, where the CPU also has %.150s", search->ran_on.text,
                    search->lacking);
    } else if (isa_next_level(here) && isa_missing(isa_next_level(here), here, search->lacking)) {
        AUTO_CLOSE int site = node_records_open(store, service_user, NULL);

        TEXT_APPEND(notice->reason, "; it was probably built for %s or later, of which this CPU lacks %.150s",
                    isa_next_level(here), search->lacking);
        if (site >= 0)
            node_records_walk(site, on_node, NULL, search, NULL);
        if (search->have_more.count)
            TEXT_APPEND(notice->reason, "; nodes that have them: %s", search->have_more.text);
    } else {
        TEXT_APPEND(notice->reason,
                    "; it may have been built for another maker's CPU, or have trapped on an error");
    }
    TEXT_SET(notice->advice, "Declare its needs with --prebench-require, or pick a build by $PREBENCH_ISA");
}

void sigill_advice_find(int folder, const char *store, const char *service_user, const struct record *record,
                        struct notice *notice)
{
    struct sigill_search search = {.current = record};

    if (!record->illegal_instruction && !workload_met_illegal_instruction(folder, record->workload))
        return;
    workload_walk(folder, record->workload, &(struct record_visitor){.record = on_run, .context = &search},
                  NULL);
    if (record->illegal_instruction) {
        TEXT_SET(notice->kind, "illegal_instruction");
        TEXT_FORMAT(notice->reason, "a program died of an illegal instruction (SIGILL) on %s, an %s CPU",
                    record->node, isa_level(record->features));
    } else if (search.died_here) {
        TEXT_SET(notice->kind, "cpu_history");
        TEXT_FORMAT(notice->reason,
                    "in job %s this workload died of an illegal instruction on a CPU like that of %s",
                    search.died_job, record->node);
    } else {
        return;
    }
    advise(&search, store, service_user, notice);
}
