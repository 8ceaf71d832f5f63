#include "watchdogd/verdict/verdict.h"

#include <math.h>

#include "watchdogd/verdict/rules.h"

const char *const kind_names[] = {"diverged", "looping", "stalled", "overrun",
                                  "slow",     "plateau", "flood",   NULL};

/* A derived name may cover runs of quite different work, until several of them agree. */
bool baseline_can_act(const struct evidence *evidence)
{
    return evidence->baseline->runs > 0 && (evidence->settings->workload[0] || evidence->baseline->agreed);
}

double persistence_s(const struct evidence *evidence)
{
    const struct settings *settings = evidence->settings;

    return settings->stall_s > 0 ? fmin(settings->stall_s, settings->min_limit_s) : settings->min_limit_s;
}

void verdict_judge(const struct evidence *evidence, struct verdict *verdict)
{
    verdict->expected_s = verdict->warn_s = verdict->act_s = verdict->stall_s = verdict->end_s = NAN;
    for (int i = 0; i < KIND_COUNT; i++) {
        struct finding *finding = &verdict->of[i];

        finding->level = LEVEL_NONE;
        finding->act_s = NAN;
        finding->repeats = false;
        finding->reason[0] = finding->quote[0] = finding->advice[0] = '\0';
    }
    judge_stall(evidence, verdict);
    judge_signs(evidence, verdict);
    judge_pace(evidence, verdict);
    judge_overrun(evidence, verdict);
}
