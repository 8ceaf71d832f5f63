/* Whose output a file is, and the limits on following files. A child of this process is the job, and writes
 * when it is told to. This process is the other job. The clock is the test's. */
#include "tests/unit/support.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "watchdogd/observe/observer.h"
#include "watchdogd/verdict/verdict.h"

enum { STALL_S = 100, POLL_S = 10, HELD_MAX = 400 };
/* No process of a real job on this host may be taken for part of ours. */
enum { UNUSED_JOB_ID = 2000000000 };

struct order {
    enum { HOLD, WRITE, APPEND, HIDE } type;
    int value; /* the flags of HOLD, or which of the held files to write */
    char path[128], text[256];
};

static struct {
    pid_t pid;
    int orders, held;
    struct target target;
    struct settings settings;
    struct observer observer;
    struct observation seen;
    struct verdict verdict;
    enum level worst; /* of any finding at any poll */
} world;

/* What it sends on a socket is not counted as written. */
static void be_the_job(int socket)
{
    int held[HELD_MAX];
    int count = 0;

    for (struct order order; recv(socket, &order, sizeof(order), 0) == sizeof(order);
         send(socket, "", 1, 0)) {
        if (order.type == HOLD)
            held[count++] = open(order.path, O_WRONLY | O_CREAT | order.value, 0644);
        else if (order.type == HIDE)
            prctl(PR_SET_DUMPABLE, 0);
        else if (order.type == WRITE && order.value < count)
            file_write_all(held[order.value], order.text, strlen(order.text));
        else
            append_file(order.path, order.text);
    }
    _exit(0);
}

static void tell(int type, int value, const char *path, const char *text)
{
    struct order order = {type, value, "", ""};

    TEXT_FORMAT(order.path, "%s", path);
    TEXT_FORMAT(order.text, "%s", text);
    assert_int_equal(send(world.orders, &order, sizeof(order), 0), sizeof(order));
    assert_int_equal(recv(world.orders, order.text, 1, 0), 1);
}

static int job_holds(const char *path, int flags)
{
    tell(HOLD, flags, path, "");
    return world.held++;
}

#define job_writes(held, text) tell(WRITE, held, "", text)
#define job_appends(path, text) tell(APPEND, 0, path, text)

/* The job's standard output is "out", which it holds first. With `late`, all that exists now is from before
 * it. */
static void start_job(const char *watch, const char *pattern, bool late)
{
    struct process self;
    int pair[2];

    memset(&world, 0, sizeof(world));
    settings_init(&world.settings);
    world.settings.stall_s = STALL_S;
    world.settings.origin[SETTING_STALL] = ORIGIN_USER;
    TEXT_SET(world.settings.watch, watch);
    TEXT_SET(world.settings.progress, pattern);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
    if ((world.pid = fork()) == 0) {
        close(pair[0]);
        /* If they are files, they would be taken for its logs. */
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        for (int i = 0; i < 2; i++)
            assert_true(open("/dev/null", O_WRONLY) >= 0);
        be_the_job(pair[1]);
    }
    close(pair[1]);
    world.orders = pair[0];
    process_read(getpid(), &self);
    world.target = (struct target){.started = clock_unix_s() + (late ? 3600 : 0),
                                   .job_id = UNUSED_JOB_ID,
                                   .whole = true,
                                   .root_count = 1,
                                   .roots = {self.id}};
    assert_non_null(getcwd(world.target.directory, PATH_MAX));
    TEXT_SET(world.target.output, "out");
    TEXT_SET(world.target.errors, "out");
    target_take_settings(&world.target, &world.settings, &(struct allocation){.asked = 0});
    assert_int_equal(observer_init(&world.observer, &world.target), 0);
    job_holds("out", O_APPEND | O_TRUNC);
}

static void end_job(void)
{
    if (!world.pid)
        return;
    close(world.orders);
    waitpid(world.pid, NULL, 0);
    observer_free(&world.observer);
    world.pid = 0;
}

static int leave(void **state)
{
    assert_int_equal(seteuid(getuid()), 0);
    end_job();
    return leave_folder(state);
}

