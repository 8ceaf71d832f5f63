#include "watchdogd/loop/timer.h"

#include <math.h>

#include "common/base/duration.h"

static int on_time(sd_event_source *source, uint64_t now_us, void *context)
{
    struct timer *timer = context;

    timer_stop(timer);
    if (timer->fire)
        timer->fire(timer->context);
    return 0;
}

void timer_set(struct timer *timer, sd_event *event, double after_s, void (*fire)(void *context),
               void *context)
{
    /* Slack lets many jobs share one wake-up. */
    uint64_t slack_us = (uint64_t)fmax(fmin(after_s / 20, 1) * 1e6, 1);

    timer_stop(timer);
    *timer = (struct timer){.fire = fire, .context = context};
    int r = sd_event_add_time(event, &timer->source, CLOCK_MONOTONIC,
                              (uint64_t)((clock_steady_s() + after_s) * 1e6), slack_us, on_time, timer);

    if (r < 0)
        sd_event_exit(event, r);
}

void timer_stop(struct timer *timer)
{
    timer->source = sd_event_source_unref(timer->source);
}
