/* What Debian's builds of three Slurm releases printed for task 3 of an array, while it ran and after
 * `scontrol requeuehold`. test_follow.c has their cgroups. */
#include "tests/unit/support.h"

#include "common/slurm/job_info.h"
#include "watchdogd/notify/recipient.h"

static const struct {
    const char *name;
    const char *running, *held; /* from squeue, with the job's id made 1 */
    const char *shown;          /* the end of `scontrol show job` */
} releases[] = {
    {"20.11.4",
     "1@1@3@N/A@N/A@RUNNING@0@1@1@1@2@0:01@lab@main@(null)@(null)@a "
     "b@1:29:59@0@2026-12-25T15:17:25@(null)@NO@"
     "1@1@None@\n",
     "1@1@3@N/A@N/A@PENDING@1@1@1@1@1@0:00@lab@main@(null)@(null)@a "
     "b@1:30:00@0@2026-12-25T15:17:27@(null)@NO@"
     "1@1@job requeued in held state@\n",
     "\n   WorkDir=/w\n   AdminComment=a b \n   StdErr=/w/o\n   StdIn=/dev/null\n   StdOut=/w/o\n   Power=\n"
     "   MailUser=a@b.org MailType=END\n   NtasksPerTRES:0\n\n"},
    {"22.05.8",
     "1@1@3@N/A@N/A@RUNNING@0@1@1@1@2@0:01@lab@main@(null)@(null)@a "
     "b@1:29:59@0@2026-12-25T15:17:34@(null)@NO@"
     "1@1@None@\n",
     "1@1@3@N/A@N/A@PENDING@1@1@1@1@1@0:00@lab@main@(null)@(null)@a "
     "b@1:30:00@0@2026-12-25T15:17:36@(null)@NO@"
     "1@1@job requeued in held state@\n",
     "\n   WorkDir=/w\n   AdminComment=a b \n   StdErr=/w/o\n   StdIn=/dev/null\n   StdOut=/w/o\n   Power=\n"
     "   MailUser=a@b.org MailType=END\n   \n\n"},
    {"26.05.5",
     "1@1@3@N/A@N/A@RUNNING@0@1@1@1@2@0:01@lab@main@(null)@(null)@a "
     "b@1:29:59@0@2026-12-25T15:17:29@(null)@NODE=Exclusive@"
     "1@1@None@\n",
     "1@1@3@N/A@N/A@PENDING@1@1@1@1@1@0:00@lab@main@(null)@(null)@a "
     "b@1:30:00@0@2026-12-25T15:17:31@(null)@NODE=Exclusive@"
     "1@1@job requeued in held state@\n",
     "\n   WorkDir=/w\n   AdminComment=a b\n   StdErr=\n   StdIn=/dev/null\n   StdOut=/w/o\n"
     "   MailUser=a@b.org MailType=END\n\n"},
};

/* Columns that were added since the recording are empty. */
static struct slurm_job_info facts_of(const char *row)
{
    char output[512];
    struct slurm_job_info facts;

    TEXT_FORMAT(output, "%s@@@@@@@@", row);
    assert_int_equal(job_info_parse(output, 1, "@", &facts, NULL, NULL), 0);
    return facts;
}

static void each_release_tells_of_a_job_and_its_requeue(void **state)
{
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        struct slurm_job_info running = facts_of(releases[i].running);
        struct slurm_job_info held = facts_of(releases[i].held);
        char recipients[100];

        print_message("Slurm %s\n", releases[i].name);
        assert_string_equal(running.target, "1_3");
        assert_string_equal(running.state, "RUNNING");
        assert_string_equal(running.comment, "a b");
        assert_string_equal(running.account, "");
        assert_true(running.batch && running.requeue_allowed && !running.heterogeneous);
        assert_int_equal(running.booking.sharing, SHARING_EXCLUSIVE);
        assert_near(running.used_s + running.left_s, 5400);
        assert_int_equal(held.restart, running.restart + 1);
        assert_string_not_equal(held.submitted, running.submitted);
        assert_false(held.held_by_hand);
        recipients_of(releases[i].shown, "owner", "", recipients, sizeof(recipients));
        assert_string_equal(recipients, "a@b.org");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_release_tells_of_a_job_and_its_requeue)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