static void poll_job(void)
{
    struct baseline baseline;

    baseline_init(&baseline);
    world.target.now_s += POLL_S;
    observer_poll(&world.observer, &world.target, &world.seen);
    verdict_judge(&(struct verdict_input){&world.seen, &baseline, &world.settings, world.target.now_s, false},
                  &world.verdict);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (world.verdict.of[kind].level > world.worst)
            world.worst = world.verdict.of[kind].level;
}

/* The job is stopped once it really has stalled. */
static void assert_stall_is_caught(void)
{
    for (int i = 0; i < 200 && world.worst < LEVEL_ACT; i++)
        poll_job();
    assert_int_equal(fmax(world.verdict.of[KIND_STALLED].level, world.verdict.of[KIND_LOOPING].level),
                     LEVEL_ACT);
}

static const char *numbered(const char *format, int number)
{
    static char texts[4][128];
    static size_t turn;
    char *text = texts[turn++ % COUNT_OF(texts)];

    text_format(text, sizeof(texts[0]), format, number);
    return text;
}

#define GOOD(step) numbered("step %d of the relaxation is done\n", step)
#define BAD(step) numbered("iteration %d loss=nan\n", step)

static void set_time(const char *path, double unix_s)
{
    assert_int_equal(
        utimensat(AT_FDCWD, path, (struct timespec[]){{(time_t)unix_s, 0}, {(time_t)unix_s, 0}}, 0), 0);
}

static void nan_in_the_jobs_own_file_stops_it_and_the_file_is_named(void **state)
{
    static const struct {
        const char *watch, *path;
        int flags; /* -1 if the file is open only while a line is written */
    } cases[] = {{"", "out", O_APPEND},       {"", "a.log", O_TRUNC}, {"", "b.log", O_APPEND},
                 {"*.dat", "c.dat", O_TRUNC}, {"d.dat", "d.dat", -1}, {"e*.dat", "e.dat", -1}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_job(cases[i].watch, "", false);
        int held = cases[i].flags < 0 ? -1 : i ? job_holds(cases[i].path, cases[i].flags) : 0;

        for (int step = 0; step < 30; step++) {
            tell(held < 0 ? APPEND : WRITE, held, cases[i].path, BAD(step));
            poll_job();
            if (step % 5 == 0)
                observer_say(&world.observer, &world.target, "prebench: a line of ours");
            if (step > 15)
                assert_int_equal(world.verdict.of[KIND_DIVERGED].level, LEVEL_ACT);
        }
        assert_string_equal(world.verdict.of[KIND_DIVERGED].file, cases[i].path);
        /* A new follower does not know which lines were ours, nor who wrote a file that is closed. */
        observer_say(&world.observer, &world.target, "prebench: a last line of ours");
        observer_free(&world.observer);
        world.observer = (struct observer){0};
        assert_int_equal(observer_init(&world.observer, &world.target), 0);
        for (int polls = 0; polls < 6; polls++)
            poll_job();
        assert_int_equal(world.verdict.of[KIND_DIVERGED].level, held < 0 ? LEVEL_WARN : LEVEL_ACT);
        end_job();
        unlink(cases[i].path);
    }
}

/* The other job writes `lines` at each poll, before or after this one's line. */
static void run_beside_nan(const char *watch, const char *path, int lines, int first_poll, int last_poll,
                           bool checkpoints)
{
    char checkpoint[256];

    memset(checkpoint, 'x', sizeof(checkpoint) - 1);
    checkpoint[sizeof(checkpoint) - 1] = '\0';
    start_job(watch, "", false);
    for (int step = 0, theirs = 0; step < 40; step++) {
        if (step % 2)
            job_writes(0, GOOD(step));
        for (int i = 0; i < lines && step >= first_poll && step <= last_poll; i++)
            append_file(path, BAD(theirs++));
        if (step % 2 == 0)
            job_writes(0, GOOD(step));
        for (int i = 0; i < 4 && checkpoints; i++)
            job_appends("checkpoint", checkpoint);
        poll_job();
    }
    end_job();
    unlink(path);
}

static void nan_from_another_job_is_no_finding(void **state)
{
    static const char *const places[][2] = {{"*.log", "other.log"}, {"other.log", "other.log"}, {"", "out"}};
    static const int paces[][3] = {{1, 0, 99}, {20, 0, 99}, {2, 10, 99}, {30, 11, 11}, {30, 1, 1}};

    for (size_t i = 0; i < COUNT_OF(places); i++)
        for (size_t j = 0; j < COUNT_OF(paces); j++) {
            run_beside_nan(places[i][0], places[i][1], paces[j][0], paces[j][1], paces[j][2], false);
            assert_int_equal(world.worst, LEVEL_NONE);
        }
}

