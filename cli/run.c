/* prebench run */
#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/run/local_run.h"
#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/ipc/calibration_call.h"
#include "common/linux/cgroup.h"
#include "common/store/calibration_cache.h"

/* As a shell has them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* The cache is in the user's folder, by host, since no daemon need run here. */
static void calibrate(const struct invocation *invocation, int folder, bool fresh,
                      struct calibration *calibration)
{
    static struct calibration_cache cache;
    static struct calibration_request request = {.gentle = true};
    static struct measurement measurement;
    struct cpus cpus = {0};
    struct error error;
    char name[96];

    cli_node_name(invocation, request.node, sizeof(request.node));
    TEXT_FORMAT(request.store, "%s", invocation->store);
    TEXT_SET(request.service_user, invocation->policy.service_user);
    TEXT_FORMAT(name, "host-%s", request.node);
    AUTO_CLOSE int dir = dir_open(folder, name, true, NULL);

    cache_load(dir, &cache, NULL);
    cpus_of_thread(&cpus, 0);
    quota_narrow(&cpus, quota_cpus());
    if (!fresh && cache_find(&cache, &cpus, clock_steady_s(), calibration))
        return;
    calibration_init(calibration);
    if (calibration_measure(&request, &measurement, &error) < 0) {
        cli_warn("cannot calibrate: %s", error.text);
        return;
    }
    *calibration = measurement.summary;
    cache_add(&cache, &measurement, clock_steady_s());
    cache_save(dir, &cache, NULL);
}

static double or_none(double limit_s)
{
    return limit_s > 0 ? limit_s : INFINITY;
}

/* One write, so that runs which share the file do not mix their lines. */
static void hand_over(int fd, const struct record *record, bool own_line)
{
    AUTO_JSON json_t *object = record_encode(record);
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
    AUTO_FREE char *line = NULL;
    int length = text ? asprintf(&line, "%s%s\n", own_line ? "\n" : "", text) : -1;
    int r = length < 0 ? -ENOMEM : file_write_all(fd, line, (size_t)length);

    if (r < 0)
        cli_warn("--record: cannot write the run's record: %s", strerror(-r));
}

static int check_environment(const char *name)
{
    char clean[sizeof(MEMBER_(struct configuration, environment))];

    TEXT_SET(clean, name);
    if (name && (!name[0] || !text_equal(clean, name)))
        return cli_fail(EXIT_USAGE,
                        "--environment: bad value '%.100s': expected a name of 1 to %zu printable bytes",
                        name, sizeof(clean) - 1);
    return EXIT_SUCCESS;
}

static int run(struct invocation *invocation)
{
    static struct record record;
    const char *environment = cli_flag(invocation, "environment");
    const char *path = cli_flag(invocation, "record");
    AUTO_CLOSE int file = -1;
    struct calibration calibration;
    struct settings settings;
    struct error error;

    if (check_environment(environment) != EXIT_SUCCESS)
        return EXIT_USAGE;
    /* Before the run, which a mistyped path would waste. */
    if (path && !text_equal(path, "-") &&
        (file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) < 0)
        return cli_fail(EXIT_USAGE, "--record: cannot write %s: %s", path, strerror(errno));
    if (cli_settings(invocation, &settings) < 0)
        return cli_fail(EXIT_FAILURE, "out of memory");
    /* A limit of seconds is of no use with a poll every ten seconds. */
    if (settings.origin[SETTING_POLL] == ORIGIN_DEFAULT)
        settings.poll_s = fmax(
            0.1, fmin(settings.poll_s, fmin(or_none(settings.stall_s), or_none(settings.expect_s)) / 10));
    if (!prepare_command(invocation->operands, &settings))
        return EXIT_CANNOT_RUN;
    /* The command runs without a store too, and a warning then says why. */
    int folder = cli_open_store(invocation, true, NULL);

    calibration_init(&calibration);
    if (settings.calibrate != CALIBRATE_OFF)
        calibrate(invocation, folder, settings.calibrate == CALIBRATE_FRESH, &calibration);
    close_fd(&folder);
    int r = supervise(&(struct local_run){invocation->operands, &settings, &calibration, invocation->store,
                                          environment, &record},
                      &error);

    if (r >= 0 && path)
        hand_over(file < 0 ? STDOUT_FILENO : file, &record, file < 0);
    return r < 0 ? cli_fail(r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", error.text) : r;
}

const struct subcommand run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .summary = "Watch and record one command, without Slurm",
    .details = "Its output and exit status are passed on; the status is 124 if it was stopped,\n"
               "and 126 if this CPU lacks a feature that it needs.\n"
               "Findings go to standard error. --action=requeue stops it, for the caller to run again.\n",
    .required = 1,
    .optional = OPERANDS_ANY,
    .settings = FOR_RUN,
    .no_json = true,
    .flags = {{"environment", "NAME", "where this is, for advice (default: host, container or kubernetes)"},
              {"record", "FILE", "also append the run's record, for `baseline import`; - prints it last"}},
    .run = run,
};
