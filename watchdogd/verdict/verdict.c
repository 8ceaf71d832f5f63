#include "watchdogd/verdict/verdict.h"

#include <math.h>

#include "watchdogd/verdict/rules.h"

const char *const kind_names[] = {"diverged", "looping", "stalled", "overrun", "slow",
                                  "plateau",  "flood",   "startup", NULL};

/* A derived name may cover runs of quite different work, until several of them agree. */
bool baseline_can_act(const struct verdict_input *input)
{
    return input->baseline->runs > 0 && (input->settings->workload[0] || input->baseline->agreed);
}

double persistence_s(const struct verdict_input *input)
{
    const struct settings *settings = input->settings;

    return settings->stall_s > 0 ? fmin(settings->stall_s, settings->min_limit_s) : settings->min_limit_s;
}

/* What the main counter showed then, or 0. */
static double step_at(const struct verdict_input *input, double seconds)
{
    const struct progress *progress = &input->observation->progress;
    const struct curve *curve = &progress->curve;
    size_t next = 0;

    /* A step enters the curve at the poll after its line. */
    while (next < curve->count && curve->points[next].seconds < seconds)
        next++;
    if (next < curve->count && curve->points[next].seconds - seconds <= 2 * input->settings->poll_s)
        seconds = curve->points[next].seconds;
    double step = progress->position.step - (curve_steps(curve) - curve_steps_at(curve, seconds));

    return step > 0 ? round(step) : 0;
}

void verdict_judge(const struct verdict_input *input, struct verdict *verdict)
{
    double excused_s = input->observation->startup.excused_s;
    struct verdict_input working = *input;

    working.now_s = fmax(input->now_s - excused_s, 0);
    verdict->expected_s = verdict->warn_s = verdict->act_s = verdict->stall_s = verdict->end_s = NAN;
    for (int i = 0; i < KIND_COUNT; i++) {
        struct finding *finding = &verdict->of[i];

        finding->level = LEVEL_NONE;
        finding->act_s = finding->onset_s = NAN;
        finding->onset_step = 0;
        finding->repeats = false;
        finding->reason[0] = finding->quote[0] = finding->file[0] = finding->advice[0] = '\0';
    }
    judge_startup(&working, verdict);
    judge_stall(&working, verdict);
    judge_signs(&working, verdict);
    judge_deadlock(&working, verdict);
    judge_pace(&working, verdict);
    judge_slow(&working, verdict);
    judge_overrun(&working, verdict);
    /* Back to the run's own clock. */
    for (struct finding *finding = verdict->of; finding < verdict->of + KIND_COUNT; finding++) {
        if (finding->level && finding->onset_step == 0)
            finding->onset_step = step_at(input, finding->onset_s);
        finding->act_s += excused_s;
        finding->onset_s += excused_s;
    }
    verdict->expected_s += excused_s;
    verdict->warn_s += excused_s;
    verdict->act_s += excused_s;
    verdict->end_s += excused_s;
    verdict->earliest_s += excused_s;
    verdict->latest_s += excused_s;
}
