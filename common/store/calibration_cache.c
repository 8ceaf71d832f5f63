#include "common/store/calibration_cache.h"

#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/node.h"

enum { CACHE_VERSION = 1 };

/* Bad news is checked again soon, since it costs jobs their node. */
static const double lasts_s[] = {
    [CONDITION_UNKNOWN] = 300, [CONDITION_FINE] = 3600, [CONDITION_SLOW] = 60, [CONDITION_TAKEN] = 10};

static const struct field cached_core_fields[] = {
    FIELD(struct cached_core, threads),
    FIELD_OF_ENUM(struct cached_core, condition, node_condition_names),
    FIELDS(struct cached_core, gflops, relative, stamp_s),
    {0},
};

static const struct field cache_fields[] = {
    FIELD(struct calibration_cache, boot_id),
    FIELD_OF_OBJECT(struct calibration_cache, fine, calibration_fields),
    FIELD_OF_OBJECT(struct calibration_cache, trouble, calibration_fields),
    FIELD_OF_LIST(struct calibration_cache, cores, count, cached_core_fields),
    {0},
};

void cache_init(struct calibration_cache *cache)
{
    memset(cache, 0, sizeof(*cache));
    node_boot_id(cache->boot_id, sizeof(cache->boot_id));
    calibration_init(&cache->fine);
    calibration_init(&cache->trouble);
}

int cache_load(int dir, struct calibration_cache *cache, struct error *error)
{
    AUTO_JSON json_t *object = NULL;
    struct error cause;
    int r = file_load_json(dir, CACHE_FILE, CACHE_VERSION, &object, error);

    cache_init(cache);
    if (r < 0 || !text_equal(json_text_at(object, "boot_id"), cache->boot_id))
        return r == -ENOENT ? 0 : r;
    if (fields_decode(cache_fields, object, cache, &cause) == 0)
        return 0;
    cache_init(cache);
    return fail(error, -EBADMSG, "%s is damaged: %s", CACHE_FILE, cause.text);
}

int cache_save(int dir, const struct calibration_cache *cache, struct error *error)
{
    AUTO_JSON json_t *object = fields_encode_version(cache_fields, cache, CACHE_VERSION);

    return file_save_json(dir, CACHE_FILE, object, FILE_PUBLIC, error);
}

void cache_add(struct calibration_cache *cache, const struct measurement *measurement, double now_s)
{
    const struct calibration *summary = &measurement->summary;

    if (summary->condition == CONDITION_FINE)
        cache->fine = *summary;
    if (calibration_is_slow(summary))
        cache->trouble = *summary;
    for (size_t i = 0; i < measurement->core_count; i++) {
        const struct core_speed *core = &measurement->per_core[i];
        size_t at = 0;

        while (at < cache->count && !text_equal(cache->cores[at].threads, core->threads))
            at++;
        if (at == CORES_MAX)
            continue;
        cache->count += at == cache->count;
        cache->cores[at] =
            (struct cached_core){.condition = summary->condition,
                                 .gflops = summary->condition == CONDITION_FINE ? core->gflops : NAN,
                                 .relative = summary->relative,
                                 .stamp_s = now_s};
        TEXT_SET(cache->cores[at].threads, core->threads);
    }
}

static bool overlap(const struct cpus *a, const struct cpus *b)
{
    struct cpus both;

    CPU_AND_S(sizeof(both.set), both.set, a->set, b->set);
    return cpus_count(&both) > 0;
}

/* Returns the number of entries that hold the CPUs, or 0 if they leave any out. */
static size_t select_cores(const struct calibration_cache *cache, const struct cpus *cpus, double now_s,
                           const struct cached_core **chosen)
{
    struct cpus covered = {0};
    size_t count = 0;

    for (const struct cached_core *core = cache->cores; core < cache->cores + cache->count; core++) {
        /* Stamps are rounded when they are stored. */
        bool young = now_s - core->stamp_s > -1 && now_s - core->stamp_s < lasts_s[core->condition];
        struct cpus threads;

        if (young && cpus_parse(&threads, core->threads) == 0 && overlap(&threads, cpus)) {
            chosen[count++] = core;
            cpus_join(&covered, &threads);
        }
    }
    return cpus_within(cpus, &covered) ? count : 0;
}

bool cache_covers(const struct calibration_cache *cache, const struct cpus *cpus, double now_s)
{
    const struct cached_core *chosen[CORES_MAX];

    return select_cores(cache, cpus, now_s, chosen) > 0;
}

static void combine(const struct calibration_cache *cache, const struct cached_core **chosen, size_t count,
                    struct calibration *found)
{
    struct core_speed cores[CORES_MAX];

    *found = cache->fine;
    found->relative = NAN;
    for (size_t i = 0; i < count; i++) {
        cores[i] =
            (struct core_speed){.cpu = strtol(chosen[i]->threads, NULL, 10), .gflops = chosen[i]->gflops};
        found->relative = fmin(found->relative, chosen[i]->relative);
    }
    if (found->cores != (int64_t)count) {
        found->memory_gbs = NAN;
        found->whole = false;
    }
    found->cores = (int64_t)count;
    calibration_sum_cores(found, cores, count);
}

bool cache_find(const struct calibration_cache *cache, const struct cpus *cpus, double now_s,
                struct calibration *found)
{
    const struct cached_core *chosen[CORES_MAX];
    size_t count = select_cores(cache, cpus, now_s, chosen);
    size_t troubled = 0;
    bool known = true;
    char list[sizeof(found->cpus)];

    cpus_format(cpus, list, sizeof(list));
    for (size_t i = 0; i < count; i++) {
        troubled += chosen[i]->condition == CONDITION_SLOW || chosen[i]->condition == CONDITION_TAKEN;
        known &= chosen[i]->gflops > 0;
    }
    /* The fault may lie with a core that this job does not have, so a verdict holds only for the same CPUs.
     */
    if (!count || (troubled && (troubled < count || !text_equal(list, cache->trouble.cpus))))
        return false;
    if (troubled) {
        *found = cache->trouble;
    } else if (known) {
        combine(cache, chosen, count, found);
    } else {
        calibration_init(found);
        found->cores = (int64_t)count;
        TEXT_SET(found->reason, "its cores could not be measured undisturbed a moment ago");
    }
    TEXT_SET(found->cpus, list);
    return true;
}
