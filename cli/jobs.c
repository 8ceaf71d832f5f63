/* prebench status, snooze and report. They use only the store, so they work wherever that is mounted. */
#include "cli/cli.h"
#include "cli/tables/run_table.h"
#include "common/base/text.h"
#include "common/slurm/held_jobs.h"
#include "common/store/workload.h"
#include "watchdogd/report/page.h"
#include "watchdogd/report/profile_store.h"
#include "watchdogd/report/report.h"
#include "watchdogd/stacks/export.h"

static int stream_job(void *stream, int folder, const struct record *record, struct error *error)
{
    json_stream_item(stream, "jobs", status_encode(record, clock_unix_s()));
    return 0;
}

static int stream_run(void *stream, int folder, const struct record *record, struct error *error)
{
    json_stream_item(stream, "runs", status_encode(record, clock_unix_s()));
    return 0;
}

static int add_row(void *table, int folder, const struct record *record, struct error *error)
{
    status_add_row(table, record, clock_unix_s());
    return 0;
}

static int add_to_overview(void *overview, int folder, const struct record *record, struct error *error)
{
    return overview_add(overview, record, clock_unix_s());
}

static int find_overview(const struct invocation *invocation, bool may_be_absent, size_t rows_max,
                         struct overview *overview)
{
    int code =
        cli_find_runs(invocation, &(struct run_query){invocation->operands[0], AREA_BOTH, add_to_overview,
                                                      overview, may_be_absent, .quiet = true});

    overview_finish(overview, rows_max);
    return code;
}

static void print_overview(const struct overview *overview)
{
    printf("%s\n\n", overview->headline);
    table_print(stdout, &overview->table);
}

static void print_held(const struct held_job *held, int count, bool after_text)
{
    for (int i = 0; i < count; i++)
        printf("%sJob %s of %s is held (%s), and will not start until it is released.\n  %s\n  To release "
               "the job, run: scontrol release %s\n",
               i || after_text ? "\n" : "", held[i].job, held[i].user, held[i].reason, held[i].comment,
               held[i].job);
}

static int status(struct invocation *invocation)
{
    CLEANUP(overview_free) struct overview overview = {0};
    struct json_stream stream = {0};
    AUTO_FREE struct held_job *held = NULL;
    CLEANUP(table_free) struct table table = {0};
    const char *job = invocation->operands[0];
    int held_count = job && text_after(job, "run-") ? 0 : held_jobs_list(job, &held, &(struct error){""});
    int code = job && !invocation->json ? find_overview(invocation, true, SIZE_MAX, &overview) : EXIT_SUCCESS;

    if (code != EXIT_SUCCESS)
        return code;
    if (overview.is_array) {
        print_overview(&overview);
        print_held(held, held_count, true);
        return EXIT_SUCCESS;
    }
    code = cli_find_runs(invocation,
                         &(struct run_query){job, AREA_RUNNING, invocation->json ? stream_job : add_row,
                                             invocation->json ? (void *)&stream : &table,
                                             .may_be_absent = held_count > 0});

    if (code != EXIT_SUCCESS)
        return code;
    if (invocation->json) {
        json_t *list = held_count < 0 ? json_null() : json_array();

        for (int i = 0; i < held_count; i++)
            json_array_append_new(list, fields_encode(held_job_fields, &held[i]));
        json_stream_list(&stream, "jobs");
        json_stream_member(&stream, "held", list);
        return cli_end_json(&stream);
    }
    if (!table.columns && !job)
        puts("No watched jobs are running.");
    table_print(stdout, &table);
    print_held(held, held_count, table.columns || !job);
    return EXIT_SUCCESS;
}

struct snoozing {
    double until;
    json_t *jobs; /* NULL unless JSON is wanted */
};

static int put_snooze(void *context, int folder, const struct record *record, struct error *error)
{
    const struct snoozing *snoozing = context;

    if (record->action_locked && getuid() != 0 && snoozing->until > clock_unix_s())
        return fail(error, -EPERM,
                    "the site's policy locks the action of job %s, so only an admin can snooze it",
                    record->job);
    int r = store_put_snooze(folder, record, snoozing->until, error);

    if (r >= 0 && snoozing->jobs)
        json_array_append_new(snoozing->jobs, json_string(record->job));
    else if (r >= 0)
        printf("Job %s will be left alone until %s.\n", record->job, DATE(snoozing->until));
    return r;
}

static int snooze(struct invocation *invocation)
{
    AUTO_JSON json_t *jobs = invocation->json ? json_array() : NULL;
    double seconds = 0;

    if (duration_parse(invocation->operands[1], &seconds) < 0)
        return cli_fail(EXIT_USAGE, "bad time '%s': expected " DURATION_FORMS, invocation->operands[1]);
    cli_warn_of_policy(invocation);
    struct snoozing snoozing = {clock_unix_s() + seconds, jobs};
    int code = cli_find_runs(invocation, &(struct run_query){invocation->operands[0], AREA_RUNNING,
                                                             put_snooze, .context = &snoozing});

    if (code != EXIT_SUCCESS || !invocation->json)
        return code;
    return cli_print_json(
        json_pack("{s:O, s:o}", "jobs", jobs, "snoozed_until", json_from_real(snoozing.until)));
}

