/* The cluster-wide off switch. It is a file in the store, which could hang a launch, so the plugin reads a
 * copy that the node's daemon keeps. */
#pragma once

#include "common/base/fields.h"
#include "common/config/policy.h"

struct off_switch {
    bool off;
    double time; /* Unix time at which it was turned off */
    char reason[200];
};
extern const struct field off_switch_fields[];

/* These two can block. Only the service account may write. */
int off_switch_read(const char *store, const char *service_user, struct off_switch *state,
                    struct error *error);
int off_switch_write(const char *store, const struct off_switch *state, struct error *error);

/* The node's copy, which counts as fresh for `fresh_s`. */
int off_switch_save_copy(const struct policy *policy, const char *node, const struct off_switch *state,
                         double fresh_s, struct error *error);
/* Returns whether the copy is fresh. Without one the switch is on. */
bool off_switch_load_copy(const struct policy *policy, const char *node, struct off_switch *state);
