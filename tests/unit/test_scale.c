/* What keeps a follower cheap: its packets, the looks that leave processes alone, and the bound on a glob. */
#include "tests/unit/support.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/pages.h"
#include "common/ipc/packet.h"
#include "watchdogd/observe/observer.h"
#include "watchdogd/observe/wildcard.h"

static void a_packet_is_cleaned_and_one_cut_short_is_refused(void **state)
{
    static struct observation sent = {.problem = "a\033[2Jb", .activity.busy_s = INFINITY};
    static struct observation got;
    struct packet_part parts[] = {{observation_fields, &got}, {0}};
    CLEANUP(packet_free) struct packet packet = {0};
    json_t *more = NULL;
    int ends[2];

    curve_advance(&sent.progress.curve, 7, 3);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    assert_int_equal(
        packet_send(ends[0], PACKET_LOOK, (struct packet_part[]){{observation_fields, &sent}, {0}}, NULL), 0);
    assert_int_equal(packet_receive(ends[1], &packet), 0);
    assert_int_equal(packet_read(&packet, parts, &more), 0);
    assert_string_equal(got.problem, "a?[2Jb");
    assert_true(isnan(got.activity.busy_s));
    assert_near(curve_steps(&got.progress.curve), 7);
    while (--packet.length)
        assert_int_equal(packet_read(&packet, parts, &more), -EBADMSG);
    close(ends[0]);
    close(ends[1]);
}

static pid_t start_sleeper(void)
{
    struct process process = {0};
    pid_t pid = fork();

    if (pid == 0)
        _exit(pause());
    while (process.state != 'S')
        assert_int_equal(process_read(pid, &process), 0);
    return pid;
}

static void signal_and_wait(pid_t pid, int signal)
{
    kill(pid, signal);
    assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
}

static void a_relaxed_look_still_sees_a_pause_or_an_end_at_once(void **state)
{
    static struct target target = {
        .job_id = 1, .root_count = 1, .whole = true, .app = "generic", .output = "out"};
    static struct observer observer;
    static struct observation seen;
    struct process self;
    pid_t first = start_sleeper();

    process_read(getpid(), &self);
    target.roots[0] = self.id;
    target.relaxed = true;
    write_file("out", "");
    assert_int_equal(observer_init(&observer, &target), 0);
    for (int i = 0; i < LOOKS_PER_SURVEY; i++)
        observer_poll(&observer, &target, &seen);
    assert_int_equal(observer.glance.surveys, 1);
    pid_t second = start_sleeper();

    observer_poll(&observer, &target, &seen);
    assert_int_equal(observer.processes.count, 2);
    signal_and_wait(second, SIGKILL);
    observer_poll(&observer, &target, &seen);
    assert_int_equal(observer.processes.count, 1);
    append_file("out", "step 1\n");
    signal_and_wait(first, SIGSTOP);
    observer_poll(&observer, &target, &seen);
    assert_true(seen.activity.paused);
    assert_int_equal(seen.progress.bytes, 7);
    signal_and_wait(first, SIGKILL);
    observer_free(&observer);
}

static void a_glob_that_reads_too_much_is_refused(void **state)
{
    struct error error;
    glob_t found;
    char name[16];

    /* Each link leads back here, so a pattern that is n deep reads 40 to the power of n entries. */
    for (int i = 0; i < 40; i++) {
        TEXT_FORMAT(name, "%d", i);
        assert_int_equal(symlink(".", name), 0);
    }
    assert_int_equal(wildcard_expand("*/*", &found, &error), 0);
    assert_int_equal(found.gl_pathc, 1600);
    globfree(&found);
    assert_int_equal(wildcard_expand("*/*/*/*/*/*/*", &found, &error), -E2BIG);
    assert_contains(error.text, "more than 50000 entries");
    globfree(&found);
    assert_int_equal(wildcard_expand("none/*", &found, &error), -ENOENT);
    globfree(&found);
}

static void dropping_pages_changes_no_value(void **state)
{
    static char bytes[1 << 18];
    static char copy[sizeof(bytes)];

    for (size_t at = 0; at < sizeof(bytes); at += 3 * 4096 - 1)
        bytes[at] = copy[at] = 1;
    pages_drop_zeros(bytes + 1, sizeof(bytes) - 1);
    assert_memory_equal(bytes, copy, sizeof(bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packet_is_cleaned_and_one_cut_short_is_refused),
        test_in_folder(a_relaxed_look_still_sees_a_pause_or_an_end_at_once),
        test_in_folder(a_glob_that_reads_too_much_is_refused),
        cmocka_unit_test(dropping_pages_changes_no_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
