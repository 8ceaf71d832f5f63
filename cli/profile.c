/* prebench profile. It asks and is answered through the store, so it works wherever that is mounted. */
#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "watchdogd/report/profile_store.h"
#include "watchdogd/report/report.h"
#include "watchdogd/stacks/diagnosis.h"
#include "watchdogd/stacks/export.h"

enum { KEYS_MAX = 16 };
static const double usual_s = 5, answer_slack_s = 45;

struct profile_query {
    int occasion;
    double seconds;
    double time;   /* of our request, or 0 */
    double wait_s; /* the longest that a node may take to read it */
    size_t asked, unanswered;
    struct selection selection;
    int64_t nodes;
    json_t *diagnoses;
};

/* Splits a copy of `text`, which the caller frees, into NULL-terminated words. Returns the exit status. */
static int split(const char *option, const char *text, char **copy, char **words)
{
    size_t count = 0;

    *copy = text ? strdup(text) : NULL;
    for (char *rest = *copy; rest; count++) {
        char key[128];

        if (count == KEYS_MAX)
            return cli_fail(EXIT_USAGE, "--%s takes at most %d labels", option, KEYS_MAX);
        words[count] = strsep(&rest, ",");
        bool filters = text_equal(option, "where");
        size_t length = filters ? strcspn(words[count], "=") : strlen(words[count]);

        text_set_bytes(key, sizeof(key), words[count], length);
        if (!label_is_known(key) || (filters && !words[count][length]))
            return cli_fail(EXIT_USAGE, "--%s: bad '%s': expected %s" LABEL_KEYS, option, key,
                            filters ? "LABEL=VALUE, where LABEL is " : "");
    }
    words[count] = NULL;
    return EXIT_SUCCESS;
}

static bool can_answer(const struct record *record)
{
    return record->outcome == OUTCOME_RUNNING && record->job_id && !status_is_stale(record, clock_unix_s());
}

static int ask(void *context, int folder, const struct record *record, struct error *error)
{
    struct profile_query *wanted = context;
    int r = can_answer(record)
                ? store_put_profile_request(folder, record, wanted->time, wanted->seconds, error)
                : 1;

    wanted->asked += r == 0;
    wanted->wait_s = fmax(wanted->wait_s, record->verdict.refresh_s);
    return r < 0 ? r : 0;
}

static bool has_answered(const struct profile_query *wanted, const struct record *record)
{
    return record->diagnosis.request >= wanted->time - 0.0005;
}

static int count_unanswered(void *context, int folder, const struct record *record, struct error *error)
{
    struct profile_query *wanted = context;

    wanted->unanswered +=
        can_answer(record) && record->started < wanted->time && !has_answered(wanted, record);
    return 0;
}

static int take_fresh(const struct invocation *invocation, struct profile_query *wanted)
{
    struct run_query query = {invocation->operands[0], AREA_BOTH, ask, .context = wanted};

    wanted->time = round(clock_unix_s() * 1000) / 1000;
    int code = cli_find_runs(invocation, &query);
    double until_s = clock_steady_s() + wanted->wait_s + wanted->seconds + answer_slack_s;

    if (code != EXIT_SUCCESS || !wanted->asked) {
        wanted->time = 0;
        return code;
    }
    if (isatty(STDERR_FILENO))
        fprintf(stderr,
                "Sampling job %s for %s, once its node has read the request (usually within a minute).\n",
                query.job, DURATION(wanted->seconds));
    query.visit = count_unanswered;
    do {
        usleep((useconds_t)(1e6 * fmin(fmax(wanted->wait_s / 100, 0.1), 2)));
        wanted->unanswered = 0;
        code = cli_find_runs(invocation, &query);
    } while (code == EXIT_SUCCESS && wanted->unanswered && clock_steady_s() < until_s);
    if (code == EXIT_SUCCESS && wanted->unanswered)
        cli_warn("job %s: no answer has come for %zu run%s; is the node's daemon running?", query.job,
                 wanted->unanswered, text_plural((int64_t)wanted->unanswered));
    return wanted->unanswered < wanted->asked ? code : EXIT_FAILURE;
}

static int collect(void *context, int folder, const struct record *record, struct error *error)
{
    struct profile_query *wanted = context;
    struct selection *all = &wanted->selection;
    struct diagnosis diagnosis = record->diagnosis;
    size_t before = all->count;

    if (wanted->time > 0 && !has_answered(wanted, record))
        return 0;
    /* The request failed, and an earlier profile must not pass for the answer. */
    if (wanted->time > 0 && diagnosis_is_nothing(&diagnosis)) {
        cli_warn("job %s: %s", record->job, diagnosis.text);
        return 0;
    }
    int r = profile_store_select(folder, record, wanted->time > 0 ? OCCASION_REQUEST : wanted->occasion, 0,
                                 SIZE_MAX, cli_warn_damaged, all);

    if (all->count == before)
        return r;
    wanted->nodes = wanted->nodes ? -1 : record->configuration.nodes;
    diagnose(&(struct selection){all->count - before, all->part + before}, record, &diagnosis);
    json_array_append_new(wanted->diagnoses, json_pack("{s:s, s:I, s:s, s:s}", "job", record->job, "restart",
                                                       (json_int_t)record->restart, "cause", diagnosis.cause,
                                                       "text", diagnosis.text));
    return r;
}

static int write_otlp(int fd, const struct selection *selection)
{
    AUTO_JSON json_t *body = otlp_encode(selection, 0);
    AUTO_FREE char *text = json_dumps(body, JSON_COMPACT);

    return text ? file_write_all(fd, text, strlen(text)) : -ENOMEM;
}

