/* The audit of a running job: made-up looks at 8 cores x 2 threads, and real ones at real processes. */
#include "tests/unit/support.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "watchdogd/observe/audit.h"

enum { CPUS = 16, THREADS_MAX = 40 };
static const struct audit_limits limits = {.crowded_s = 20, .idle_s = 100};

/* Busy threads that share a mask, running on the CPUs of `on` in turn. */
struct group {
    int threads;
    const char *mask;
    const char *on;
};

static struct audit *new_audit(void)
{
    static struct audit audit;

    audit = (struct audit){0};
    for (int cpu = 0; cpu < CPUS; cpu++)
        audit.core_of[cpu] = (int16_t)(cpu % 8 + 1);
    return &audit;
}

static void look(struct audit *audit, const struct allocation *allocation, const struct group *groups,
                 double now_s)
{
    static struct busy_thread busy[THREADS_MAX];
    struct audit_sample sample = {.now_s = now_s, .busy = busy};
    struct cpus on;

    for (; groups->threads; groups++) {
        cpus_parse(&on, groups->on);
        for (int i = 0, cpu = 0; i < groups->threads; cpu = (cpu + 1) % CPUS)
            if (cpus_have(&on, cpu)) {
                cpus_parse(&busy[sample.busy_count].mask, groups->mask);
                busy[sample.busy_count++].cpu = cpu;
                i++;
            }
    }
    audit_judge(audit, &sample, allocation, &limits);
}

static void each_fault_is_told_once_and_health_never(void **state)
{
    static const struct {
        struct allocation allocation;
        struct group groups[3];
        const char *kind;
        const char *reason;
    } cases[] = {
        {{"0", 1, false}, {{4, "0", "0"}}, "oversubscribed", "4 busy threads share 1 CPU (0)"},
        {{"0-15", 0, false}, {{32, "0-15", "0-15"}}, "oversubscribed", "32 busy threads share 16 CPUs"},
        {{"0-3", 4, false},
         {{4, "0", "0"}},
         "pinned_threads",
         "4 busy threads share 1 CPU (0), to which they are pinned, while the job has 4"},
        {{"0-3,8-11", 4, false}, {{2, "0,8", "0,8"}}, "pinned_threads", "2 CPUs (0,8) of one core"},
        {{"0-3", 4, false}, {{2, "0", "0"}, {2, "1", "1"}}, "pinned_threads", "2 busy threads share 1 CPU"},
        {{"0-1,8-9", 4, false},
         {{4, "0-1,8-9", "0-1,8-9"}},
         "shared_cores",
         "4 busy threads run on the sibling threads of 2 physical cores"},
        {{"0-15", 0, false}, {{1, "0-15", "3"}}, "idle_cpus", "keeps 1.0 of its 8 cores"},
        {{"0-1,8-9", 4, true}, {{2, "0,8", "0,8"}, {2, "1,9", "1,9"}}, NULL, NULL},
        {{"0-15", 0, false}, {{8, "0-15", "0-7"}}, NULL, NULL},
        {{"0-7", 8, false}, {{9, "0-7", "0-7"}}, NULL, NULL},
        {{"0-15", 2, false}, {{1, "0", "0"}, {1, "1", "1"}}, NULL, NULL},
        {{"0-15", 0, false}, {{0}}, NULL, NULL},
        {{"", 0, false}, {{1, "0-15", "0"}}, NULL, NULL},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct audit *audit = new_audit();

        for (int at = 0; at < 30; at++) {
            look(audit, &cases[i].allocation, cases[i].groups, 10 * at);
            assert_true(at >= 2 || !audit->notices.count);
        }
        assert_string_equal(audit->notices.item[0].kind, cases[i].kind ? cases[i].kind : "");
        assert_int_equal(audit->notices.count, cases[i].kind != NULL);
        if (cases[i].kind)
            assert_contains(audit->notices.item[0].reason, cases[i].reason);
    }
}

static void a_passing_state_is_no_finding(void **state)
{
    static const struct group phases[][2] = {
        {{8, "0", "0"}}, {{8, "0", "0"}}, {{1, "0-7", "0"}}, {{8, "0-7", "0-7"}}};
    struct audit *audit = new_audit();

    for (int at = 0; at < 100; at++)
        look(audit, &(struct allocation){"0-7", 8, false}, phases[at % 4], 30 * at);
    assert_int_equal(audit->notices.count, 0);
}

static pid_t start_child(const struct cpus *mask, bool busy)
{
    pid_t pid = fork();

    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "a) R 1 (b");
    cpus_bind_self(mask);
    for (;;)
        if (!busy)
            pause();
}

static void real_busy_threads_on_one_cpu_are_counted(void **state)
{
    static struct audit audit;
    struct process members[4] = {0};
    struct process_set processes = {.member = members, .count = COUNT_OF(members)};
    struct allocation allocation = {.asked = 1};
    struct cpus one = {0};

    cpus_add(&one, sched_getcpu());
    cpus_format(&one, allocation.cpus, sizeof(allocation.cpus));
    for (size_t i = 0; i < processes.count; i++)
        members[i].id.pid = start_child(&one, i > 0);
    for (int at = 0; at < 300 && !audit.notices.count; at++) {
        audit_poll(&audit, &processes, &allocation, &limits, 10 * at);
        usleep(300000);
    }
    for (size_t i = 0; i < processes.count; i++) {
        kill((pid_t)members[i].id.pid, SIGKILL);
        waitpid((pid_t)members[i].id.pid, NULL, 0);
    }
    audit_poll(&audit, &processes, &allocation, &limits, 1e6);
    assert_int_equal(audit.threads.count, 0);
    threads_free(&audit.threads);
    assert_contains(audit.notices.item[0].reason, "3 busy threads share 1 CPU");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_told_once_and_health_never),
        cmocka_unit_test(a_passing_state_is_no_finding),
        cmocka_unit_test(real_busy_threads_on_one_cpu_are_counted),
    };

    return cmocka_run_group_tests_name("audit", tests, NULL, NULL);
}
