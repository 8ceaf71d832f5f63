/* A run as `prebench status` shows it at the time `unix_s`. */
#include <math.h>

#include "cli/tables/run_table.h"
#include "watchdogd/report/report.h"

static double expected_end(const struct record *record, double unix_s)
{
    double end_s = isfinite(record->verdict.end_s) ? record->verdict.end_s : record->verdict.expected_s;

    return record->outcome == OUTCOME_RUNNING ? unix_s - status_elapsed_s(record, unix_s) + end_s : NAN;
}

json_t *status_encode(const struct record *record, double unix_s)
{
    json_t *object = record_encode(record);

    json_object_set_new(object, "elapsed_s", json_from_real(status_elapsed_s(record, unix_s)));
    json_object_set_new(object, "expected_end", json_from_real(expected_end(record, unix_s)));
    json_object_set_new(object, "stale", json_boolean(status_is_stale(record, unix_s)));
    return object;
}

void status_add_row(struct table *table, const struct record *record, double unix_s)
{
    double end = expected_end(record, unix_s);
    char step[80];

    position_describe(&record->position, step, sizeof(step));
    table_add(table, "Job", record->job);
    table_add(table, "User", record->user);
    table_add(table, "Workload", record->workload);
    table_add(table, "Node", record->node);
    table_add(table, "State", status_is_stale(record, unix_s) ? "stale" : record->verdict.state);
    table_add(table, "Elapsed", DURATION(status_elapsed_s(record, unix_s)));
    table_add(table, "App", record->position.app);
    table_add(table, "Step", step[0] ? step : "-");
    table_add(table, "Pace", pace_text(record->position.pace_s).text);
    table_add(table, "Expected end", isnan(end) ? "-" : end < unix_s ? "overdue" : DATE(end));
}