static int export_to(const char *path, int (*encode)(int fd, const struct selection *),
                     const struct selection *selection)
{
    if (!path)
        return EXIT_SUCCESS;
    AUTO_CLOSE int fd = text_equal(path, "-") ? dup(STDOUT_FILENO)
                                              : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int r = fd < 0 ? errno_code() : encode(fd, selection);

    return r < 0 ? cli_fail(EXIT_FAILURE, "cannot write %s: %s", path, strerror(-r)) : EXIT_SUCCESS;
}

static json_t *describe_parts(const struct selection *selection)
{
    json_t *parts = json_array();

    for (size_t i = 0; i < selection->count; i++) {
        json_t *part = fields_encode(stacks_head_fields, &selection->part[i].head);

        json_object_set(part, "labels", selection->part[i].labels);
        json_array_append_new(parts, part);
    }
    return parts;
}

static int show(const struct invocation *invocation, const struct profile_query *wanted,
                const char *const *keys)
{
    const struct selection *selection = &wanted->selection;
    const char *pprof = cli_flag(invocation, "pprof");
    const char *otlp = cli_flag(invocation, "otlp");
    bool folded = cli_flag(invocation, "folded");
    char text[600];

    if (export_to(pprof, pprof_write, selection) != EXIT_SUCCESS ||
        export_to(otlp, write_otlp, selection) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    if (folded)
        folded_write(stdout, selection, keys);
    if (folded || (!invocation->json && (pprof || otlp)))
        return EXIT_SUCCESS;
    AUTO_JSON json_t *groups = breakdown_compute(selection, keys);

    if (invocation->json)
        return cli_print_json(json_pack("{s:o, s:O, s:O}", "parts", describe_parts(selection), "diagnoses",
                                        wanted->diagnoses, "groups", groups));
    selection_describe(selection, wanted->nodes, text, sizeof(text));
    printf("%s.\n", text);
    for (size_t i = 0; i < json_array_size(wanted->diagnoses) && invocation->operands[0]; i++)
        printf("Job %s: %s.\n", json_text_at(json_array_get(wanted->diagnoses, i), "job"),
               json_text_at(json_array_get(wanted->diagnoses, i), "text"));
    breakdown_write(stdout, groups);
    return EXIT_SUCCESS;
}

/* Returns the exit status. */
static int read_choice(const struct invocation *invocation, struct profile_query *wanted)
{
    const char *length = cli_flag(invocation, "for");
    const char *occasion = cli_flag(invocation, "occasion");

    if (length && (duration_parse(length, &wanted->seconds) < 0 || wanted->seconds < 0.1 ||
                   wanted->seconds > SAMPLING_MAX_S))
        return cli_fail(EXIT_USAGE, "--for: bad time '%s': expected one from 0.1s to 5m, such as 10s",
                        length);
    if (occasion && (wanted->occasion = text_index(occasion_names, occasion)) < 0)
        return cli_fail(EXIT_USAGE, "--occasion: bad value '%s': expected incident, request or always",
                        occasion);
    if (length && (!invocation->operands[0] || occasion || cli_flag(invocation, "stored")))
        return cli_fail(
            EXIT_USAGE,
            "--for is the length of a new profile, so it needs a JOB, and neither --stored nor --occasion");
    return cli_check_outputs(invocation, (const char *[]){"folded", "pprof", "otlp", NULL});
}

static int profile(struct invocation *invocation)
{
    AUTO_JSON json_t *diagnoses = json_array();
    struct profile_query wanted = {.occasion = ANY_OCCASION, .seconds = usual_s, .diagnoses = diagnoses};
    const char *job = invocation->operands[0];
    AUTO_FREE char *key_text = NULL;
    AUTO_FREE char *filter_text = NULL;
    char *keys[KEYS_MAX + 1] = {0};
    char *filters[KEYS_MAX + 1] = {0};
    int code = read_choice(invocation, &wanted);

    if (code || (code = split("by", cli_flag(invocation, "by"), &key_text, keys)) ||
        (code = split("where", cli_flag(invocation, "where"), &filter_text, filters)))
        return code;
    if (job && !cli_flag(invocation, "stored") && wanted.occasion == ANY_OCCASION)
        code = take_fresh(invocation, &wanted);
    if (code == EXIT_SUCCESS)
        code = cli_find_runs(invocation, &(struct run_query){job, AREA_BOTH, collect, .context = &wanted});
    if (code == EXIT_SUCCESS && !wanted.selection.count)
        code = cli_fail(EXIT_FAILURE, "the store has no such profile%s%s", job ? " of job " : "",
                        job ? job : "");
    for (char **filter = filters; code == EXIT_SUCCESS && *filter; filter++) {
        const char *key = strsep(filter, "=");

        selection_filter(&wanted.selection, key, *filter);
    }
    if (code == EXIT_SUCCESS)
        code = show(invocation, &wanted, (const char *const *)keys);
    selection_free(&wanted.selection);
    return code;
}

const struct subcommand profile_command = {
    .name = "profile",
    .operands = "[JOB]",
    .summary = "Show where a job computes and waits",
    .details = "A running job is sampled now. For a job that has ended, the stored profile is shown.\n"
               "Without a JOB, all of your stored profiles are shown; root sees those of all users. The "
               "labels are\n" LABEL_KEYS ".\n",
    .optional = 1,
    .flags = {{"for", "TIME", "how long to sample (default: 5s)"},
              {"stored", NULL, "take no new profile"},
              {"occasion", "KIND", "the stored one of: incident, request, always"},
              {"where", "LABEL=GLOB,...", "only samples with all of these labels; | separates alternatives"},
              {"by", "LABEL,...", "group the samples"},
              {"folded", NULL, "print the stacks, a line for each"},
              {"pprof", "FILE", "write it for `go tool pprof`"},
              {"otlp", "FILE", "write it as an OTLP/HTTP body in JSON"}},
    .run = profile,
};
