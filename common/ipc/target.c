#include "common/ipc/target.h"

#include <math.h>

#include "common/base/text.h"

const struct field target_fields[] = {
    FIELD(struct target, now_s),
    FIELD(struct target, started),
    FIELD(struct target, job_id),
    FIELD(struct target, step_only),
    FIELD(struct target, whole),
    FIELD_OF_LIST(struct target, roots, root_count, process_id_fields),
    FIELD_OF_BYTES(struct target, cgroups),
    FIELD_OF_BYTES(struct target, directory),
    FIELD_OF_BYTES(struct target, output),
    FIELD_OF_BYTES(struct target, errors),
    FIELD(struct target, output_from),
    FIELD(struct target, errors_from),
    FIELD_OF_BYTES(struct target, watch),
    FIELD(struct target, app),
    FIELD_OF_BYTES(struct target, progress),
    FIELD_OF_OBJECT(struct target, allocation, allocation_fields),
    FIELD(struct target, crowded_s),
    FIELD(struct target, idle_s),
    FIELD(struct target, preloaded),
    FIELD(struct target, startup_limit_s),
    FIELD(struct target, startup_s),
    FIELD(struct target, load_s),
    FIELD(struct target, last),
    FIELD(struct target, young),
    FIELD(struct target, orphan_search_s),
    {0},
};

void target_take_settings(struct target *target, const struct settings *settings,
                          const struct allocation *allocation)
{
    if (settings->bind != BIND_OFF)
        target->allocation = *allocation;
    /* A script may well run a few small programs side by side for a moment. */
    target->crowded_s = 6 * settings->poll_s;
    target->idle_s = settings->min_limit_s;
    target->orphan_search_s =
        fmin(settings->min_limit_s, settings->stall_s > 0 ? settings->stall_s : INFINITY) / 4;
    target->preloaded = settings->image[0];
    target->startup_limit_s = settings->startup_s;
    TEXT_FORMAT(target->watch, "%s", settings->watch);
    TEXT_SET(target->app, settings->app);
    TEXT_FORMAT(target->progress, "%s", settings->progress);
}
