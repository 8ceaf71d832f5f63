#include "watchdogd/job/drive.h"

#include <math.h>

void job_drive(struct job_model *job, const struct job_input *input, effect_handler *handler, void *context)
{
    static const struct slurm_job_info running = {.state = "RUNNING", .used_s = NAN};
    static const struct sync_result nothing_asked = {.snoozed_until = NAN};
    /* At most a poll, a sync and a request are under way. */
    struct job_input answers[3] = {*input};
    struct job_effects effects;

    for (size_t next = 0; next < COUNT_OF(answers);) {
        if (answers[next].type == INPUT_NONE) {
            next++;
            continue;
        }
        job_step(job, &answers[next], &effects);
        answers[next].type = INPUT_NONE;
        next = 0;
        for (size_t i = 0; i < effects.count; i++) {
            enum effect_type type = effects.item[i].type;
            struct job_input answer = {.type = type == EFFECT_POLL   ? INPUT_OBSERVED
                                               : type == EFFECT_SYNC ? INPUT_SYNCED
                                                                     : INPUT_ANSWER,
                                       .now_s = input->now_s,
                                       .unix_s = input->unix_s,
                                       .info = &running,
                                       .synced = &nothing_asked};

            handler(context, &effects.item[i], &answer);
            if (type == EFFECT_POLL || type == EFFECT_SYNC || type >= EFFECT_WAIT)
                answers[type == EFFECT_POLL ? 0 : type == EFFECT_SYNC ? 1 : 2] = answer;
        }
    }
}
