/* prebench status, snooze and report. They use only the store, so they work wherever that is mounted. */
#include <string.h>

#include "cli/cli.h"
#include "common/duration.h"
#include "common/text.h"
#include "watchdogd/report/report.h"

struct query {
    const char *job; /* NULL for all */
    bool ended_too;
    double snooze_until; /* or 0 */
    int folder;
    struct error *error;
    json_t *found; /* records by id, so that an ended one replaces its last status */
};

static int on_record(void *context, const struct record *record)
{
    const struct query *query = context;
    int r = query->snooze_until > 0
                ? store_put_snooze(query->folder, record, query->snooze_until, query->error)
                : 0;

    if (r == 0 && json_object_set_new(query->found, record->id, status_encode(record, clock_unix_s())) < 0)
        return fail_memory(query->error);
    return r;
}

static int search_folder(void *context, int folder, struct error *error)
{
    struct query *query = context;
    struct record_visitor visitor = {on_record, cli_warn_damaged, query};

    query->folder = folder;
    query->error = error;
    int r = store_walk(folder, SHELF_RUNNING, query->job, &visitor, error);

    return r >= 0 && query->ended_too ? store_walk(folder, SHELF_ENDED, query->job, &visitor, error) : r;
}

static bool is_job_name(const char *job)
{
    const char *number = text_after(job, "run-") ? text_after(job, "run-") : job;
    size_t digits = strspn(number, "0123456789");
    const char *part = number + digits + (number[digits] == '_' || number[digits] == '+');

    return digits > 0 && !part[strspn(part, "0123456789")] && (part[0] || !number[digits]);
}

static int compare_starts(const void *a, const void *b)
{
    double first = json_number_value(json_object_get(*(json_t *const *)a, "started"));
    double second = json_number_value(json_object_get(*(json_t *const *)b, "started"));

    return (first > second) - (first < second);
}

static json_t *in_order_of_start(json_t *by_id)
{
    AUTO_FREE json_t **records = calloc(json_object_size(by_id) + 1, sizeof(json_t *));
    json_t *list = json_array();
    const char *id = NULL;
    json_t *record = NULL;
    size_t count = 0;

    if (!records)
        return list;
    json_object_foreach (by_id, id, record)
        records[count++] = record;
    qsort(records, count, sizeof(json_t *), compare_starts);
    for (size_t i = 0; i < count; i++)
        json_array_append(list, records[i]);
    return list;
}

/* Returns the exit status; *list is set if that is 0. */
static int search(const struct invocation *invocation, struct query *query, json_t **list)
{
    AUTO_JSON json_t *found = json_object();
    struct error error;

    if (query->job && !is_job_name(query->job))
        return cli_fail(EXIT_USAGE, "bad job '%s': expected an id such as 17, 17_3, 17+1 or run-4711",
                        query->job);
    query->found = found;
    if (cli_each_folder(invocation, search_folder, query, &error) < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (query->job && !json_object_size(found))
        return cli_fail(EXIT_FAILURE, "no %sjob %s%s is known to the store %s",
                        query->ended_too ? "" : "running ", query->job, geteuid() ? " of yours" : "",
                        invocation->store);
    *list = in_order_of_start(found);
    return EXIT_SUCCESS;
}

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
    int code = search(invocation, &(struct query){.job = invocation->operands[0]}, &jobs);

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

static int snooze(struct invocation *invocation)
{
    struct query query = {.job = invocation->operands[0]};
    AUTO_JSON json_t *jobs = NULL;
    double seconds = 0;

    if (duration_parse(invocation->operands[1], &seconds) < 0)
        return cli_fail(EXIT_USAGE, "bad time '%s': expected " DURATION_FORMS, invocation->operands[1]);
    query.snooze_until = clock_unix_s() + seconds;
    int code = search(invocation, &query, &jobs);

    if (code != EXIT_SUCCESS)
        return code;
    AUTO_JSON json_t *names = json_array();

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const char *job = json_text_at(json_array_get(jobs, i), "job");

        json_array_append_new(names, json_string(job));
        if (!invocation->json)
            printf("Job %s will be left alone until %s.\n", job, DATE(query.snooze_until));
    }
    if (invocation->json)
        return cli_print_json(
            json_pack("{s:O, s:o}", "jobs", names, "snoozed_until", json_from_real(query.snooze_until)));
    return EXIT_SUCCESS;
}

static int report(struct invocation *invocation)
{
    AUTO_JSON json_t *runs = NULL;
    int code = search(invocation, &(struct query){.job = invocation->operands[0], .ended_too = true}, &runs);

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
    .most = 1,
    .reports = true,
    .run = status,
};

const struct subcommand snooze_command = {
    .name = "snooze",
    .operands = "JOB TIME",
    .summary = "Give a running job more time",
    .details = "It is neither warned nor stopped for TIME from now. A TIME of 0 ends a snooze.\n",
    .least = 2,
    .most = 2,
    .reports = true,
    .run = snooze,
};

const struct subcommand report_command = {
    .name = "report",
    .operands = "JOB",
    .summary = "Say what happened to a job, and why",
    .details = "It covers every attempt; an array's id covers all of its tasks.\n",
    .least = 1,
    .most = 1,
    .reports = true,
    .run = report,
};
