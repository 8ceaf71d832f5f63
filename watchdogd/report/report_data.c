#include "watchdogd/report/report_data.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/store/workload.h"
#include "watchdogd/report/profile_store.h"

struct peers_of_run {
    const struct record *record;
    struct samples samples;
};

static int on_run(void *context, const struct record *run)
{
    struct peers_of_run *peers = context;
    const struct record *record = peers->record;

    if (run->outcome == OUTCOME_FINISHED && !text_equal(run->id, record->id) && run->curve.count >= 2 &&
        text_equal(run->curve.unit, record->curve.unit) &&
        configuration_fits(&run->configuration, &record->configuration))
        samples_add(&peers->samples, run);
    return 0;
}

static void find_band(int folder, const struct record *record, struct band *band)
{
    AUTO_FREE struct peers_of_run *peers = calloc(1, sizeof(*peers));
    double most = 0;

    if (!peers || !record->workload[0])
        return;
    peers->record = record;
    workload_walk(folder, record->workload, &(struct record_visitor){.record = on_run, .context = peers},
                  NULL);
    band->runs = peers->samples.count;
    for (size_t run = 0; run < band->runs; run++)
        most = fmax(most, curve_steps(&peers->samples.curve[run]));
    for (size_t i = 0; i < BAND_POINTS; i++) {
        band->steps[i] = most * (double)i / (BAND_POINTS - 1);
        band->earliest_s[i] = band->latest_s[i] = NAN;
        for (size_t run = 0; run < band->runs; run++) {
            double seconds = curve_time_at(&peers->samples.curve[run], band->steps[i]);

            band->earliest_s[i] = fmin(band->earliest_s[i], seconds);
            band->latest_s[i] = fmax(band->latest_s[i], seconds);
        }
    }
}

static void dossier_free(struct dossier *dossier)
{
    selection_free(&dossier->selection);
    free(dossier->history);
    free(dossier);
}

static bool make_room(struct dossiers *dossiers, const struct record *record)
{
    size_t i = 0;

    if (dossiers->count < DOSSIERS_MOST)
        return true;
    dossiers->left_out++;
    while (i < dossiers->count && dossiers->item[i]->record.event_count)
        i++;
    if (i == dossiers->count || !record->event_count)
        return false;
    dossier_free(dossiers->item[i]);
    memmove(dossiers->item + i, dossiers->item + i + 1, (--dossiers->count - i) * sizeof(struct dossier *));
    return true;
}

int dossiers_add(struct dossiers *dossiers, int folder, const struct record *record,
                 void (*damaged)(void *context, const char *message))
{
    if (!make_room(dossiers, record))
        return 0;
    struct dossier *dossier = calloc(1, sizeof(*dossier));
    AUTO_JSON json_t *history = shelf_get_history(folder, record);

    if (!dossier)
        return -ENOMEM;
    dossiers->item[dossiers->count++] = dossier;
    dossier->record = *record;
    dossier->history = history ? history_decode(history) : NULL;
    find_band(folder, record, &dossier->band);
    return shelf_select_for_page(folder, record, damaged, &dossier->selection);
}

void dossiers_free(struct dossiers *dossiers)
{
    while (dossiers->count)
        dossier_free(dossiers->item[--dossiers->count]);
}