static void nan_that_either_job_could_have_written_is_only_a_warning(void **state)
{
    run_beside_nan("*.log", "other.log", 2, 0, 99, true);
    assert_int_equal(world.worst, LEVEL_WARN);
    assert_string_equal(world.verdict.of[KIND_DIVERGED].file, "other.log");
    assert_contains(world.verdict.of[KIND_DIVERGED].advice, "Another job may have written");
    /* In a shared file it takes two polls at which the other job has written last. */
    run_beside_nan("", "out", 2, 0, 99, true);
    assert_int_equal(world.worst, LEVEL_WARN);
}

static void another_jobs_log_gives_no_step_size_outcome_or_flood(void **state)
{
    start_job("*.log", "", false);
    world.settings.flood_limit_bytes = 3000;
    write_file("other.log", " Entering Gaussian System, Link 0=g16\n #p opt hf/sto-3g\n NAtoms=      3\n");
    for (int step = 1; step <= 40; step++) {
        job_writes(0, GOOD(step));
        append_file("other.log", " SCF Done:  E(RHF) =  -74.9000000000     A.U. after    7 cycles\n");
        append_file("other.log", numbered(" Step number %d out of a maximum of 900\n", 10 * step));
        poll_job();
        if (step == 1)
            assert_string_equal(world.seen.progress.position.app, "gaussian");
    }
    append_file("other.log", " Error termination via Lnk1e\n");
    poll_job();
    AUTO_JSON json_t *list = observer_list_files(&world.observer);

    assert_int_equal(json_array_size(list), 1);
    assert_near(world.seen.progress.position.step, 40);
    assert_string_equal(world.seen.progress.size, "");
    assert_int_equal(world.seen.progress.outcome, OUTCOME_UNKNOWN);
    assert_int_equal(world.worst, LEVEL_NONE);
    /* The file is this job's once this job has opened it. */
    int log = job_holds("other.log", O_TRUNC);

    for (int step = 0; step < 20; step++) {
        job_writes(log, BAD(step));
        poll_job();
    }
    assert_int_equal(world.verdict.of[KIND_DIVERGED].level, LEVEL_ACT);
}

static void a_loop_a_crash_and_a_flood_name_their_files(void **state)
{
    static const char *const folder = "a-folder-whose-name-alone-is-longer-than-what-is-shown";
    static const struct {
        const char *line;
        int lines;
        enum kind kind;
    } cases[] = {{"waiting for the lock\n", 99, KIND_LOOPING},
                 {"terminate called after throwing an instance of 'std::bad_alloc'\n", 1, KIND_DIVERGED},
                 {"sample %d of the survey, which is written down at much greater length than is needed\n",
                  99, KIND_FLOOD}};

    assert_true(mkdir("sub", 0700) == 0 && mkdir(folder, 0700) == 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char path[128];

        start_job("", "", false);
        world.settings.flood_limit_bytes = 3000;
        TEXT_FORMAT(path, "%s/program%zu.log", i ? "sub" : folder, i);
        int log = job_holds(path, O_TRUNC);

        job_writes(0, GOOD(0));
        for (int step = 0; step < 40; step++) {
            if (step < cases[i].lines)
                job_writes(log, numbered(cases[i].line, step));
            poll_job();
        }
        assert_true(world.verdict.of[cases[i].kind].level);
        assert_string_equal(world.verdict.of[cases[i].kind].file,
                            i ? path : "...r-whose-name-alone-is-longer-than-what-is-shown/program0.log");
        end_job();
    }
}

static void nan_is_a_warning_if_the_kernel_hides_what_the_job_writes(void **state)
{
    /* The kernel hides nothing from root. */
    assert_true(getuid() || (chmod(".", 0777) == 0 && seteuid(65534) == 0));
    start_job("", "", false);
    tell(HIDE, 0, "", "");
    for (int step = 0; step < 30; step++) {
        job_writes(0, BAD(step));
        poll_job();
    }
    assert_int_equal(world.verdict.of[KIND_DIVERGED].level, LEVEL_WARN);
}

