/* One-shot timers on the daemon's loop. */
#pragma once

#include <systemd/sd-event.h>

/* Start from zeros. It must not move while it is set. */
struct timer {
    sd_event_source *source;
    void (*fire)(void *context); /* NULL only wakes the loop */
    void *context;
};

/* Replaces any earlier setting. Without memory it ends the loop; a new daemon takes over from the state. */
void timer_set(struct timer *timer, sd_event *event, double after_s, void (*fire)(void *context),
               void *context);
void timer_stop(struct timer *timer);
