/* Makes one message of many alerts, from any number of nodes, with no server and no lock.
 *
 * Each alert is put into its group's folder. Once it has waited long enough, its node tries to create the
 * group's next round, a file that lists all the alerts that are in no earlier one. Whoever succeeds sends
 * them; the others find their alert listed, and drop it. Every step can be repeated after a crash. */
#pragma once

#include "common/base/fields.h"

struct mail_digest_request {
    char group[32];
    char id[17];
    int64_t free_rounds; /* so many go at once; each later one waits four times as long as the one before */
    double wait_s;       /* for the first that is not free */
};
extern const struct field mail_digest_request_fields[];

/* `parent` holds the groups, and `event` is this alert as the alert command would get it. Sets in `reply`:
 *   "wait_s"  ask again then;
 *   "digest"  send this in its place, which has "count", "jobs" and "groups";
 *   "alone"   send it as it is;
 *   nothing   another alert's digest has it. */
int mail_digest_gather(int parent, const struct mail_digest_request *request, const json_t *event,
                       json_t *reply, struct error *error);
