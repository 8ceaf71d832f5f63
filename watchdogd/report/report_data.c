/* All that the store has on some runs of a job. */
#include <math.h>

#include "common/base/text.h"
#include "common/store/workload.h"
#include "watchdogd/report/page.h"
#include "watchdogd/report/profile_store.h"

struct peers_of_run {
    const struct record *record;
    struct samples samples;
};

static int on_run(void *context, const struct record *run)
{
    struct peers_of_run *peers = context;
    const struct record *record = peers->record;

    if (run->outcome == OUTCOME_FINISHED && !record_stopped_by(run) && !text_equal(run->id, record->id) &&
        run->curve.count >= 2 && curves_compare(&run->curve, &record->curve) &&
        configuration_fits(&run->configuration, &record->configuration))
        samples_add(&peers->samples, run);
    return 0;
}

static void find_band(int folder, const struct record *record, struct band *band)
{
    AUTO_FREE struct peers_of_run *peers = calloc(1, sizeof(*peers));
    double max_s = 0;

    if (!peers || !record->workload[0])
        return;
    peers->record = record;
    workload_walk(folder, record->workload, &(struct record_visitor){.record = on_run, .context = peers},
                  NULL);
    band->runs = peers->samples.whole.count;
    for (size_t run = 0; run < band->runs; run++)
        max_s = fmax(max_s, peers->samples.whole.item[run].total_s);
    for (size_t i = 0; i < BAND_POINTS; i++) {
        band->seconds[i] = max_s * (double)i / (BAND_POINTS - 1);
        band->fewest[i] = band->most[i] = NAN;
        for (size_t run = 0; run < band->runs; run++) {
            double steps = curve_steps_at(&peers->samples.whole.item[run].curve, band->seconds[i]);

            band->fewest[i] = fmin(band->fewest[i], steps);
            band->most[i] = fmax(band->most[i], steps);
        }
    }
}

/* Of a job with more runs than fit, the latest are shown. */
static int place_of(struct report_data *runs, const struct record *record)
{
    size_t skipped = runs->overview.count > REPORT_RUNS_MAX ? runs->overview.count - REPORT_RUNS_MAX : 0;
    size_t index = runs->added++;

    if (runs->overview.is_array)
        return overview_find_odd(&runs->overview, record, REPORT_RUNS_MAX);
    return index >= skipped && index - skipped < REPORT_RUNS_MAX ? (int)(index - skipped) : -ENOENT;
}

int report_data_add(struct report_data *runs, int folder, const struct record *record,
                    void (*damaged)(void *context, const char *message))
{
    int place = place_of(runs, record);

    TEXT_SET(runs->job_name, record->job_name);
    TEXT_FORMAT(runs->about, "%s's workload %s", record->user, record->workload);
    if (place < 0 || runs->item[place])
        return 0;
    struct run_data *run = runs->item[place] = calloc(1, sizeof(*run));
    AUTO_JSON json_t *timeline = profile_store_get_timeline(folder, record);

    if (!run)
        return -ENOMEM;
    run->record = *record;
    run->kept = workload_holds(folder, record);
    run->timeline = timeline ? timeline_decode(timeline) : NULL;
    find_band(folder, record, &run->band);
    return profile_store_select(folder, record, ANY_OCCASION, 0, PAGE_STACKS_ENOUGH, damaged,
                                &run->selection);
}

void report_data_free(struct report_data *runs)
{
    for (size_t i = 0; i < REPORT_RUNS_MAX; i++)
        if (runs->item[i]) {
            selection_free(&runs->item[i]->selection);
            free(runs->item[i]->timeline);
            free(runs->item[i]);
        }
    overview_free(&runs->overview);
}
