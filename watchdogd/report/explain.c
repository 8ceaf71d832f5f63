#include "watchdogd/report/explain.h"

#include "common/base/text.h"
#include "watchdogd/report/page.h"
#include "watchdogd/report/profile_store.h"
#include "watchdogd/stacks/diagnosis.h"

static int write_page(int folder, const struct record *record, char path[PAGE_PATH_SIZE], struct error *error)
{
    CLEANUP(dossiers_free) struct dossiers dossiers = {0};
    int r = shelf_page_path(folder, record, path, error);

    if (r == 0)
        r = dossiers_add(&dossiers, folder, record, NULL) < 0
                ? fail_memory(error)
                : page_save(path, record->job, &dossiers, error);
    if (r < 0)
        path[0] = '\0';
    return r;
}

int errand_explain(const json_t *request, json_t *reply, struct error *error)
{
    AUTO_FREE char *root = json_to_bytes(json_object_get(request, "store"));
    CLEANUP(selection_free) struct selection selection = {0};
    const json_t *history = json_object_get(request, "history");
    double time = json_number_value(json_object_get(request, "time"));
    struct record record;

    if (!root || record_decode(&record, json_object_get(request, "record"), error) < 0)
        return -EBADMSG;
    AUTO_CLOSE int folder = store_open(root, true, error);

    if (folder < 0)
        return folder;
    if (history)
        shelf_put_history(folder, &record, history, NULL);
    if (time > 0 && shelf_select(folder, &record, ANY_OCCASION, time, NULL, &selection) == 0 &&
        selection.count)
        diagnose(&selection, &record, &record.diagnosis);
    else if (time > 0)
        diagnose_nothing(json_text_at(request, "failure"), &record.diagnosis);
    struct diagnosis diagnosis = record.diagnosis;

    if (diagnosis.cause[0])
        write_page(folder, &record, diagnosis.report, NULL);
    return json_object_set_new(reply, "diagnosis", fields_encode(diagnosis_fields, &diagnosis));
}

void explain_end(int folder, const struct record *record, const json_t *history)
{
    char path[PAGE_PATH_SIZE];

    if (history)
        shelf_put_history(folder, record, history, NULL);
    if (record->diagnosis.report[0])
        write_page(folder, record, path, NULL);
}
