/* prebench status, snooze and report. They use only the store, so they work wherever that is mounted. */
#include "cli/job_runs.h"
#include "common/base/duration.h"
#include "watchdogd/report/page.h"
#include "watchdogd/report/profile_store.h"
#include "watchdogd/report/report.h"
#include "watchdogd/stacks/folded.h"

static void print_each(const json_t *list, const char *between,
                       void (*print)(FILE *, const struct record *, double))
{
    struct record record;

    for (size_t i = 0; i < json_array_size(list); i++)
        if (record_decode(&record, json_array_get(list, i), NULL) == 0) {
            fputs(i ? between : "", stdout);
            print(stdout, &record, clock_unix_s());
        }
}

static int status(struct invocation *invocation)
{
    AUTO_JSON json_t *jobs = NULL;
    int code = cli_find_runs(invocation, &(struct run_query){.job = invocation->operands[0]}, &jobs);

    if (code != EXIT_SUCCESS)
        return code;
    if (invocation->json)
        return cli_print_json(json_pack("{s:O}", "jobs", jobs));
    if (json_array_size(jobs))
        status_write_header(stdout);
    else
        puts("No watched jobs are running.");
    print_each(jobs, "", status_write_row);
    return EXIT_SUCCESS;
}

static int put_snooze(void *until, int folder, const struct record *record, struct error *error)
{
    return store_put_snooze(folder, record, *(const double *)until, error);
}

static int snooze(struct invocation *invocation)
{
    AUTO_JSON json_t *jobs = NULL;
    double seconds = 0;

    if (duration_parse(invocation->operands[1], &seconds) < 0)
        return cli_fail(EXIT_USAGE, "bad time '%s': expected " DURATION_FORMS, invocation->operands[1]);
    cli_warn_of_policy(invocation);
    double until = clock_unix_s() + seconds;
    int code = cli_find_runs(invocation,
                             &(struct run_query){invocation->operands[0], false, put_snooze, &until}, &jobs);

    if (code != EXIT_SUCCESS)
        return code;
    AUTO_JSON json_t *names = json_array();

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const char *job = json_text_at(json_array_get(jobs, i), "job");

        json_array_append_new(names, json_string(job));
        if (!invocation->json)
            printf("Job %s will be left alone until %s.\n", job, DATE(until));
    }
    if (invocation->json)
        return cli_print_json(json_pack("{s:O, s:o}", "jobs", names, "snoozed_until", json_from_real(until)));
    return EXIT_SUCCESS;
}

static int add_run_data(void *runs, int folder, const struct record *record, struct error *error)
{
    return report_data_add(runs, folder, record, cli_warn_damaged);
}

static int write_page(const struct invocation *invocation, const char *path)
{
    CLEANUP(report_data_free) struct report_data runs = {0};
    const char *job = invocation->operands[0];
    struct error error;
    int code = cli_find_runs(invocation, &(struct run_query){job, true, add_run_data, &runs}, NULL);

    if (code == EXIT_SUCCESS && page_save(path, job, &runs, &error) < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    return code;
}

static int add_profile(void *selection, int folder, const struct record *record, struct error *error)
{
    return profile_store_select(folder, record, ANY_OCCASION, 0, cli_warn_damaged, selection);
}

static int write_folded(const struct invocation *invocation)
{
    CLEANUP(selection_free) struct selection selection = {0};
    const char *job = invocation->operands[0];
    int code = cli_find_runs(invocation, &(struct run_query){job, true, add_profile, &selection}, NULL);

    if (code == EXIT_SUCCESS && !selection.count)
        return cli_fail(EXIT_FAILURE, "job %s has no profile; `prebench profile` takes one of a running job",
                        job);
    folded_write(stdout, &selection, (const char *[]){NULL});
    return code;
}

static int report(struct invocation *invocation)
{
    AUTO_JSON json_t *runs = NULL;
    const char *page = cli_flag(invocation, "html");
    bool folded = cli_flag(invocation, "folded");

    if (cli_check_outputs(invocation, (const char *[]){"folded", "html", NULL}))
        return EXIT_USAGE;
    int code = page ? write_page(invocation, page) : EXIT_SUCCESS;

    if (code != EXIT_SUCCESS || (page && !folded && !invocation->json))
        return code;
    if (folded)
        return write_folded(invocation);
    code = cli_find_runs(invocation, &(struct run_query){.job = invocation->operands[0], .ended_too = true},
                         &runs);
    if (code != EXIT_SUCCESS)
        return code;
    if (invocation->json)
        return cli_print_json(json_pack("{s:s, s:O}", "job", invocation->operands[0], "runs", runs));
    print_each(runs, "\n", report_write);
    return EXIT_SUCCESS;
}

const struct subcommand status_command = {
    .name = "status",
    .operands = "[JOB]",
    .summary = "List your watched jobs that are running",
    .details = "Root sees everybody's.\n",
    .max = 1,
    .reports = true,
    .run = status,
};

const struct subcommand snooze_command = {
    .name = "snooze",
    .operands = "JOB TIME",
    .summary = "Give a running job more time",
    .details = "It is neither warned nor stopped for TIME from now. A TIME of 0 ends a snooze.\n",
    .min = 2,
    .max = 2,
    .reports = true,
    .lenient = true,
    .run = snooze,
};

const struct subcommand report_command = {
    .name = "report",
    .operands = "JOB",
    .summary = "Say what happened to a job, and why",
    .details = "It covers every attempt; an array's id covers all of its tasks.\n",
    .min = 1,
    .max = 1,
    .reports = true,
    .flags = {{"html", "FILE", "write one page with plots and flame graphs"},
              {"folded", NULL, "print its stacks, a line for each"}},
    .run = report,
};
