#include "watchdogd/job/finding_state.h"

#include <math.h>

#include "common/base/text.h"

/* After this many, a finding that comes and goes is told only when it reaches `act`. */
enum { WARNINGS_MOST = 3 };

static const struct field incident_fields[] = {
    FIELD(struct incident, warned),      FIELD(struct incident, acted),
    FIELD(struct incident, reached_act), FIELD(struct incident, reached_act_s),
    FIELD(struct incident, warnings),    {0},
};

json_t *incidents_encode(const struct incidents *incidents)
{
    json_t *object = json_object();

    for (int i = 0; i < KIND_COUNT; i++)
        json_object_set_new(object, kind_names[i], fields_encode(incident_fields, &incidents->of[i]));
    return object;
}

int incidents_decode(struct incidents *incidents, const json_t *object, struct error *error)
{
    int r = 0;

    for (int i = 0; i < KIND_COUNT && r == 0; i++)
        if (json_object_get(object, kind_names[i]))
            r = fields_decode(incident_fields, json_object_get(object, kind_names[i]), &incidents->of[i],
                              error);
    return r;
}

unsigned incidents_update(struct incidents *incidents, const struct verdict *verdict, bool snoozed,
                          double now_s)
{
    unsigned warnings = 0;

    for (int i = 0; i < KIND_COUNT; i++) {
        struct incident *incident = &incidents->of[i];
        enum level level = snoozed ? LEVEL_NONE : verdict->of[i].level;

        if (level == LEVEL_NONE) {
            *incident = (struct incident){.warnings = incident->warnings};
            continue;
        }
        if (!incident->reached_act)
            incident->reached_act_s = now_s;
        incident->reached_act = level == LEVEL_ACT;
        if (!incident->warned && (level == LEVEL_ACT || incident->warnings < WARNINGS_MOST)) {
            incident->warned = true;
            incident->warnings++;
            warnings |= 1U << i;
        }
    }
    return warnings;
}

int incidents_due(const struct incidents *incidents, double grace_s, double now_s)
{
    for (int i = 0; i < KIND_COUNT; i++) {
        const struct incident *incident = &incidents->of[i];

        if (incident->reached_act && !incident->acted && now_s >= incident->reached_act_s + grace_s)
            return i;
    }
    return -ENOENT;
}

void incidents_mark_acted(struct incidents *incidents, enum kind kind, enum action action)
{
    for (enum kind i = 0; i < KIND_COUNT; i++)
        incidents->of[i].acted |= i == kind || (action > ACTION_FLAG && incidents->of[i].reached_act);
}

void outlook_update(struct outlook *outlook, const struct evidence *evidence, const struct verdict *verdict,
                    bool snoozed)
{
    const char *state = "ok";

    outlook->level = LEVEL_NONE;
    for (int i = 0; i < KIND_COUNT; i++)
        if (verdict->of[i].level > outlook->level) {
            outlook->level = verdict->of[i].level;
            state = kind_names[i];
        }
    if (evidence->observation->activity.paused || snoozed) {
        state = evidence->observation->activity.paused ? "suspended" : "snoozed";
        outlook->level = LEVEL_NONE;
    }
    TEXT_SET(outlook->state, state);
    outlook->baseline_runs = evidence->baseline->runs;
    outlook->borrowed = evidence->baseline->borrowed;
    outlook->given = evidence->settings->expect_s > 0;
    outlook->expected_s = verdict->expected_s;
    outlook->end_s = verdict->end_s;
    outlook->warn_s = verdict->warn_s;
    outlook->act_s = verdict->act_s;
    outlook->stall_s = verdict->stall_s;
    outlook->progress_s = evidence->observation->has_output ? evidence->observation->progress.last_s +
                                                                  evidence->observation->startup.excused_s
                                                            : NAN;
}
