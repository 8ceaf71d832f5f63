/* What to call a candidate: by its environment, build and nodes, and by whatever else sets it apart. */
#pragma once

#include "cli/advice/advice.h"

enum facet {
    FACET_ENVIRONMENT,
    FACET_BUILD,
    FACET_IMAGE,
    FACET_NODES,
    FACET_CPUS,
    FACET_TASKS,
    FACET_CLUSTER,
    FACET_PARTITION,
    FACET_CONSTRAINT,
    FACET_SHARING,
    FACET_CLASS,
    FACET_PROGRAM,
    FACET_COUNT
};

struct label {
    char text[600];
};

const char *facet_heading(enum facet facet);
/* Empty if it is not known, or not worth saying since all candidates agree in it. */
struct label facet_text(const struct advice *advice, const struct candidate *candidate, enum facet facet);

/* "host, avx2, 8 nodes". `ignore` leaves facets out, as for runs_are_alike. */
struct label candidate_label(const struct advice *advice, const struct candidate *candidate, unsigned ignore);

/* As many digits as a small cost needs, and no exponent. */
struct label node_hours_text(double node_s);
