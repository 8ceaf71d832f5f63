#include "tests/unit/support.h"

#include <signal.h>
#include <sys/wait.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/base/text.h"

#define SHELL(script) ARGV("/bin/sh", "-c", script)

static bool is_hidden(const char *variable)
{
    return text_after(variable, "HIDDEN=");
}

static void a_child_gets_its_input_and_its_environment(void **state)
{
    AUTO_CLOSE int input = file_in_memory("line\n", 5);
    AUTO_FREE char *output = NULL;
    struct spawn child = {.argv = SHELL("read -r a; echo $a,$KEPT,$HIDDEN,$SET; echo noise >&2"),
                          .environment = (char *[]){"KEPT=1", "HIDDEN=2", "SET=old", NULL},
                          .withholds = is_hidden,
                          .variable = "SET=new",
                          .input = input};

    assert_int_equal(spawn_run(&child, DEADLINE(60), &output, NULL), 0);
    assert_string_equal(output, "line,1,,new\n");
    assert_string_equal(child.errors, "noise\n");
}

static void a_missing_program_differs_from_one_that_ends_with_127(void **state)
{
    struct spawn child = {.argv = SHELL("echo warning >&2; echo cause >&2; exit 127")};
    struct error error;

    assert_int_equal(spawn_run(&child, DEADLINE(60), NULL, &error), -ECHILD);
    assert_int_equal(WEXITSTATUS(child.status), 127);
    assert_string_equal(error.text, "cause");
    assert_int_equal(spawn_run(&(struct spawn){.argv = ARGV("no-such-program")}, DEADLINE(60), NULL, NULL),
                     -ENOENT);
}

static json_t *hang(const void *context)
{
    pause();
    return NULL;
}

static void a_child_that_hangs_is_killed_at_its_deadline(void **state)
{
    struct spawn work = {.work = hang};
    struct spawn program = {.argv = ARGV("sleep", "600"), .grace_s = 60};
    json_t *reply = NULL;

    assert_int_equal(spawn_reply(spawn_start(&work), DEADLINE(0.05), &reply, NULL), -ETIMEDOUT);
    assert_null(reply);
    assert_int_equal(spawn_run(&program, DEADLINE(0.05), NULL, NULL), -ETIMEDOUT);
    assert_int_equal(WTERMSIG(program.status), SIGTERM);
}

static void a_child_that_floods_is_killed(void **state)
{
    assert_int_equal(spawn_run(&(struct spawn){.argv = ARGV("yes")}, DEADLINE(60), NULL, NULL), -EFBIG);
}

static int refuse(const void *context, struct error *error)
{
    return fail(error, -EPERM, "not allowed");
}

static void a_program_does_not_run_if_its_preparation_fails(void **state)
{
    struct spawn child = {.argv = SHELL("echo {}"), .before_exec = refuse};
    json_t *reply = NULL;
    struct error error;

    assert_int_equal(spawn_reply(spawn_start(&child), DEADLINE(60), &reply, &error), -ECHILD);
    assert_string_equal(error.text, "not allowed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_gets_its_input_and_its_environment),
        cmocka_unit_test(a_missing_program_differs_from_one_that_ends_with_127),
        cmocka_unit_test(a_child_that_hangs_is_killed_at_its_deadline),
        cmocka_unit_test(a_child_that_floods_is_killed),
        cmocka_unit_test(a_program_does_not_run_if_its_preparation_fails),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
