/* prebench advise */
#include "cli/advice/advice_text.h"
#include "cli/cli.h"
#include "common/base/text.h"

enum { COUNT_MAX = 1000000000 };

int cli_advise(const struct invocation *invocation, const char *workload, const struct question *question,
               json_t **json)
{
    const char *page = cli_flag(invocation, "html");
    CLEANUP(runs_free) struct runs runs = {0};
    CLEANUP(advice_free) struct advice advice = {0};
    struct error error;
    int status =
        cli_walk_runs(invocation, workload, &(struct record_visitor){runs_add, cli_warn_damaged, &runs});

    if (status != EXIT_SUCCESS)
        return status;
    if (advice_make(&advice, &runs, question, &error) < 0 ||
        (page && advice_save_page(&advice, page, &error) < 0))
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (json)
        *json = advice_encode(&advice);
    else if (!text_equal(page, "-"))
        advice_text_print(stdout, &advice);
    return advice.timed ? EXIT_SUCCESS : cli_fail(EXIT_FAILURE, "no run of '%s' gives a time", workload);
}

static int advise(struct invocation *invocation)
{
    struct question question = {.environment = cli_flag(invocation, "environment"),
                                .size = cli_flag(invocation, "size")};
    json_t *json = NULL;

    if (cli_count_flag(invocation, "nodes", COUNT_MAX, &question.nodes) ||
        cli_count_flag(invocation, "jobs", COUNT_MAX, &question.jobs) ||
        cli_count_flag(invocation, "parallel", COUNT_MAX, &question.side_by_side) ||
        cli_count_flag(invocation, "total-steps", FIELD_INT_MAX, &question.total_steps) ||
        cli_check_outputs(invocation, (const char *[]){"html", NULL}))
        return EXIT_USAGE;
    if (question.side_by_side && !question.jobs)
        return cli_fail(EXIT_USAGE, "--parallel needs --jobs");
    int status = cli_advise(invocation, invocation->operands[0], &question, invocation->json ? &json : NULL);

    return json && cli_print_json(json) ? EXIT_FAILURE : status;
}

const struct subcommand advise_command = {
    .name = "advise",
    .operands = "WORKLOAD",
    .summary = "Tell where a workload runs fastest and cheapest",
    .details = "It compares your stored runs: those of sweeps, ordinary jobs and imported tables.\n",
    .required = 1,
    .flags = {{"environment", "NAME", "choose only among these: host, container, kubernetes, ..."},
              {"nodes", "N", "choose only among runs on so many nodes"},
              {"size", "TEXT", "compare the runs whose problem size has these words"},
              {"jobs", "N", "also give the cost of a campaign of so many jobs"},
              {"parallel", "N", "of which so many run at a time (default: 1)"},
              {"total-steps", "N", "give the times of a run with this many steps"},
              {"html", "FILE", "also write a page with plots"}},
    .run = advise,
};
