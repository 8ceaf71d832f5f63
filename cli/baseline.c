/* prebench baseline list, show and forget. */
#include "cli/cli.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/store/workload.h"

/* The runs of one workload on one configuration. */
struct group {
    char workload[WORKLOAD_SIZE];
    struct configuration configuration;
    char description[CONFIGURATION_TEXT];
    struct samples samples;
    int64_t others; /* runs that feed no baseline */
};

struct survey {
    struct group *groups;
    size_t count;
    json_t *runs; /* if they are wanted */
};

static struct group *group_for(struct survey *survey, const struct record *record)
{
    struct group group = {.configuration = record->configuration};

    TEXT_SET(group.workload, record->workload);
    configuration_describe(&record->configuration, group.description, sizeof(group.description));
    /* A workload's runs come together. */
    for (size_t i = survey->count; i-- > 0 && text_equal(survey->groups[i].workload, group.workload);)
        if (text_equal(survey->groups[i].description, group.description))
            return &survey->groups[i];
    struct group *groups = reallocarray(survey->groups, survey->count + 1, sizeof(*groups));

    if (!groups)
        return NULL;
    survey->groups = groups;
    groups[survey->count] = group;
    return &groups[survey->count++];
}

static int on_run(void *context, const struct record *record)
{
    struct survey *survey = context;
    struct group *group = group_for(survey, record);

    if (!group)
        return -ENOMEM;
    if (record->outcome == OUTCOME_FINISHED)
        samples_add(&group->samples, record);
    else
        group->others++;
    if (survey->runs)
        json_array_append_new(survey->runs, record_encode(record));
    return 0;
}

static void survey_free(struct survey *survey)
{
    free(survey->groups);
    json_decref(survey->runs);
}

static json_t *encode_groups(const struct survey *survey)
{
    json_t *list = json_array();

    for (size_t i = 0; i < survey->count; i++) {
        const struct group *group = &survey->groups[i];
        struct baseline baseline;

        baseline_compute(&group->samples, &baseline);
        AUTO_JSON json_t *figures = fields_encode(baseline_fields, &baseline);
        json_t *entry = json_pack("{s:s, s:o, s:I}", "workload", group->workload, "configuration",
                                  fields_encode(configuration_fields, &group->configuration), "other_runs",
                                  (json_int_t)group->others);

        json_object_del(figures, "curve");
        json_object_update(entry, figures);
        json_array_append_new(list, entry);
    }
    return list;
}

static void print_groups(const struct survey *survey)
{
    printf("%-24s %4s %5s %9s %6s  %s\n", "WORKLOAD", "GOOD", "OTHER", "TYPICAL", "SPREAD", "CONFIGURATION");
    for (size_t i = 0; i < survey->count; i++) {
        const struct group *group = &survey->groups[i];
        struct baseline baseline;
        char spread[16] = "-";

        baseline_compute(&group->samples, &baseline);
        if (baseline.runs > 1)
            TEXT_FORMAT(spread, "%.0f%%", 100 * baseline.spread);
        printf("%-24s %4lld %5lld %9s %6s  %s\n", group->workload, (long long)baseline.runs,
               (long long)group->others, baseline.runs ? DURATION(baseline.typical_s) : "-", spread,
               group->description);
    }
}

static void print_runs(const json_t *runs)
{
    static const char format[] = "%-19s %-12s %-13s %9s  %s\n";
    struct record record;
    char description[CONFIGURATION_TEXT];

    putchar('\n');
    printf(format, "STARTED", "JOB", "OUTCOME", "TIME", "CONFIGURATION");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        record_decode(&record, json_array_get(runs, i), NULL);
        configuration_describe(&record.configuration, description, sizeof(description));
        printf(format, DATE(record.started), record.job[0] ? record.job : "(imported)",
               outcome_names[record.outcome], DURATION(record.total_s), description);
    }
}

static int list_or_show(struct invocation *invocation)
{
    const char *workload = invocation->operands[0];
    CLEANUP(survey_free) struct survey survey = {.runs = workload ? json_array() : NULL};
    int status =
        cli_walk_runs(invocation, workload, &(struct record_visitor){on_run, cli_warn_damaged, &survey});

    if (status != EXIT_SUCCESS)
        return status;
    if (invocation->json)
        return cli_print_json(
            json_pack("{s:o, s:O*}", "baselines", encode_groups(&survey), "runs", survey.runs));
    if (survey.count)
        print_groups(&survey);
    else
        puts("No runs are stored yet.");
    if (workload)
        print_runs(survey.runs);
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
    .operands = "",
    .summary = "List your workloads and their typical times",
    .reports = true,
    .run = list_or_show,
};

const struct subcommand baseline_show_command = {
    .name = "baseline show",
    .operands = "WORKLOAD",
    .summary = "Show one workload's baselines and runs",
    .min = 1,
    .max = 1,
    .reports = true,
    .run = list_or_show,
};

const struct subcommand baseline_forget_command = {
    .name = "baseline forget",
    .operands = "WORKLOAD",
    .summary = "Drop a workload's runs, so that it is learned afresh",
    .details = "The jobs' reports stay.\n",
    .min = 1,
    .max = 1,
    .reports = true,
    .flags = {{"job", "JOB", "drop only this job's runs"}},
    .run = forget,
};