static int add_to_page(void *runs, int folder, const struct record *record, struct error *error)
{
    return report_data_add(runs, folder, record, cli_warn_damaged);
}

static int add_profile(void *selection, int folder, const struct record *record, struct error *error)
{
    return profile_store_select(folder, record, ANY_OCCASION, 0, SIZE_MAX, cli_warn_damaged, selection);
}

/* Of an array, only the first odd tasks are reported in full, in the table's order. */
struct printing {
    struct overview overview;
    char *odd[REPORT_RUNS_MAX];
};

static int print_report(void *context, int folder, const struct record *record, struct error *error)
{
    struct printing *printing = context;
    int place = overview_find_odd(&printing->overview, record, REPORT_RUNS_MAX);
    size_t length = 0;

    if (printing->overview.is_array && (place < 0 || printing->odd[place]))
        return 0;
    AUTO_FCLOSE FILE *memory =
        printing->overview.is_array ? open_memstream(&printing->odd[place], &length) : NULL;
    FILE *to = memory ? memory : stdout;

    fputs(printing->overview.count > 1 ? "\n" : "", to);
    report_write(to, record, workload_holds(folder, record), clock_unix_s());
    return 0;
}

static int print_reports(const struct invocation *invocation)
{
    struct printing printing = {0};
    int code = find_overview(invocation, false, SIZE_MAX, &printing.overview);

    if (!code && printing.overview.count > 1)
        print_overview(&printing.overview);
    if (!code)
        code = cli_find_runs(invocation, &(struct run_query){invocation->operands[0], AREA_BOTH, print_report,
                                                             .context = &printing});
    for (size_t i = 0; i < REPORT_RUNS_MAX; i++) {
        fputs(printing.odd[i] ? printing.odd[i] : "", stdout);
        free(printing.odd[i]);
    }
    if (printing.overview.is_array)
        printf("\nFor any other task, name it, as in: prebench report %s_INDEX\n", invocation->operands[0]);
    overview_free(&printing.overview);
    return code;
}

static int save_page(const struct invocation *invocation, const char *path)
{
    CLEANUP(report_data_free) struct report_data data = {0};
    const char *job = invocation->operands[0];
    struct error error;
    int code = find_overview(invocation, false, PAGE_ROWS_MAX, &data.overview);

    if (!code)
        code = cli_find_runs(invocation, &(struct run_query){job, AREA_BOTH, add_to_page, .context = &data});
    return !code && page_save(path, job, &data, &error) < 0 ? cli_fail(EXIT_FAILURE, "%s", error.text) : code;
}

static int report(struct invocation *invocation)
{
    CLEANUP(selection_free) struct selection selection = {0};
    struct json_stream stream = {0};
    const char *job = invocation->operands[0];
    const char *page = cli_flag(invocation, "html");
    bool folded = cli_flag(invocation, "folded");
    int code = cli_check_outputs(invocation, (const char *[]){"folded", "html", NULL});

    if (!code && page)
        code = save_page(invocation, page);
    if (code || (page && !folded && !invocation->json))
        return code;
    if (invocation->json) {
        code = cli_find_runs(invocation, &(struct run_query){job, AREA_BOTH, stream_run, .context = &stream});
        if (code)
            return code;
        json_stream_member(&stream, "job", json_string(job));
        return cli_end_json(&stream);
    }
    if (!folded)
        return print_reports(invocation);
    code = cli_find_runs(invocation, &(struct run_query){job, AREA_BOTH, add_profile, .context = &selection});
    if (!code && !selection.count)
        return cli_fail(EXIT_FAILURE, "job %s has no profile; `prebench profile` takes one of a running job",
                        job);
    folded_write(stdout, &selection, (const char *[]){NULL});
    return code;
}

const struct subcommand status_command = {
    .name = "status",
    .operands = "[JOB]",
    .summary = "List your watched jobs that are running or held",
    .details = "A held job is listed if prebench put it on hold and has not released it.\n"
               "An array's id gives one table of all its tasks, with the odd tasks first.\n"
               "Root sees the jobs of all users.\n",
    .optional = 1,
    .run = status,
};

const struct subcommand snooze_command = {
    .name = "snooze",
    .operands = "JOB TIME",
    .summary = "Give a running job more time",
    .details = "It is neither warned nor stopped for TIME from now. A TIME of 0 ends a snooze.\n",
    .required = 2,
    .lenient = true,
    .run = snooze,
};

const struct subcommand report_command = {
    .name = "report",
    .operands = "JOB",
    .summary = "Say what happened to a job, and why",
    .details =
        "It covers every attempt; an array's id gives one table of its tasks, with the odd tasks first.\n",
    .required = 1,
    .flags = {{"html", "FILE", "write one page with plots and flame graphs"},
              {"folded", NULL, "print its stacks, a line for each"}},
    .run = report,
};
