/* prebench baseline list, show and forget. */
#include <math.h>

#include "cli/cli.h"
#include "common/base/array.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/html/table.h"
#include "common/store/workload.h"

/* The runs of one workload on one configuration. */
struct run_group {
    struct configuration configuration;
    char description[CONFIGURATION_TEXT];
    struct samples samples;
    int64_t others; /* runs that give no length */
};

/* A workload's runs come together, so only one workload's groups are in memory at a time. */
struct baseline_listing {
    char workload[WORKLOAD_SIZE];
    struct run_group *groups;
    size_t count;
    bool json, with_runs;
    struct json_stream stream;
    struct table baselines, runs;
};

static json_t *encode_group(const char *workload, const struct run_group *group,
                            const struct baseline *baseline)
{
    AUTO_JSON json_t *figures = fields_encode(baseline_fields, baseline);
    json_t *entry = json_pack("{s:s, s:o, s:I}", "workload", workload, "configuration",
                              fields_encode(configuration_fields, &group->configuration), "other_runs",
                              (json_int_t)group->others);

    json_object_del(figures, "curve");
    json_object_del(figures, "inner_curve");
    json_object_del(figures, "end");
    json_object_del(figures, "node_factor");
    json_object_update(entry, figures);
    return entry;
}

static void list_groups(struct baseline_listing *listing)
{
    struct table *table = &listing->baselines;
    struct baseline baseline;

    for (size_t i = 0; i < listing->count; i++) {
        const struct run_group *group = &listing->groups[i];

        baseline_compute(&group->samples, &baseline);
        if (listing->json) {
            json_stream_item(&listing->stream, "baselines",
                             encode_group(listing->workload, group, &baseline));
            continue;
        }
        table_add(table, "Workload", listing->workload);
        table_add_number(table, ">Good", "%.0f", (double)baseline.runs);
        table_add_number(table, ">Other", "%.0f", (double)group->others);
        table_add(table, ">Typical", baseline.runs ? DURATION(baseline.typical_s) : "-");
        table_add_number(table, ">Spread", "%.0f%%", baseline.runs > 1 ? 100 * baseline.spread : NAN);
        table_add(table, "Configuration", group->description);
    }
    free(listing->groups);
    listing->groups = NULL;
    listing->count = 0;
}

static struct run_group *group_for(struct baseline_listing *listing, const struct record *record)
{
    char description[CONFIGURATION_TEXT];

    configuration_describe(&record->configuration, description, sizeof(description));
    for (size_t i = 0; i < listing->count; i++)
        if (text_equal(listing->groups[i].description, description))
            return &listing->groups[i];
    if (!ARRAY_GROW(listing->groups, listing->count))
        return NULL;
    struct run_group *group = &listing->groups[listing->count++];

    *group = (struct run_group){.configuration = record->configuration};
    TEXT_SET(group->description, description);
    return group;
}

static int on_run(void *context, const struct record *record)
{
    struct baseline_listing *listing = context;

    if (!listing->with_runs && !text_equal(listing->workload, record->workload))
        list_groups(listing);
    TEXT_SET(listing->workload, record->workload);
    struct run_group *group = group_for(listing, record);

    if (!group)
        return -ENOMEM;
    if (record_gives_pace(record))
        samples_add(&group->samples, record);
    group->others += !record_is_good(record) || record_is_partial(record);
    if (listing->with_runs && listing->json) {
        json_stream_item(&listing->stream, "runs", record_encode(record));
    } else if (listing->with_runs) {
        table_add(&listing->runs, "Started", DATE(record->started));
        table_add(&listing->runs, "Job", record->job[0] ? record->job : "(imported)");
        table_add(&listing->runs, "Outcome", outcome_names[record->outcome]);
        table_add(&listing->runs, ">Time", DURATION(record->total_s));
        table_add(&listing->runs, "Configuration", group->description);
    }
    return 0;
}

static void listing_free(struct baseline_listing *listing)
{
    free(listing->groups);
    table_free(&listing->baselines);
    table_free(&listing->runs);
}

static int list_or_show(struct invocation *invocation)
{
    const char *workload = invocation->operands[0];
    CLEANUP(listing_free)
    struct baseline_listing listing = {
        .json = invocation->json, .with_runs = workload, .baselines.unknown = "-"};
    int status =
        cli_walk_runs(invocation, workload, &(struct record_visitor){on_run, cli_warn_damaged, &listing});

    if (status != EXIT_SUCCESS)
        return status;
    list_groups(&listing);
    if (invocation->json) {
        json_stream_list(&listing.stream, "baselines");
        return cli_end_json(&listing.stream);
    }
    if (listing.baselines.failed || listing.runs.failed)
        return cli_fail(EXIT_FAILURE, "out of memory");
    table_print(stdout, &listing.baselines);
    fputs(!listing.baselines.columns ? "No runs are stored yet.\n" : workload ? "\n" : "", stdout);
    table_print(stdout, &listing.runs);
    return EXIT_SUCCESS;
}

static int forget(struct invocation *invocation)
{
    const char *workload = invocation->operands[0];
    struct error error;

    if (workload_check_name(workload, &error) < 0)
        return cli_fail(EXIT_USAGE, "workload: %s", error.text);
    AUTO_CLOSE int folder = cli_open_store(invocation, false, &error);
    int count = folder < 0 ? folder : workload_forget(folder, workload, cli_flag(invocation, "job"), &error);

    if (count == 0 || count == -ENOENT)
        return cli_fail(EXIT_FAILURE, "no such run of the workload '%s' is stored", workload);
    if (count < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (invocation->json)
        return cli_print_json(json_pack("{s:i}", "forgotten", count));
    printf("Forgot %d run%s of %s.\n", count, text_plural(count), workload);
    return EXIT_SUCCESS;
}

const struct subcommand baseline_list_command = {
    .name = "baseline list",
    .summary = "List your workloads and their typical times",
    .run = list_or_show,
};

const struct subcommand baseline_show_command = {
    .name = "baseline show",
    .operands = "WORKLOAD",
    .summary = "Show one workload's baselines and runs",
    .required = 1,
    .run = list_or_show,
};

const struct subcommand baseline_forget_command = {
    .name = "baseline forget",
    .operands = "WORKLOAD",
    .summary = "Drop a workload's runs, so that it is learned afresh",
    .details = "The jobs' reports stay.\n",
    .required = 1,
    .flags = {{"job", "JOB", "drop only this job's runs"}},
    .run = forget,
};