static void a_crash_message_that_waited_in_a_pipe_is_not_held_against_the_next_program(void **state)
{
    static const char crash[] = "terminate called after throwing an instance of 'std::bad_alloc'\n";

    start_job("", "", false);
    observer_free(&world.observer);
    memset(&world.observer, 0, sizeof(world.observer));
    world.target.job_id = 0;
    assert_int_equal(observer_init(&world.observer, &world.target), 0);
    const struct stream *stream = world.observer.pipes[0].stream;
    pid_t next = fork();

    if (next == 0)
        _exit(pause());
    poll_job();
    observer_feed(&world.observer, 0, crash, strlen(crash), world.target.now_s);
    bool held = stream->crash.strength;

    observer_feed(&world.observer, 0, crash, strlen(crash), world.target.now_s);
    kill(next, SIGKILL);
    waitpid(next, NULL, 0);
    assert_false(held);
    assert_true(stream->crash.strength);
}

/* The kernel hides nothing from root. */
static void start_closed_job(const char *watch)
{
    assert_true(getuid() || (chmod(".", 0777) == 0 && seteuid(65534) == 0));
    start_job(watch, "", false);
    tell(HIDE, 0, "", "");
}

static void a_closed_process_may_write_a_log_for_as_long_as_it_runs(void **state)
{
    start_closed_job("");
    int log = job_holds("run.log", 0);

    for (int step = 0; step < 30; step++) {
        job_writes(log, GOOD(step));
        poll_job();
    }
    assert_int_equal(world.worst, LEVEL_WARN);
    assert_true(world.seen.activity.partial);
    assert_contains(world.seen.problem, "the kernel does not show which files test_files writes");
    assert_stall_is_caught();
}

static void the_named_log_of_a_closed_process_is_judged(void **state)
{
    start_closed_job("run.log");
    int log = job_holds("run.log", 0);

    for (int step = 0; step < 45; step++) {
        assert_int_equal(step <= 30 ? world.worst : LEVEL_NONE, LEVEL_NONE);
        job_writes(log, step < 30 ? GOOD(step) : "");
        poll_job();
    }
    assert_int_equal(world.verdict.of[KIND_STALLED].level, LEVEL_ACT);
    assert_string_equal(world.seen.problem, "");
}

static void a_job_that_has_just_ended_under_hidepid_is_not_taken_for_a_closed_one(void **state)
{
    struct closed_processes closed = {.polls_running = 3, .shown_s = 100};

    assert_true(closed_processes_last(&closed, 100));
    assert_false(closed_processes_last(&closed, 105));
    assert_true(closed_processes_last(&closed, 140));
}

/* As on NFS when a Kerberos ticket has expired. */
static void a_standard_stream_that_cannot_be_read_may_hold_the_progress(void **state)
{
    /* With a log named, it is not spared merely for being closed. */
    start_closed_job("err");
    TEXT_SET(world.target.errors, "err");
    write_file("err", "");
    assert_int_equal(chmod("out", 0), 0);
    for (int step = 0; step < 30; step++) {
        job_writes(0, GOOD(step));
        poll_job();
    }
    assert_int_equal(world.worst, LEVEL_WARN);
    assert_true(world.seen.has_output && world.seen.misses_output);
    assert_contains(world.seen.problem, "cannot follow out: Permission denied");
    assert_int_equal(chmod("out", 0644), 0);
    poll_job();
    assert_false(world.seen.misses_output);
}

static void a_log_that_is_written_from_elsewhere_is_progress_and_can_warn(void **state)
{
    start_job("remote.log", "", false);
    world.target.whole = false;
    for (int step = 0; step < 50; step++) {
        assert_int_equal(step < 30 ? world.worst : LEVEL_NONE, LEVEL_NONE);
        append_file("remote.log", step < 30 ? GOOD(step) : BAD(step));
        poll_job();
    }
    assert_int_equal(world.worst, LEVEL_WARN);
}

static void nan_from_an_earlier_job_counts_only_if_this_one_goes_on_with_it(void **state)
{
    for (int step = 0; step < 30; step++)
        append_file("run.log", BAD(step));
    start_job("", "", true);
    int log = job_holds("run.log", O_APPEND);

    job_writes(log, "starting\n");
    set_time("run.log", world.target.started);
    for (int polls = 0; polls < STALL_S / POLL_S - 1; polls++)
        poll_job();
    assert_true(world.seen.progress.bytes > 500);
    assert_int_equal(world.worst, LEVEL_NONE);
    for (int step = 30; step < 45; step++) {
        job_writes(log, BAD(step));
        poll_job();
    }
    assert_int_equal(world.verdict.of[KIND_DIVERGED].level, LEVEL_ACT);
}

