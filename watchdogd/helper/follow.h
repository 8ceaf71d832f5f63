/* One job's follower. It looks at the job when the daemon asks, and does its routine exchanges with the
 * store, for which a new process each time would cost more than all the looks. */
#pragma once

/* Answers each packet until the socket closes. Returns an exit status. */
int follow_serve(int socket);
