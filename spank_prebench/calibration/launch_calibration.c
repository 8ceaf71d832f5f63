#include "spank_prebench/calibration/launch_calibration.h"

#include <poll.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/ipc/calibration_call.h"
#include "common/ipc/message.h"
#include "common/linux/links.h"
#include "common/store/calibration_cache.h"

enum { SLOTS = 4096, TURN_STEP_US = 10000, TURN_FIRST_STEP_US = 500 };
/* The daemon may first have to finish other jobs' measurements. */
static const double answer_wait_s = CALIBRATION_QUEUE_S + MEASURE_DEADLINE_S + 1;

/* A job's place in the file of turns. The file has a fixed size, so it needs no cleaning up; a job whose slot
 * was taken over by a later one is merely given the result again. */
struct turn {
    int64_t job_id;
    int64_t restart;
};

int calibration_open_turns(const struct policy *policy, const char *node)
{
    AUTO_CLOSE int dir = policy_open_runtime_dir(policy, node, NULL);

    if (dir < 0)
        return dir;
    int fd = openat(dir, "calibration.turns", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    return fd < 0 ? errno_code() : fd;
}

static off_t slot_of(const struct launch_calibration *request)
{
    return (off_t)((uint64_t)request->asked.job_id % SLOTS * sizeof(struct turn));
}

/* These locks belong to a process, so tasks that share the descriptor still exclude each other. */
static int lock_slot(const struct launch_calibration *request, short type)
{
    struct flock lock = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = slot_of(request), .l_len = sizeof(struct turn)};

    return fcntl(request->turns, F_SETLK, &lock) < 0 ? errno_code() : 0;
}

static bool is_done(const struct launch_calibration *request)
{
    struct turn last = {0};

    return pread(request->turns, &last, sizeof(last), slot_of(request)) == sizeof(last) &&
           last.job_id == request->asked.job_id && last.restart == request->restart;
}

/* Returns true, with the lock held, for the task that is to calibrate. */
static bool take_turn(const struct launch_calibration *request)
{
    double until_s = clock_steady_s() + answer_wait_s + 2 * PROBE_DEADLINE_S;

    for (useconds_t step = TURN_FIRST_STEP_US; !is_done(request) && clock_steady_s() < until_s;) {
        int r = lock_slot(request, F_WRLCK);

        if (r == 0 && !is_done(request))
            return true;
        if (r == 0)
            lock_slot(request, F_UNLCK);
        else if (r != -EAGAIN && r != -EACCES)
            return request->first_task;
        else
            usleep(step);
        step = step < TURN_STEP_US / 2 ? 2 * step : TURN_STEP_US;
    }
    return false;
}

/* If the turn cannot be marked, the next task takes one too, and finds the result in the cache. */
static bool end_turn(const struct launch_calibration *request)
{
    struct turn turn = {request->asked.job_id, request->restart};
    bool marked = pwrite(request->turns, &turn, sizeof(turn), slot_of(request)) == sizeof(turn);

    lock_slot(request, F_UNLCK);
    return marked;
}

/* A slow node is always put to the daemon, which alerts the admin and may move the job. */
static bool find_cached(const struct launch_calibration *request, struct calibration_answer *answer,
                        struct error *fault)
{
    AUTO_FREE struct calibration_cache *cache = malloc(sizeof(*cache));
    AUTO_CLOSE int dir = policy_open_runtime_dir(request->policy, request->node, NULL);
    struct calibration found;
    struct error error;
    struct cpus cpus;

    if (!cache || dir < 0 || cpus_of_step(getpid(), &cpus) < 0)
        return false;
    if (cache_load(dir, cache, &error) < 0)
        error_write(fault, 0, "the cache was skipped: %s", error.text);
    if (!cache_find(cache, &cpus, clock_steady_s(), &found) || calibration_is_slow(&found))
        return false;
    answer->calibration = found;
    answer->cached = true;
    return true;
}

