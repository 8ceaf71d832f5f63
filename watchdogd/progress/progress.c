#include "watchdogd/progress/progress.h"

#include <math.h>

const struct field progress_fields[] = {
    FIELD(struct progress, last_s),
    FIELD(struct progress, longest_gap_s),
    FIELD(struct progress, gaps),
    FIELD(struct progress, cancelled),
    {0},
};

void progress_mark(struct progress *progress, double now_s)
{
    if (now_s <= progress->last_s)
        return;
    progress->longest_gap_s = fmax(progress->longest_gap_s, now_s - progress->last_s);
    progress->last_s = now_s;
    progress->gaps++;
}
