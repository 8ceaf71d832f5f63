/* prebench summary */
#include <string.h>
#include <time.h>

#include "cli/cli.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/cluster/incident_totals.h"

enum { ROWS_SHOWN = 10 };

struct walk {
    json_t *summary;
    double since;
};

static void on_incident(void *context, const struct incident_entry *one)
{
    summary_add(((struct walk *)context)->summary, one);
}

static int on_own_record(void *context, const struct record *record)
{
    struct incident_entry one;

    if (incident_entry_of(record, &one) && one.opened >= ((struct walk *)context)->since)
        on_incident(context, &one);
    return 0;
}

static int walk_own(void *context, int folder, struct error *error)
{
    struct record_visitor visitor = {on_own_record, cli_warn_damaged, context};
    int r = store_walk(folder, AREA_ENDED, NULL, &visitor, error);

    return r < 0 ? r : store_walk(folder, AREA_RUNNING, NULL, &visitor, error);
}

static int read_since(const char *text, double *since)
{
    struct tm day = {.tm_isdst = -1};
    const char *rest = strptime(text, "%Y-%m-%d", &day);
    int day_of_month = day.tm_mday;
    double back_s = 0;

    if (rest && !*rest && strspn(text, "0123456789") == 4) {
        *since = (double)mktime(&day);
        return day.tm_mday == day_of_month ? 0 : -EINVAL;
    }
    if (duration_parse(text, &back_s) < 0)
        return -EINVAL;
    *since = clock_unix_s() - back_s;
    return 0;
}

static struct incident_totals incident_totals_of(const json_t *row)
{
    struct incident_totals totals = {0};

    fields_decode(incident_totals_fields, row, &totals, NULL);
    return totals;
}

static void print_total(const struct incident_totals *total, double since, bool whole_site)
{
    printf("Since %s, %lld %s had an incident.\n", DATE(since), (long long)total->runs,
           !whole_site        ? "of your runs"
           : total->runs == 1 ? "run"
                              : "runs");
    if (!total->runs)
        return;
    printf("%7lld stopped, which saved up to %.1f node-hours", (long long)total->stopped,
           total->saved_node_hours);
    if (total->stopped_unknown)
        printf(", not counting %lld with no known time limit", (long long)total->stopped_unknown);
    printf("\n%7lld flagged; stopping them would have saved %.1f node-hours\n", (long long)total->flagged,
           total->would_save_node_hours);
    printf("%7lld of those then finished well; stopping them would have lost %.1f node-hours\n",
           (long long)total->flagged_finished, total->would_lose_node_hours);
    printf("%7lld only warned\n", (long long)total->warned);
}

static void print_table(const json_t *result, const char *by, bool all)
{
    char name[256];

    TEXT_FORMAT(name, "by_%s", by);
    const json_t *rows = json_object_get(result, name);
    size_t count = json_array_size(rows);

    if (count)
        printf("\n%7s %7s %7s %8s %7s %9s %10s  by %s\n", "RUNS", "WARNED", "FLAGGED", "FINISHED", "STOPPED",
               "SAVED", "WOULD SAVE", by);
    for (size_t i = 0; i < count && (all || i < ROWS_SHOWN); i++) {
        const json_t *row = json_array_get(rows, i);
        struct incident_totals totals = incident_totals_of(row);

        TEXT_SET(name, json_text_at(row, by));
        if (text_equal(by, "workload"))
            TEXT_APPEND(name, " (%s)", json_text_at(row, "user"));
        printf("%7lld %7lld %7lld %8lld %7lld %9.1f %10.1f  %s\n", (long long)totals.runs,
               (long long)totals.warned, (long long)totals.flagged, (long long)totals.flagged_finished,
               (long long)totals.stopped, totals.saved_node_hours, totals.would_save_node_hours, name);
    }
    if (!all && count > ROWS_SHOWN)
        printf("%zu more; --by %s lists all\n", count - ROWS_SHOWN, by);
}

static int summarise(struct invocation *invocation)
{
    const char *since = cli_flag(invocation, "since");
    const char *by = cli_flag(invocation, "by");
    int chosen = by ? text_index(incident_totals_groupings, by) : 0;
    AUTO_JSON json_t *summary = summary_new();
    struct walk walk = {.summary = summary};
    struct error error;

    if (read_since(since ? since : "30d", &walk.since) < 0)
        return cli_fail(EXIT_USAGE, "--since: bad value '%s': expected a date such as 2026-01-31, or %s",
                        since, DURATION_FORMS);
    if (chosen < 0)
        return cli_fail(EXIT_USAGE, "--by: bad value '%s': expected node, user, workload or kind", by);
    const char *service_user = invocation->policy.service_user;
    /* Where there is no daemon, as with `prebench run`, the runs' own records are all there is. */
    bool filed =
        incident_log_exists(invocation->store, service_user) && cli_become_service(invocation, NULL) == 0;
    bool whole_site = filed || geteuid() == 0;
    int r = filed
                ? incident_log_walk(invocation->store, service_user, walk.since,
                                    &(struct incident_visitor){on_incident, cli_warn_damaged, &walk}, &error)
                : cli_each_folder(invocation, walk_own, &walk, &error);

    if (r < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    AUTO_JSON json_t *result = summary_finish(summary);
    struct incident_totals total = incident_totals_of(json_object_get(result, "total"));

    json_object_set_new(result, "since", json_real(walk.since));
    json_object_set_new(result, "scope", json_string(whole_site ? "site" : "own"));
    if (invocation->json)
        return cli_print_json(json_incref(result));
    print_total(&total, walk.since, whole_site);
    for (int i = 0; incident_totals_groupings[i]; i++)
        if (!by || i == chosen)
            print_table(result, incident_totals_groupings[i], by);
    return EXIT_SUCCESS;
}

const struct subcommand summary_command = {
    .name = "summary",
    .operands = "",
    .summary = "Count incidents and node-hours by node, user and workload",
    .details =
        "Root and the service account see the whole cluster's, and others their own. SAVED is what was left\n"
        "of the time limits of stopped runs. WOULD SAVE is how long flagged runs went on without ending\n"
        "well. FINISHED counts flagged runs that did end well.\n",
    .reports = true,
    .flags = {{"since", "WHEN", "a date, or how far to look back (default: 30d)"},
              {"by", "WHAT", "one whole table: node, user, workload or kind"}},
    .run = summarise,
};
