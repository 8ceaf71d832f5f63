/* A wish for a job's stacks on one node. The daemon makes its own; the job's other nodes get it as a
 * "profile" message from one of the job's tasks. */
#pragma once

#include "common/base/fields.h"

enum { RUN_KEY_SIZE = 64, SAMPLING_MAX_S = 300 };

enum occasion { OCCASION_INCIDENT, OCCASION_REQUEST, OCCASION_ALWAYS };
extern const char *const occasion_names[];

struct sampling_request {
    enum occasion occasion;
    int64_t job_id;
    int64_t step_id; /* negative for all steps */
    char run[RUN_KEY_SIZE];
    char job[32];
    char account[65];
    double time;    /* Unix time; the same on each node of one profile */
    double seconds; /* unused for OCCASION_ALWAYS */
};
extern const struct field sampling_request_fields[];

/* What a run's profiles are filed under. All of its nodes can work it out without asking anybody. */
void sampling_run_key(int64_t job_id, int64_t restart, int64_t step_id, char key[RUN_KEY_SIZE]);
