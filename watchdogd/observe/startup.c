#include "watchdogd/observe/startup.h"

#include <math.h>
#include <time.h>

#include "common/base/duration.h"
#include "common/base/text.h"

enum { NAMINGS_MAX = 16 };
/* A `run` that has written this much is pulling or unpacking its image. */
static const int64_t loading_bytes = 16 << 20;
/* Every container takes some tenths of a second, for which there is no remedy. */
static const double worth_telling_s = 1;

void startup_account(struct startup_meter *meter, const struct sighting *sighting, double limit_s,
                     double now_s)
{
    struct startup *startup = &meter->startup;
    double span_s = meter->begun ? fmax(now_s - meter->at_s, 0) : 0;
    bool was_waiting = startup->waiting_s > 0;
    bool waits = isfinite(sighting->command_age_s) && isnan(sighting->container_age_s);
    /* Both are counted back from now. A start-up whose end left no trace is taken to have ended halfway. */
    double from_s = was_waiting                      ? span_s
                    : isnan(sighting->command_age_s) ? 0
                                                     : fmin(sighting->command_age_s, span_s);
    double to_s = waits ? 0 : isnan(sighting->container_age_s) ? span_s / 2 : sighting->container_age_s;
    double added_s = fmax(from_s - to_s, 0);

    startup->seconds += added_s;
    startup->load_s += sighting->loading || meter->was_loading ? added_s : 0;
    startup->excused_s += fmin(added_s, fmax(limit_s - startup->waiting_s, 0));
    startup->waiting_s = waits ? fmax(startup->waiting_s + added_s, 1e-3) : 0;
    startup->seen |= isfinite(sighting->newest_age_s);
    /* A short container must not come and go between two polls, nor the next one of a series. */
    if (waits)
        startup->pace_s = startup->waiting_s / 20;
    else if (isfinite(sighting->newest_age_s))
        startup->pace_s = fmax(sighting->newest_age_s / 4, 1e-3);
    else if (startup->pace_s > 0)
        startup->pace_s += span_s / 4;
    meter->was_loading = waits && sighting->loading;
    meter->begun = true;
    meter->at_s = now_s;
}

static double age_s(const struct process *process)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return fmax((double)now.tv_sec + (double)now.tv_nsec / 1e9 -
                    (double)process->id.started / (double)sysconf(_SC_CLK_TCK),
                0);
}

static void note_command(const struct startup_meter *meter, const struct process *process,
                         struct sighting *sighting)
{
    enum role role = container_runtime_role(process);
    int64_t read_bytes = 0;
    int64_t written_bytes = 0;

    /* One whose container has ended is only tidying up. */
    if (role == ROLE_NONE || role == ROLE_JOINS ||
        (role == ROLE_RUNS && process->id.started <= meter->latest_container))
        return;
    if (role == ROLE_RUNS && isnan(sighting->container_age_s))
        process_read_io(process->id.pid, &read_bytes, &written_bytes);
    sighting->loading |= role == ROLE_LOADS || written_bytes > loading_bytes;
    sighting->command_age_s = fmax(sighting->command_age_s, age_s(process));
    sighting->newest_age_s = fmin(sighting->newest_age_s, age_s(process));
}

void startup_measure(struct startup_meter *meter, const struct process_set *processes, double limit_s,
                     double now_s)
{
    struct sighting sighting = {NAN, NAN, NAN, false};
    int64_t latest = meter->latest_container;

    for (size_t i = 0; i < processes->count; i++) {
        const struct process *process = &processes->member[i];
        const struct process *parent = process_set_find(processes, process->parent);

        if (!container_runtime_is_container(process, parent))
            continue;
        sighting.container_age_s = fmax(sighting.container_age_s, age_s(process));
        sighting.newest_age_s = fmin(sighting.newest_age_s, age_s(process));
        /* A monitor forks as it starts, and the first one seen may have gone by now. */
        if (!meter->image.name[0] && meter->namings++ < NAMINGS_MAX)
            container_runtime_describe(process, parent, &meter->image);
        latest = process->id.started > latest ? process->id.started : latest;
    }
    for (size_t i = 0; i < processes->count; i++)
        note_command(meter, &processes->member[i], &sighting);
    meter->latest_container = latest;
    TEXT_SET(meter->startup.image, meter->image.name);
    startup_account(meter, &sighting, limit_s, now_s);
}

static const char *remedy(const struct startup_meter *meter, bool preloaded)
{
    const struct startup *startup = &meter->startup;

    if (meter->image.copied && startup->load_s <= startup->seconds / 2)
        return "Podman's vfs driver copies the whole image for each container: set driver = \"overlay\" in "
               "~/.config/containers/storage.conf";
    if (startup->load_s <= startup->seconds / 2)
        return "Do more work in each container, or run the program on the host";
    if (preloaded)
        return "Later jobs on this node will find the image loaded; a smaller image, or fewer nodes, would "
               "cost less";
    return "Load it once for each node: for Podman, submit with --prebench-image=IMAGE and run "
           "$PREBENCH_IMAGE; for Apptainer, pull a SIF file beforehand";
}

void startup_review(const struct startup_meter *meter, bool preloaded, double total_s,
                    struct notices *notices)
{
    const struct startup *startup = &meter->startup;
    char cold[80] = "warm";

    /* One that passed its limit has been reported. */
    if (startup->seconds < worth_telling_s || startup->seconds <= total_s / 2 ||
        startup->excused_s < startup->seconds)
        return;
    if (startup->load_s > 0)
        TEXT_FORMAT(cold, "cold: %s of it loading the image", DURATION(startup->load_s));
    notices_add(notices, "costly_startup", remedy(meter, preloaded),
                "starting containers took %s (%s), longer than the %s of computing",
                DURATION(startup->seconds), cold, DURATION(fmax(total_s - startup->seconds, 0)));
}
