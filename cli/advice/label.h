/* What to call a candidate: by its environment, build and nodes, and by whatever else sets it apart. */
#pragma once

#include "cli/advice/advice.h"
#include "cli/tables/table.h"

struct label {
    char text[600];
};

/* "host, avx2, 8 nodes". `ignore` leaves facets out, as for runs_are_alike. */
struct label candidate_label(const struct advice *advice, const struct candidate *candidate, unsigned ignore);
/* The same as cells of a row. */
void label_add_columns(struct table *table, const struct advice *advice, const struct candidate *candidate);

/* As many digits as a small cost needs, and no exponent. */
struct label node_hours_text(double node_s);
