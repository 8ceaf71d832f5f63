/* `overrun`: wall time far past what is expected. */
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/verdict/rules.h"

static const double warn_factor = 1.5;
static const double act_factor = 2;
/* A learned limit stops no run before this many times the baseline's longest_s, with this margin. */
static const double longest_margin = 1.25;
static const double hopeless_reruns = 2;

static void set_limits(const struct verdict_input *input, struct verdict *verdict)
{
    const struct settings *settings = input->settings;
    const struct baseline *baseline = input->baseline;
    double widening = baseline->runs ? 1 + baseline->spread : 1;

    verdict->expected_s = settings->expect_s > 0 ? settings->expect_s : baseline->typical_s;
    verdict->warn_s = verdict->expected_s * warn_factor * widening;
    verdict->act_s = verdict->expected_s * act_factor * widening;
    if (settings->expect_s > 0 || !baseline->runs)
        return;
    verdict->warn_s = fmax(verdict->warn_s, settings->min_limit_s);
    verdict->act_s = fmax(fmax(verdict->act_s, baseline->longest_s * longest_margin), settings->min_limit_s);
    if (!baseline_can_act(input))
        verdict->act_s = NAN;
}

static void explain(const struct verdict_input *input, const struct verdict *verdict, struct finding *finding)
{
    const struct settings *settings = input->settings;
    const struct baseline *baseline = input->baseline;
    double limit_s = finding->level == LEVEL_ACT ? finding->act_s : verdict->warn_s;

    TEXT_FORMAT(finding->reason, "it has run for %s, past the limit of %s (", DURATION(input->now_s),
                DURATION(limit_s));
    if (settings->expect_s <= 0 && limit_s <= settings->min_limit_s)
        TEXT_APPEND(finding->reason, "min_limit, well above the ");
    else
        TEXT_APPEND(finding->reason, "%.1fx the ", limit_s / verdict->expected_s);
    TEXT_APPEND(finding->reason, "%s ", DURATION(verdict->expected_s));
    if (settings->expect_s > 0)
        TEXT_APPEND(finding->reason, "that %s)",
                    settings->origin[SETTING_EXPECT] == ORIGIN_USER ? "you expect"
                                                                    : "the site's policy expects");
    else
        TEXT_APPEND(finding->reason, "that is typical of %lld good run%s of this %s)",
                    (long long)baseline->runs, text_plural(baseline->runs),
                    settings->workload[0] ? "workload" : "script");
    if (settings->expect_s <= 0 && baseline->borrowed)
        TEXT_APPEND(finding->reason, ", as scaled from another class of node");
    if (settings->expect_s <= 0)
        TEXT_SET(finding->advice, "If this run does more work, give it a workload name of its own.");
}

void judge_overrun(const struct verdict_input *input, struct verdict *verdict)
{
    struct finding *finding = &verdict->of[KIND_OVERRUN];

    set_limits(input, verdict);
    if (!(input->now_s >= verdict->warn_s))
        return;
    /* To stop a run that ends sooner than a rerun would only costs time. */
    bool nearly_done = verdict->end_s - input->now_s < verdict->expected_s;
    /* Nor does it help to wait for the limit, if a slow run will then still be far from its end. */
    bool hopeless = verdict->of[KIND_SLOW].level && input->settings->expect_s <= 0 &&
                    verdict->end_s - verdict->act_s > hopeless_reruns * verdict->expected_s;

    finding->act_s = nearly_done ? NAN
                     : hopeless  ? fmax(verdict->warn_s, input->baseline->longest_s * longest_margin)
                                 : verdict->act_s;
    finding->level = input->now_s >= finding->act_s ? LEVEL_ACT : LEVEL_WARN;
    explain(input, verdict, finding);
    if (nearly_done || hopeless)
        TEXT_APPEND(finding->reason, "; at its present pace it ends in %s",
                    DURATION(verdict->end_s - input->now_s));
}
