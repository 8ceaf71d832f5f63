/* The plots of a run's page. Each writes nothing for what it has no figures of. */
#pragma once

#include "watchdogd/report/report_data.h"

#define CHARTS_CSS                                                                                           \
    ".cores{display:flex;flex-wrap:wrap;gap:6px}.core{display:flex;gap:2px;padding:3px;border-radius:6px;"   \
    "border:1px solid var(--rule)}.cpu{width:2.6rem;padding:2px 0;border-radius:4px;text-align:center;"      \
    "font-size:.75rem;background:color-mix(in srgb,var(--good) var(--load),var(--panel))}"                   \
    ".cpu.crowded{background:color-mix(in srgb,var(--bad) 55%,var(--panel))}"                                \
    ".cpu.foreign{outline:2px dashed var(--warn)}.cpu b{display:block}"

void charts_progress(FILE *to, const struct run_data *run);
void charts_convergence(FILE *to, const struct stored_timeline *timeline);
void charts_resources(FILE *to, const struct stored_timeline *timeline);
void charts_cores(FILE *to, const struct stored_timeline *timeline);