/* Links are much cheaper to make than files. */
static void make_old_logs(int from, int to)
{
    for (int i = from; i < to; i++)
        if (i == from || link(numbered("old%d.log", from), numbered("old%d.log", i)) < 0 || i < 100) {
            from = i;
            unlink(numbered("old%d.log", i));
            write_file(numbered("old%d.log", i), BAD(i));
            set_time(numbered("old%d.log", i), 1e9);
        }
}

static void a_glob_finds_the_live_log_among_old_ones(void **state)
{
    static const int counts[] = {0, 70, 50000};

    for (size_t i = 1; i < COUNT_OF(counts); i++) {
        make_old_logs(counts[i - 1], counts[i]);
        start_job("*.log", "", false);
        for (int step = 0; step < 15 || (step < 200 && world.seen.progress.bytes < 500); step++) {
            if (step > 0)
                job_appends("zz.log", GOOD(step));
            poll_job();
        }
        AUTO_JSON json_t *list = observer_list_files(&world.observer);

        assert_int_equal(json_array_size(list), 2);
        assert_contains(json_string_value(json_array_get(list, 1)), "zz.log");
        assert_true(world.worst < LEVEL_ACT && !world.seen.problem[0]);
        assert_true(counts[i] > 1000 || world.worst == LEVEL_NONE);
        assert_stall_is_caught();
        end_job();
        unlink("zz.log");
    }
}

static void count_match(void *context, const struct wildcard_match *match)
{
    ((int *)context)[match->stale]++;
}

static void a_search_is_spread_over_polls_rests_and_needs_no_clock(void **state)
{
    int counts[2] = {0};
    const struct wildcard_request request = {"*.log, ,none", ".", 2e9, 0, count_match, counts};
    struct wildcard_search search = {0};
    int polls = 0;

    make_old_logs(0, 2000);
    while (!search.completed && ++polls < 100)
        wildcard_search_poll(&search, &request, false, 0, NULL);
    assert_in_range(polls, 20, 21);
    assert_true(counts[0] == 0 && counts[1] == 2000 && search.last.unmatched);
    wildcard_search_poll(&search, &request, false, 1, NULL);
    assert_false(search.running);
    /* As a file server whose clock lags would date it. */
    append_file("old7.log", "more\n");
    set_time("old7.log", 1e9);
    for (bool hurry = true; hurry || search.running; hurry = false)
        wildcard_search_poll(&search, &request, hurry, 1, NULL);
    assert_true(counts[0] == 1 && counts[1] == 2000);
    wildcard_search_free(&search);
}

static void progress_in_a_file_beyond_the_limit_counts(void **state)
{
    for (int by_glob = 0; by_glob < 2; by_glob++) {
        start_job(by_glob ? "*.dat" : "", "", false);
        for (int i = 0; i < FILES_MAX + 10; i++)
            job_holds(numbered(by_glob ? "%d.dat" : "%d.log", i), O_TRUNC);
        poll_job();
        assert_contains(world.seen.problem, "only 64 files");
        for (int step = 0; step < 20; step++) {
            if (by_glob)
                job_appends("last.dat", GOOD(step));
            else
                job_writes(FILES_MAX + 10, GOOD(step));
            poll_job();
        }
        assert_int_equal(world.worst, LEVEL_NONE);
        assert_stall_is_caught();
        end_job();
        for (int i = 0; i < FILES_MAX + 10; i++)
            unlink(numbered(by_glob ? "%d.dat" : "%d.log", i));
    }
}

static void a_log_behind_many_descriptors_is_found(void **state)
{
    start_job("", "", false);
    for (int i = 0; i < 300; i++)
        job_holds("/dev/null", 0);
    int log = job_holds("far.log", O_TRUNC);

    for (int step = 0; step < 20; step++) {
        job_writes(log, GOOD(step));
        poll_job();
    }
    assert_int_equal(world.worst, LEVEL_NONE);
    assert_stall_is_caught();
}

