#include "watchdogd/daemon/spool.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/counter_map.h"
#include "common/base/text.h"
#include "common/model/sync.h"
#include "watchdogd/loop/log.h"

enum { SPOOL_VERSION = 1, WAITING_PER_USER = 10000 };
static const double filing_timeout_s = 60;
static const uid_t nobody_yet = (uid_t)-1;

static void retry_later(struct manager *manager)
{
    if (!manager->spool.retry.source)
        timer_set(&manager->spool.retry, manager->loop.event, POLLS_PER_SYNC * manager->poll_s, spool_flush,
                  manager);
}

/* Adds to the number of a user's files, and returns it. The folder is counted only once. */
static double count_files(struct spool *spool, unsigned long uid, int more)
{
    char key[24];

    TEXT_FORMAT(key, "%lu", uid);
    counter_map_add(spool->waiting, key, more);
    return counter_map_get(spool->waiting, key);
}

void spool_start(struct spool *spool)
{
    AUTO_NAMES struct names names = {0};

    spool->waiting = json_object();
    dir_list(spool->dir, ".", &names);
    for (int i = 0; i < names.count; i++)
        count_files(spool, strtoul(names.entry[i]->d_name, NULL, 10), 1);
}

int spool_add(struct manager *manager, const struct identity *identity, const struct record *record,
              struct error *error)
{
    AUTO_JSON json_t *entry = json_pack("{s:i, s:o, s:o}", "version", SPOOL_VERSION, "identity",
                                        identity_encode(identity), "record", record_encode(record));
    char name[64];

    if (count_files(&manager->spool, identity->uid, 0) >= WAITING_PER_USER)
        return fail(error, -E2BIG, "%d of this user's records are waiting already", WAITING_PER_USER);
    TEXT_FORMAT(name, "%u.0.%016" PRIx64 ".json", identity->uid, hash_text(HASH_START, record->id));
    retry_later(manager);
    int r = entry ? file_save_json(manager->spool.dir, name, entry, 0, error) : fail_memory(error);

    if (r == 0) {
        count_files(&manager->spool, identity->uid, 1);
        flush_file(&manager->loop, manager->spool.dir, name, NULL, NULL, NULL);
    }
    return r;
}

/* A file is named UID.FAILURES.HASH.json, so one that the store will never take holds up no other. */
static void send_to_back(const struct spool *spool)
{
    char name[sizeof(spool->current) + 24];
    char *rest = NULL;
    unsigned long failures = strtoul(spool->current + strcspn(spool->current, ".") + 1, &rest, 10);

    TEXT_FORMAT(name, "%u.%lu%s", spool->current_uid, failures + 1, rest);
    renameat(spool->dir, spool->current, spool->dir, name);
}

static void file_next(struct manager *manager);

static void on_filed(void *context, struct child_result *result)
{
    struct manager *manager = context;
    struct spool *spool = &manager->spool;

    json_decref(helper_reply(result));
    if (result->code == 0) {
        unlinkat(spool->dir, spool->current, 0);
        count_files(spool, spool->current_uid, -1);
        log_write(LOG_INFO, "filed a waiting record of uid %u", spool->current_uid);
    } else {
        spool->failed_uid = spool->current_uid;
        send_to_back(spool);
        retry_later(manager);
    }
    file_next(manager);
}

static int offer(struct manager *manager, const char *name)
{
    struct spool *spool = &manager->spool;
    AUTO_JSON json_t *entry = NULL;
    CLEANUP(identity_free) struct identity identity = {0};
    struct error error;

    if (file_load_json(spool->dir, name, SPOOL_VERSION, &entry, &error) < 0 ||
        identity_decode(&identity, json_object_get(entry, "identity"), &error) < 0) {
        log_write(LOG_ERR, "skipping a waiting record: %s", error.text);
        return -EBADMSG;
    }
    TEXT_SET(spool->current, name);
    spool->current_uid = identity.uid;
    helper_request(&manager->loop, &identity, "file", json_incref(entry), filing_timeout_s, &spool->filing,
                   on_filed, manager);
    return 0;
}

/* One user's full quota must not hold up the others, so a failure skips the rest of that user's files. */
static void file_next(struct manager *manager)
{
    struct spool *spool = &manager->spool;

    while (spool->next < spool->round.count) {
        const char *name = spool->round.entry[spool->next++]->d_name;

        if (strtoul(name, NULL, 10) != spool->failed_uid && offer(manager, name) == 0)
            return;
    }
}

void spool_flush(void *context)
{
    struct manager *manager = context;

    if (manager->spool.filing) {
        retry_later(manager);
        return;
    }
    names_free(&manager->spool.round);
    manager->spool.round = (struct names){0};
    manager->spool.next = 0;
    dir_list(manager->spool.dir, ".", &manager->spool.round);
    manager->spool.failed_uid = nobody_yet;
    file_next(manager);
}
