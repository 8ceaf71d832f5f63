/* The verdict on a run: a pure function of what was seen, the baseline, the settings and the time. */
#pragma once

#include "common/config/settings.h"
#include "common/model/baseline.h"
#include "common/model/observation.h"

/* Of several that are due at once, the first says most about the cause. */
enum kind {
    KIND_DIVERGED,
    KIND_LOOPING,
    KIND_STALLED,
    KIND_OVERRUN,
    KIND_SLOW,
    KIND_PLATEAU,
    KIND_FLOOD,
    KIND_STARTUP,
    KIND_COUNT
};
extern const char *const kind_names[];

struct finding {
    enum level level;
    double act_s;      /* when it will reach `act` if nothing changes, or NAN */
    double onset_s;    /* when the trouble began, or NAN */
    double onset_step; /* and at which step, or 0 if only the curve can tell */
    bool repeats;      /* a rerun would end the same way */
    char reason[400];
    char quote[128];
    char file[FILE_NAME_SIZE];
    char advice[200];
};

/* What the run's steps say. A figure that is not known is NAN. */
struct estimate {
    /* In the verdict's input: the curve that the run is judged by, and the baseline's of the same counter or
     * NULL. */
    const struct curve *own, *usual;
    bool places_match;   /* both began at the start, so that equal steps are the same place in the run */
    bool stepping;       /* its next step is not overdue */
    bool closing;        /* it has made all the steps that it states, or about as many as its good runs */
    bool scaled;         /* its expected time comes from the total that it states */
    double pace_s;       /* lately */
    double slowdown;     /* of that pace, against the baseline's at the same place */
    double usual_left_s; /* from its last step to its end, at the usual pace */
    double rerun_s;      /* how long a rerun would take */
};

struct verdict {
    struct finding of[KIND_COUNT];
    /* The limits in force, NAN where there is none. */
    double expected_s;
    double warn_s;
    double act_s;
    double stall_s;
    double end_s;                /* from its steps and its pace, or NAN */
    double earliest_s, latest_s; /* the range around that, or else around expected_s */
    struct estimate estimate;
};

struct verdict_input {
    const struct observation *observation;
    const struct baseline *baseline;
    const struct settings *settings;
    double now_s; /* on the run's clock */
    bool untimed; /* a log without times: the clock stands at zero */
};

void verdict_judge(const struct verdict_input *input, struct verdict *verdict);
