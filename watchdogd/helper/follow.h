/* One job's follower, which polls the job when the daemon asks.
 *
 * A "poll" message has "target", and can have "say" (lines for the job's output), "files" (what an earlier
 * follower had found) and "history" (true asks for the timeline). The answer, "observed", has "observation",
 * and can have "files", "history" and "abandoned" (containers). After the first message each way, "target",
 * "observation" and "files" hold only what has changed, since the rest would cost more than the poll itself.
 */
#pragma once

#include <jansson.h>

/* Answers each poll until the socket closes, or until a "file" message comes, which the caller then owns in
 * *filing. Returns an exit status. */
int follow_serve(int socket, json_t **filing);
