/* All attempts of a job, or all tasks of an array, as one table. */
#pragma once

#include "common/html/table.h"
#include "watchdogd/report/summary.h"

/* Start from zeros. */
struct overview {
    size_t count;
    struct overview_row *rows;
    bool is_array;

    /* From overview_finish on. */
    char headline[200];
    struct table table;
};

int overview_add(struct overview *overview, const struct record *record, double unix_s);
/* An array's odd tasks come first. The table has at most `rows_max` rows, and the headline then says so. */
void overview_finish(struct overview *overview, size_t rows_max);
/* The run's place in the table, if it is odd and among the first `max`; otherwise -ENOENT. */
int overview_find_odd(const struct overview *overview, const struct record *record, size_t max);
void overview_free(struct overview *overview);
