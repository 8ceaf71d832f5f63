/* prebench sweep */
#include "cli/sweep/sweep.h"

#include <math.h>

#include "cli/advice/advice_text.h"
#include "cli/cli.h"
#include "common/slurm/names.h"

/* As a shell has it after Ctrl-C. */
enum { EXIT_INTERRUPTED = 130, RECORD_WAIT_POLLS = 12 };

static int read_request(const struct invocation *invocation, struct sweep_request *request)
{
    *request = (struct sweep_request){.command = invocation->operands,
                                      .workload = cli_flag(invocation, "workload"),
                                      .time = cli_flag(invocation, "time"),
                                      .budget = cli_flag(invocation, "budget"),
                                      .stop_after = cli_flag(invocation, "stop-after"),
                                      .sbatch = cli_flag(invocation, SLURM_SBATCH)};
    for (int i = 0; i < DIMENSION_COUNT; i++)
        request->lists[i] = cli_flag(invocation, dimension_names[i]);
    return cli_count_flag(invocation, "repeats", TRIALS_MAX, &request->repeats) ||
           cli_count_flag(invocation, "parallel", TRIALS_MAX, &request->parallel) ||
           cli_count_flag(invocation, "total-steps", FIELD_INT_MAX, &request->total_steps);
}

static int print_json(const struct sweep *sweep, json_t *advice)
{
    json_t *result = journal_encode(sweep->journal);

    json_object_set_new(result, "folder", json_from_text(sweep->plan->folder));
    json_object_set_new(result, "spent_node_s", json_from_real(journal_spent_node_s(sweep->journal)));
    json_object_set_new(result, "advice", advice ? advice : json_null());
    return cli_print_json(result);
}

static int conclude(const struct invocation *invocation, const struct sweep *sweep)
{
    const struct journal *journal = sweep->journal;
    const char *separator = "";
    json_t *advice = NULL;

    fputs("Trials:", sweep->log);
    for (enum trial_result result = TRIAL_FINISHED; result <= TRIAL_SKIPPED; result++)
        if (journal_count(journal, result, result)) {
            fprintf(sweep->log, "%s %zu %s", separator, journal_count(journal, result, result),
                    trial_result_words(result).text);
            separator = ",";
        }
    fprintf(sweep->log, "; %s node-hours spent.\n\n", node_hours_text(journal_spent_node_s(journal)).text);
    if (journal_count(journal, TRIAL_FINISHED, TRIAL_CANNOT_RUN))
        cli_advise(invocation, journal->workload,
                   &(struct question){.size = journal->size, .total_steps = sweep->plan->request.total_steps},
                   invocation->json ? &advice : NULL);
    if (invocation->json && print_json(sweep, advice) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    return journal_count(journal, TRIAL_FINISHED, TRIAL_CANNOT_RUN)
               ? EXIT_SUCCESS
               : cli_fail(EXIT_FAILURE, "no trial gave a result");
}

static int carry_out(const struct invocation *invocation, struct sweep *sweep)
{
    bool dry = cli_flag(invocation, "dry-run");
    struct error error;

    if (journal_open(sweep->journal, sweep->plan, !dry, &error) < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    AUTO_CLOSE int store = sweep->store = cli_open_store(invocation, !dry, &error);

    if (!dry && (store < 0 || (cli_flag(invocation, "fresh") && sweep_cancel(sweep, &error) < 0)))
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (cli_flag(invocation, "fresh"))
        journal_restart(sweep->journal, sweep->plan);
    sweep_preview(sweep);
    if (dry)
        return invocation->json ? print_json(sweep, NULL) : EXIT_SUCCESS;
    int r = sweep_run(sweep, &error);

    if (r < 0)
        return cli_fail(r == -EINTR ? EXIT_INTERRUPTED : EXIT_FAILURE, "%s%s", error.text,
                        r == -ENOSYS ? "" : "; the same command resumes the sweep");
    return conclude(invocation, sweep);
}

static int run_sweep(struct invocation *invocation)
{
    static struct journal journal;
    CLEANUP(plan_free) struct plan plan = {0};
    struct sweep sweep = {.plan = &plan, .journal = &journal, .log = invocation->json ? stderr : stdout};
    struct settings settings;
    struct sweep_request request;
    struct error error;

    if (read_request(invocation, &request))
        return EXIT_USAGE;
    if (plan_make(&plan, &request, &error) < 0)
        return cli_fail(EXIT_USAGE, "%s", error.text);
    if (cli_settings(invocation, &settings) < 0)
        return cli_fail(EXIT_FAILURE, "out of memory");
    /* With the usual poll, that outlasts the minute for which NFS may hide a new file. */
    sweep.record_wait_s = fmax(15, RECORD_WAIT_POLLS * settings.poll_s);
    int status = carry_out(invocation, &sweep);

    journal_close(&journal);
    return status;
}

const struct subcommand sweep_command = {
    .name = "sweep",
    .operands = "SCRIPT [-- ARGUMENT...]",
    .summary = "Try a batch script in several ways through Slurm, and advise",
    .details = "Each LIST has commas between its values, and every combination is tried. Ctrl-C cancels the\n"
               "trials. The same command, in the same folder, resumes the sweep.\n",
    .required = 1,
    .optional = OPERANDS_ANY,
    .flags = {{"nodes", "LIST", "node counts (default: the script's, or 1)"},
              {"partition", "LIST", "partitions"},
              {"constraint", "LIST", "constraints; join the features of one with &"},
              {"build", "LIST", "names that the script gets as PREBENCH_BUILD"},
              {"image", "LIST", "images that it gets as PREBENCH_IMAGE; host stands for none"},
              {"sharing", "LIST", "shared, exclusive"},
              {"cores", "LIST", "CPUs on each node; the tasks on a node are these divided by the threads"},
              {"threads", "LIST", "CPUs for each task, which the script gets as SLURM_CPUS_PER_TASK"},
              {"memory", "LIST", "memory on each node, such as 4G,16G"},
              {"repeats", "N", "trials of each combination (default: 2)"},
              {"time", "TIME", "a trial's time limit (default: its share of the budget, or 30m)"},
              {"budget", "NODE_HOURS", "start no trial that could take the sweep past this"},
              {"stop-after", "STEPS", "end a trial after so many steps (500, opt_step:3), and extrapolate"},
              {"total-steps", "N", "the steps of a whole run (default: as the program or a stored run says)"},
              {"parallel", "N", "trials at a time (default: 1, since they share this folder)"},
              {"workload", "NAME", "to store the runs under (default: the script's, or its file's name)"},
              {SLURM_SBATCH, "OPTIONS", "for every trial, such as '--account=x --ntasks-per-node=8'"},
              {"dry-run", NULL, "state the trials and the budget, and submit nothing"},
              {"fresh", NULL, "run every trial again, instead of resuming"}},
    .run = run_sweep,
};
