/* Stored profiles and histories, through to the diagnosis, the exports and the page; and environments. */
#include "tests/fuzz/support.h"

#include "common/base/file.h"
#include "tests/fuzz/mutation.h"
#include "watchdogd/profiler/collector.h"
#include "watchdogd/report/page.h"
#include "watchdogd/stacks/diagnosis.h"
#include "watchdogd/stacks/export.h"

static void complete(json_t *object)
{
    AUTO_JSON json_t *head = fields_encode(stacks_head_fields, &(struct stacks_head){.period_ns = 1});

    json_object_update_missing(object, head);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max, unsigned seed)
{
    return mutate_json(data, size, max, seed, complete);
}

/* Root prints other users' profiles on its terminal. */
static void print(const struct run_data *run)
{
    const char *const keys[] = {"rank", "env.A", NULL};
    AUTO_JSON json_t *groups = breakdown_compute(&run->selection, keys);
    AUTO_JSON json_t *body = otlp_encode(&run->selection, 0);
    AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_FREE char *text = NULL;
    struct diagnosis diagnosis;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);

    REQUIRE(to && body && pprof_write(nowhere, &run->selection) == 0);
    diagnose(&run->selection, &run->record, &diagnosis);
    fputs(diagnosis.text, to);
    folded_write(to, &run->selection, keys);
    breakdown_write(to, groups);
    REQUIRE(fclose(to) == 0 && is_printable(text, true));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct run_data run;
    AUTO_JSON json_t *object = json_loadb((const char *)data, size, 0, NULL);
    AUTO_JSON json_t *labels = json_object();
    AUTO_FREE char *environment = calloc(1, size + 1);
    AUTO_FREE struct stored_timeline *timeline = timeline_decode(object);
    CLEANUP(stacks_free) struct stacks stacks = {0};

    REQUIRE(environment);
    memcpy(environment, data, size);
    labels_from_environment(environment, size, "A*, B", labels);
    record_init(&run.record);
    run.timeline = timeline;
    run.selection = (struct selection){stacks_decode(&stacks, object, NULL) == 0, &stacks};
    print(&run);
    REQUIRE(page_save("/dev/null", "1", &(struct report_data){.added = 1, .item = {&run}}, NULL) == 0);
    return 0;
}
