/* prebench summary */
#include <string.h>
#include <time.h>

#include "cli/cli.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/html/table.h"
#include "watchdogd/cluster/incident_totals.h"

enum { ROWS_SHOWN = 10 };

struct own_incidents {
    struct incident_summary *summary;
    double since;
};

static int add_own(void *context, int folder, const struct record *record, struct error *error)
{
    const struct own_incidents *own = context;
    struct incident_entry one;

    if (incident_entry_of(record, &one) && one.opened >= own->since)
        incident_summary_add(own->summary, &one);
    return 0;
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

static int print_json(const struct incident_summary *summary, double since, bool whole_site)
{
    static const char *const keys[GROUPING_COUNT] = {"by_node", "by_user", "by_workload", "by_kind"};
    struct json_stream stream = {0};

    json_stream_member(&stream, "total", fields_encode(incident_totals_fields, &summary->total));
    json_stream_member(&stream, "since", json_real(since));
    json_stream_member(&stream, "scope", json_string(whole_site ? "site" : "own"));
    for (int by = 0; by < GROUPING_COUNT; by++) {
        json_stream_list(&stream, keys[by]);
        for (size_t i = 0; i < summary->by[by].count; i++) {
            const struct incident_row *row = summary->by[by].row[i];
            json_t *object = fields_encode(incident_totals_fields, &row->totals);

            json_object_set_new(object, incident_grouping_names[by], json_string(row->name));
            if (by == GROUP_WORKLOAD)
                json_object_set_new(object, "user", json_string(row->user));
            json_stream_item(&stream, keys[by], object);
        }
    }
    return cli_end_json(&stream);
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

static void print_rows(const struct incident_rows *rows, const char *by, bool all)
{
    CLEANUP(table_free) struct table table = {0};

    for (size_t i = 0; i < rows->count && (all || i < ROWS_SHOWN); i++) {
        const struct incident_totals *totals = &rows->row[i]->totals;

        table_add(&table, by, rows->row[i]->name);
        table_add(&table, "User", rows->row[i]->user);
        table_add_number(&table, ">Runs", "%.0f", (double)totals->runs);
        table_add_number(&table, ">Warned", "%.0f", (double)totals->warned);
        table_add_number(&table, ">Flagged", "%.0f", (double)totals->flagged);
        table_add_number(&table, ">Finished", "%.0f", (double)totals->flagged_finished);
        table_add_number(&table, ">Stopped", "%.0f", (double)totals->stopped);
        table_add_number(&table, ">Saved", "%.1f", totals->saved_node_hours);
        table_add_number(&table, ">Would save", "%.1f", totals->would_save_node_hours);
    }
    fputs(rows->count ? "\n" : "", stdout);
    table_print(stdout, &table);
    if (!all && rows->count > ROWS_SHOWN)
        printf("%zu more; --by %s lists all\n", rows->count - ROWS_SHOWN, by);
}

static int summarise(struct invocation *invocation)
{
    const char *since = cli_flag(invocation, "since");
    const char *by = cli_flag(invocation, "by");
    int chosen = by ? text_index(incident_grouping_names, by) : 0;
    CLEANUP(incident_summary_free) struct incident_summary summary = {0};
    struct own_incidents own = {.summary = &summary};
    struct error error;

    if (read_since(since ? since : "30d", &own.since) < 0)
        return cli_fail(EXIT_USAGE, "--since: bad value '%s': expected a date such as 2026-01-31, or %s",
                        since, DURATION_FORMS);
    if (chosen < 0)
        return cli_fail(EXIT_USAGE, "--by: bad value '%s': expected node, user, workload or kind", by);
    const char *service_user = invocation->policy.service_user;
    /* Where there is no daemon, as with `prebench run`, the runs' own records are all there is. */
    bool filed =
        incident_log_exists(invocation->store, service_user) && cli_become_service(invocation, NULL) == 0;
    bool whole_site = filed || geteuid() == 0;

    if (!filed && cli_find_runs(invocation, &(struct run_query){NULL, AREA_BOTH, add_own, .context = &own}))
        return EXIT_FAILURE;
    if (filed &&
        incident_log_walk(invocation->store, service_user, own.since,
                          &(struct incident_visitor){incident_summary_add, cli_warn_damaged, &summary},
                          &error) < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (summary.incomplete)
        return cli_fail(EXIT_FAILURE, "out of memory");
    incident_summary_sort(&summary);
    if (invocation->json)
        return print_json(&summary, own.since, whole_site);
    print_total(&summary.total, own.since, whole_site);
    for (int i = 0; i < GROUPING_COUNT; i++)
        if (!by || i == chosen)
            print_rows(&summary.by[i], incident_grouping_names[i], by);
    return EXIT_SUCCESS;
}

const struct subcommand summary_command = {
    .name = "summary",
    .summary = "Count incidents and node-hours by node, user and workload",
    .details =
        "Root and the service account see the whole cluster's, and others their own. SAVED is what was left\n"
        "of the time limits of stopped runs. WOULD SAVE is how long flagged runs went on without ending\n"
        "well. FINISHED counts flagged runs that did end well.\n",
    .flags = {{"since", "WHEN", "a date, or how far to look back (default: 30d)"},
              {"by", "WHAT", "one whole table: node, user, workload or kind"}},
    .run = summarise,
};
