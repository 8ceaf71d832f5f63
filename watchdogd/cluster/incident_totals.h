/* Cases added up, in all and by node, user, workload and kind. */
#pragma once

#include "watchdogd/cluster/incident_log.h"

struct incident_totals {
    int64_t runs; /* with an incident; each is one of the next three */
    int64_t warned;
    int64_t flagged;
    int64_t stopped;
    int64_t flagged_finished; /* flagged, and then ended well: an action would have been wrong */
    int64_t stopped_unknown;  /* stopped with no known time limit, and so not in `saved_node_hours` */
    double saved_node_hours;
    double would_save_node_hours; /* after the flag, of runs that have ended, and not well */
    double would_lose_node_hours; /* up to the flag, of runs that ended well */
};
extern const struct field incident_totals_fields[];

/* The ways to group cases. */
extern const char *const incident_totals_groupings[];

/* Returns an empty summary, or NULL without memory. */
json_t *summary_new(void);
void summary_add(json_t *summary, const struct incident_entry *one);
/* {"total": TALLY, "by_node": [TALLY with "node"], ...}, each list with the most runs first. */
json_t *summary_finish(const json_t *summary);
