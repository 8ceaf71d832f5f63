/* Advice as JSON. */
#include "cli/advice/advice_text.h"
#include "cli/advice/candidate.h"
#include "common/slurm/names.h"

enum { ADVICE_VERSION = 1 };

static json_t *encode_cost(const struct candidate *candidate, double compute_s, double startup_s)
{
    return json_pack("{s:o, s:o, s:o}", "startup_s", json_from_real(startup_s), "total_s",
                     json_from_real(compute_s + startup_s), "node_hours",
                     json_from_real((double)candidate->nodes * (compute_s + startup_s) / 3600));
}

static json_t *encode_campaign(const struct advice *advice, const struct candidate *candidate)
{
    if (!advice->question.jobs || !candidate || !candidate->has_time)
        return json_null();
    struct campaign cost = advice_campaign(advice, candidate);

    return json_pack("{s:I, s:o, s:o, s:o, s:b}", "jobs", (json_int_t)advice->question.jobs, "compute_s",
                     json_from_real(cost.compute_s), "per_job",
                     encode_cost(candidate, cost.compute_s, cost.per_job_s), "per_node",
                     encode_cost(candidate, cost.compute_s, cost.per_node_s), "warm_known", cost.warm_known);
}

static json_t *encode_candidate(const struct advice *advice, const struct candidate *c)
{
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"total_s", c->total_s},
        {"least_s", c->min_s},
        {"most_s", c->max_s},
        {"compute_s", c->compute_s},
        {"startup_s", c->startup_s},
        {"cold_s", c->cold_s},
        {"warm_s", c->warm_s},
        {"node_s", c->node_s},
        {"core_s", c->core_s},
        {"cost_s", c->cost_s},
        {"speedup", c->speedup},
        {"speedup_low", c->speedup_interval.low},
        {"speedup_high", c->speedup_interval.high},
        {"time_ratio_low", advice_ratio_interval(advice, AIM_FASTEST, c).low},
        {"time_ratio_high", advice_ratio_interval(advice, AIM_FASTEST, c).high},
        {"cost_ratio_low", advice_ratio_interval(advice, AIM_CHEAPEST, c).low},
        {"cost_ratio_high", advice_ratio_interval(advice, AIM_CHEAPEST, c).high},
        {"efficiency", c->efficiency},
        {"time_limit_s", sbatch_options_limit_s(c)},
    };
    char sbatch[SBATCH_OPTIONS_SIZE];

    sbatch_options_write(c, sbatch);
    json_t *object = fields_encode(configuration_fields, &c->run->configuration);
    AUTO_JSON json_t *booking = fields_encode(booking_fields, &c->run->booking);
    AUTO_JSON json_t *more =
        json_pack("{s:s, s:s, s:o, s:s, s:I, s:I, s:o, s:o, s:o}", "cluster", c->run->cluster, "image",
                  c->run->image, "label", json_from_text(candidate_label(advice, c, IGNORE_NOTHING).text),
                  "standing", candidate_status_names[c->status], "runs", (json_int_t)c->runs, "left_out",
                  (json_int_t)c->left_out, "remark", json_from_text(c->remark), SLURM_SBATCH,
                  json_from_text(sbatch), "campaign", encode_campaign(advice, c));

    json_object_update(object, booking);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(object, figures[i].key, json_from_real(figures[i].value));
    json_object_update(object, more);
    json_object_set_new(object, "doubtful", json_boolean(c->doubtful));
    json_object_set_new(object, "prebench_build",
                        json_from_text(run_build_is_image(c->run) ? "" : c->run->configuration.build));
    return object;
}

static json_t *position_of(const struct advice *advice, const struct candidate *candidate)
{
    return json_integer(candidate - advice->candidates);
}

static json_t *encode_pick(const struct advice *advice, enum aim aim)
{
    if (!advice->timed)
        return json_null();
    json_t *pick = encode_candidate(advice, advice_pick(advice, aim));
    json_t *ties = json_array();

    for (size_t i = 0; i < advice->timed; i++)
        if (advice_ties(advice, aim, &advice->candidates[i]))
            json_array_append_new(ties, position_of(advice, &advice->candidates[i]));
    json_object_set_new(pick, "within_noise", json_boolean(json_array_size(ties)));
    json_object_set_new(pick, "ties", ties);
    return pick;
}

static json_t *encode_scaling(const struct advice *advice, const struct scaling *scaling)
{
    json_t *members = json_array();

    for (size_t i = 0; i < scaling->count; i++)
        json_array_append_new(members, position_of(advice, scaling->at[i]));
    return json_pack("{s:I, s:o, s:o, s:o}", "gains_to", (json_int_t)scaling->proven->nodes, "label",
                     json_from_text(candidate_label(advice, scaling->enough, IGNORE_SCALE).text),
                     "configurations", members, "stops_at",
                     scaling->enough == scaling->at[scaling->count - 1]
                         ? json_null()
                         : json_integer(scaling->enough->nodes));
}

json_t *advice_encode(const struct advice *advice)
{
    json_t *all = json_array();
    json_t *scalings = json_array();
    json_t *break_evens = json_array();

    for (size_t i = 0; i < advice->count; i++)
        json_array_append_new(all, encode_candidate(advice, &advice->candidates[i]));
    for (size_t i = 0; i < advice->scaling_count; i++)
        json_array_append_new(scalings, encode_scaling(advice, &advice->scalings[i]));
    for (const struct break_even *p = advice->break_evens; p < advice->break_evens + advice->break_even_count;
         p++)
        json_array_append_new(break_evens,
                              json_pack("{s:o, s:o, s:o, s:b}", "light", position_of(advice, p->light),
                                        "heavy", position_of(advice, p->heavy), "length_s",
                                        json_from_real(p->length_s), "within_noise", p->within_noise));
    return json_pack("{s:i, s:s, s:s, s:s, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "version",
                     ADVICE_VERSION, "cost_unit", cost_unit(advice), "workload", advice->workload, "size",
                     advice->size, "other_sizes", (json_int_t)advice->other_sizes, "noise",
                     json_from_real(advice->noise.spread), "fastest", encode_pick(advice, AIM_FASTEST),
                     "cheapest", encode_pick(advice, AIM_CHEAPEST), "campaign",
                     encode_campaign(advice, advice->cheapest), "configurations", all, "scaling", scalings,
                     "break_even", break_evens);
}
