#include "common/model/comparison.h"

#include <math.h>

#include "common/base/quantile.h"
#include "common/base/text.h"

enum figure { FIGURE_FLOPS, FIGURE_SLOWEST, FIGURE_MEMORY, FIGURE_COUNT };

static const double oldest_s = 90 * 86400;
/* The limit lies this many median deviations below the reference, if that is lower than usual. */
static const double deviations = 5;
static const double lowest_limit = 0.5;
/* Bandwidth scatters more than flops, and upwards too, so it needs a wider margin and more samples. */
static const double memory_slow_below = 0.75;
enum { MEMORY_SAMPLES_MIN = 3 };

struct reference {
    double value; /* NAN if there is none */
    double limit; /* as a part of it */
};

static double figure_of(const struct calibration *calibration, enum figure figure)
{
    return figure == FIGURE_FLOPS     ? calibration->core_gflops
           : figure == FIGURE_SLOWEST ? calibration->slowest_gflops
                                      : calibration->memory_gbs;
}

static bool is_comparable(const struct calibration *sample, const struct calibration *calibration,
                          const struct node_description *node, enum figure figure)
{
    if (sample->condition != CONDITION_FINE || !(figure_of(sample, figure) > 0) ||
        !text_equal(sample->isa, calibration->isa) || sample->time == calibration->time ||
        calibration->time - sample->time > oldest_s ||
        (node->uneven && !text_equal(sample->cpus, calibration->cpus)))
        return false;
    /* On a shared node the bandwidth says more about the neighbours than about the node. */
    if (figure == FIGURE_MEMORY)
        return sample->whole && calibration->whole && sample->cores == calibration->cores;
    /* A few busy cores can run at nearly twice the clock rate of all, so a sample from a much idler node
     * would make a healthy one look slow. */
    return 1.25 * (double)sample->load + 2 >= (double)calibration->load;
}

/* The median of the nodes' medians, so that neither one node nor one sample can move it. */
static struct reference find_reference(const struct calibration_log *logs, size_t count,
                                       const struct calibration *calibration,
                                       const struct node_description *node, enum figure figure)
{
    double all[PEERS_MAX * CALIBRATION_LOG_MAX];
    double medians[PEERS_MAX];
    size_t samples = 0;
    size_t nodes = 0;

    for (const struct calibration_log *past = logs; past < logs + count; past++) {
        size_t first = samples;

        for (size_t i = 0; i < past->count; i++)
            if (is_comparable(&past->samples[i], calibration, node, figure))
                all[samples++] = figure_of(&past->samples[i], figure);
        if (samples > first)
            medians[nodes++] = quantile(all + first, samples - first, 0.5);
    }
    if (figure == FIGURE_MEMORY && samples < MEMORY_SAMPLES_MIN)
        nodes = 0;
    double value = quantile(medians, nodes, 0.5);

    for (size_t i = 0; nodes && i < samples; i++)
        all[i] = fabs(all[i] / value - 1);
    double limit = fmin(figure == FIGURE_MEMORY ? memory_slow_below : SLOW_BELOW,
                        1 - deviations * quantile(all, samples, 0.5));

    return (struct reference){value, fmax(limit, lowest_limit)};
}

static void accuse(struct calibration *calibration, enum figure figure, double reference, const char *whose)
{
    char what[48];

    if (figure == FIGURE_SLOWEST)
        TEXT_FORMAT(what, "CPU %lld reaches", (long long)calibration->slowest_cpu);
    else
        TEXT_SET(what, figure == FIGURE_FLOPS ? "its cores reach" : "its memory reaches");
    calibration->condition = CONDITION_SLOW;
    calibration->relative = figure_of(calibration, figure) / reference;
    TEXT_FORMAT(calibration->reason, "%s %.1f %s, %.0f%% of the %.1f of %s", what,
                figure_of(calibration, figure), figure == FIGURE_MEMORY ? "GB/s" : "GFLOP/s",
                100 * calibration->relative, reference, whose);
}

void comparison_judge(struct calibration *calibration, const struct node_description *node,
                      const struct peers *peers)
{
    if (calibration->condition != CONDITION_FINE)
        return;
    calibration->relative =
        fmin(comparison_with_class(calibration, node, peers), comparison_with_past(calibration, node, peers));
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        const struct reference references[] = {
            find_reference(peers->others, peers->count, calibration, node, figure),
            find_reference(&peers->own, 1, calibration, node, figure)};

        for (size_t i = 0; i < COUNT_OF(references); i++)
            if (figure_of(calibration, figure) < references[i].value * references[i].limit) {
                accuse(calibration, figure, references[i].value, i == 0 ? "its class" : "its own past");
                return;
            }
    }
    /* This needs no record, so it finds a bad core on a node's first day. */
    if (!node->uneven && calibration->slowest_gflops < calibration->core_gflops * SLOW_BELOW)
        accuse(calibration, FIGURE_SLOWEST, calibration->core_gflops, "its median core");
}

double comparison_with_class(const struct calibration *calibration, const struct node_description *node,
                             const struct peers *peers)
{
    return calibration->core_gflops /
           find_reference(peers->others, peers->count, calibration, node, FIGURE_FLOPS).value;
}

double comparison_with_past(const struct calibration *calibration, const struct node_description *node,
                            const struct peers *peers)
{
    return calibration->core_gflops / find_reference(&peers->own, 1, calibration, node, FIGURE_FLOPS).value;
}
