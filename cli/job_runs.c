#include "cli/job_runs.h"

#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/report/report.h"

struct search {
    const struct run_query *query;
    json_t *found; /* records by id, so that an ended one replaces its last status */
    json_t *all;
};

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

static int on_record(void *context, const struct record *record)
{
    const struct search *search = context;

    return json_object_set_new(search->found, record->id, status_encode(record, clock_unix_s())) < 0 ? -ENOMEM
                                                                                                     : 0;
}

static int search_folder(void *context, int folder, struct error *error)
{
    struct search *search = context;
    const struct run_query *query = search->query;
    struct record_visitor visitor = {on_record, cli_warn_damaged, search};
    struct record record;

    json_object_clear(search->found);
    int r = store_walk(folder, AREA_RUNNING, query->job, &visitor, error);

    if (r >= 0 && query->ended_too)
        r = store_walk(folder, AREA_ENDED, query->job, &visitor, error);
    AUTO_JSON json_t *runs = query->visit ? in_order_of_start(search->found) : NULL;

    for (size_t i = 0; r >= 0 && query->visit && i < json_array_size(runs); i++)
        if (record_decode(&record, json_array_get(runs, i), NULL) == 0)
            r = query->visit(query->context, folder, &record, error);
    if (r >= 0)
        json_object_update(search->all, search->found);
    return r == -ENOMEM ? fail_memory(error) : r;
}

int cli_find_runs(const struct invocation *invocation, const struct run_query *query, json_t **list)
{
    AUTO_JSON json_t *found = json_object();
    AUTO_JSON json_t *all = json_object();
    struct error error;

    if (query->job && !is_job_name(query->job))
        return cli_fail(EXIT_USAGE, "bad job '%s': expected an id such as 17, 17_3, 17+1 or run-4711",
                        query->job);
    if (cli_each_folder(invocation, search_folder, &(struct search){query, found, all}, &error) < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (query->job && !json_object_size(all))
        return cli_fail(EXIT_FAILURE, "no %sjob %s%s is known to the store %s",
                        query->ended_too ? "" : "running ", query->job, geteuid() ? " of yours" : "",
                        invocation->store);
    if (list)
        *list = in_order_of_start(all);
    return EXIT_SUCCESS;
}