static int ask_daemon(const struct launch_calibration *request, struct calibration_answer *answer,
                      struct error *error)
{
    AUTO_CLOSE int daemon = message_connect(request->policy, request->node, error);
    AUTO_JSON json_t *asked = fields_encode(calibrate_message_fields, &request->asked);
    AUTO_JSON json_t *reply = NULL;
    struct pollfd wait = {.fd = daemon, .events = POLLIN};
    int r = daemon < 0 ? daemon : message_send(daemon, "calibrate", asked);

    if (r < 0)
        return daemon < 0 ? r : fail(error, r, "cannot reach the daemon: %s", strerror(-r));
    if (poll(&wait, 1, (int)(1e3 * answer_wait_s)) <= 0)
        return fail(error, -ETIMEDOUT, "the daemon did not answer within %s", DURATION(answer_wait_s));
    if ((r = message_receive(daemon, &reply, error)) < 0)
        return fail(error, r, "the daemon gave no answer: %s", error->text);
    return fields_decode(calibration_answer_fields, reply, answer, error);
}

static void add_note(struct calibration_outcome *outcome, const char *note)
{
    if (note[0])
        TEXT_APPEND(outcome->line, "; %s", note);
}

static void probe_dirs(const struct launch_calibration *request, struct calibration_outcome *outcome)
{
    AUTO_JSON json_t *paths = json_array();
    AUTO_JSON json_t *reply = NULL;
    struct error error;

    for (size_t i = 0; i < PROBED_DIRS_MAX; i++) {
        bool wanted = request->dirs[i] && request->dirs[i][0];

        for (size_t earlier = 0; earlier < i; earlier++)
            wanted &= !text_equal(request->dirs[earlier], request->dirs[i]);
        if (wanted)
            json_array_append_new(paths, json_from_bytes(request->dirs[i]));
    }
    if (json_array_size(paths) && calibration_call("folders", json_pack("{s:O}", "folders", paths), NULL,
                                                   PROBE_DEADLINE_S, &reply, &error) < 0)
        TEXT_APPEND(outcome->line, "; the job's folders were not probed: %s", error.text);
    const json_t *results = json_object_get(reply, "folders");

    for (size_t i = 0; i < json_array_size(results); i++)
        add_note(outcome, json_text_at(json_array_get(results, i), "note"));
}

/* The hosts differ from job to job, so this is not cached. It costs nothing on a node without a fabric. */
static void check_routes(const struct launch_calibration *request, struct calibration_outcome *outcome)
{
    AUTO_JSON json_t *reply = NULL;
    struct links links;

    if (!request->hosts || !request->hosts[0])
        return;
    links_read(SYSFS, &links);
    if (links_best_fabric(&links) &&
        calibration_call("routes", json_pack("{s:o}", "hosts", json_from_text(request->hosts)), NULL,
                         PROBE_DEADLINE_S, &reply, NULL) == 0)
        add_note(outcome, json_text_at(reply, "warning"));
}

bool calibration_launch(const struct launch_calibration *request, struct calibration_outcome *outcome)
{
    struct calibration_answer *answer = &outcome->answer;
    struct error cache_fault = {""};
    struct error error;

    if (request->turns < 0 ? !request->first_task : !take_turn(request))
        return false;
    memset(outcome, 0, sizeof(*outcome));
    calibration_init(&answer->calibration);
    bool hit = !request->asked.fresh && find_cached(request, answer, &cache_fault);

    if (!hit && ask_daemon(request, answer, &error) < 0) {
        calibration_init(&answer->calibration);
        TEXT_SET(answer->calibration.reason, error.text);
    }
    calibration_describe(&answer->calibration, request->node, outcome->line, sizeof(outcome->line));
    if (answer->cached)
        TEXT_APPEND(outcome->line, " (cached)");
    add_note(outcome, answer->note);
    add_note(outcome, cache_fault.text);
    if (!hit)
        probe_dirs(request, outcome);
    check_routes(request, outcome);
    if (request->turns >= 0)
        end_turn(request);
    return true;
}