static void a_glob_that_is_cut_short_stops_nothing(void **state)
{
    for (int i = 0; i < 40; i++)
        assert_int_equal(symlink(".", numbered("%d", i)), 0);
    start_job("out,*/*/*/*/*/*/*/none*", "", false);
    world.settings.origin[SETTING_STALL] = ORIGIN_DEFAULT;
    world.target.now_s = 1000;
    for (int polls = 0; polls < 3; polls++) {
        poll_job();
        world.target.now_s += STALL_S;
    }
    assert_contains(world.seen.problem, "more than 250000 entries");
    assert_int_equal(world.worst, LEVEL_WARN);
}

static void progress_in_output_that_was_skipped_may_count(void **state)
{
    start_job("", "^frame (\\d+)", false);
    job_writes(0, "frame 0\n");
    for (int step = 1; step < 4; step++) {
        poll_job();
        world.target.now_s += STALL_S / 2.0;
        /* Holes are read as NULs, which are cheap. */
        for (int half = 0; half < 2; half++) {
            struct stat status;

            assert_true(stat("out", &status) == 0 && truncate("out", status.st_size + (9 << 20)) == 0);
            job_writes(0, half ? "\n" : numbered("\nframe %d\n", step));
        }
    }
    poll_job();
    assert_near(world.seen.progress.position.step, 0);
    assert_int_equal(world.worst, LEVEL_WARN);
    assert_stall_is_caught();
}

static void progress_past_the_end_of_a_long_line_may_count(void **state)
{
    char start[LINE_KEPT + 2] = "";

    memset(start, '.', LINE_KEPT + 1);
    start_job("", "frame (\\d+)", false);
    job_writes(0, "frame 0\n");
    for (int step = 1; step < 20; step++) {
        append_file("out", start);
        job_writes(0, numbered(" frame %d\n", step));
        poll_job();
    }
    assert_int_equal(world.worst, LEVEL_NONE);
    assert_stall_is_caught();
}

static void a_progress_pattern_that_was_given_up_stops_nothing(void **state)
{
    start_job("", "^frame (\\d+)|^(?:#!+)+(?:!+!+)+y", false);
    job_writes(0, "frame 0\n");
    poll_job();
    assert_string_equal(world.seen.problem, "");
    append_file("out", "#");
    for (int i = 0; i < 8; i++)
        append_file("out", "!!!!!!!!!!!!");
    append_file("out", "zy\n");
    poll_job();
    assert_contains(world.seen.problem, "too slow");
    for (int polls = 0; polls < 30; polls++)
        poll_job();
    assert_int_equal(world.worst, LEVEL_WARN);
}

#define files_test(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        files_test(nan_in_the_jobs_own_file_stops_it_and_the_file_is_named),
        files_test(nan_from_another_job_is_no_finding),
        files_test(nan_that_either_job_could_have_written_is_only_a_warning),
        files_test(another_jobs_log_gives_no_step_size_outcome_or_flood),
        files_test(a_loop_a_crash_and_a_flood_name_their_files),
        files_test(a_crash_message_that_waited_in_a_pipe_is_not_held_against_the_next_program),
        files_test(nan_is_a_warning_if_the_kernel_hides_what_the_job_writes),
        files_test(a_closed_process_may_write_a_log_for_as_long_as_it_runs),
        files_test(the_named_log_of_a_closed_process_is_judged),
        cmocka_unit_test(a_job_that_has_just_ended_under_hidepid_is_not_taken_for_a_closed_one),
        files_test(a_standard_stream_that_cannot_be_read_may_hold_the_progress),
        files_test(a_log_that_is_written_from_elsewhere_is_progress_and_can_warn),
        files_test(nan_from_an_earlier_job_counts_only_if_this_one_goes_on_with_it),
        files_test(a_glob_finds_the_live_log_among_old_ones),
        files_test(a_search_is_spread_over_polls_rests_and_needs_no_clock),
        files_test(progress_in_a_file_beyond_the_limit_counts),
        files_test(a_log_behind_many_descriptors_is_found),
        files_test(a_glob_that_is_cut_short_stops_nothing),
        files_test(progress_in_output_that_was_skipped_may_count),
        files_test(progress_past_the_end_of_a_long_line_may_count),
        files_test(a_progress_pattern_that_was_given_up_stops_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
