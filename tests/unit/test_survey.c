/* The surveys of a job's nodes: how they travel, how they add up, and what is read to make them. */
#include "tests/unit/support.h"

#include <fcntl.h>

#include "common/ipc/survey_lines.h"
#include "common/slurm/submitted_jobs.h"
#include "watchdogd/survey/python_frames.h"
#include "watchdogd/survey/stack_wait.h"
#include "watchdogd/verdict/survey_merge.h"

enum { NODES = 16, RANKS = 4 };
static struct node_survey nodes[NODES];

static void add_rank(struct node_survey *node, int64_t rank, enum doing doing, const char *call,
                     const char *place)
{
    struct thread_group group = {doing, .rank = rank, .count = 1};

    TEXT_SET(group.call, call);
    TEXT_SET(group.place, place);
    thread_groups_add(&node->groups, &group);
}

/* All ranks wait in a collective but `odd`, which may be -1. */
static void deadlock(int64_t odd)
{
    for (int i = 0; i < NODES; i++) {
        nodes[i] = (struct node_survey){.received_s = 100,
                                        .age_s = 30,
                                        .work_age_s = NAN,
                                        .closed_s = 20 + i,
                                        .awaits = true,
                                        .awaits_rank = true};
        TEXT_FORMAT(nodes[i].node, "n%d", i + 1);
        for (int rank = RANKS * i; rank < RANKS * (i + 1); rank++)
            if (rank == odd)
                add_rank(&nodes[i], rank, DOING_IO, "read", "");
            else
                add_rank(&nodes[i], rank, DOING_RANK, "MPI_Allreduce", "at solver.f90:212");
    }
}

static struct survey merged(void)
{
    struct survey survey;

    survey_merge(nodes, NODES, NODES, 90, &survey);
    return survey;
}

static struct diagnosis described(void)
{
    struct survey survey = merged();
    struct diagnosis diagnosis = {0};

    assert_true(survey_describe(&survey, &diagnosis));
    return diagnosis;
}

static void the_odd_rank_and_its_node_are_named(void **state)
{
    deadlock(17);
    struct diagnosis diagnosis = described();

    assert_string_equal(
        diagnosis.text,
        "63 ranks wait in MPI_Allreduce at solver.f90:212; rank 17 on n5 waits for input or output in read");
    assert_string_equal(diagnosis.node, "n5");
    assert_true(merged().deadlocked);
    assert_near(merged().deadlock_from_s, 80);
}

static void no_node_is_blamed_unless_it_alone_held_the_others_up(void **state)
{
    deadlock(-1);
    add_rank(&nodes[3], 64, DOING_RANK, "MPI_Barrier", "");
    assert_string_equal(described().node, "");
    deadlock(17);
    add_rank(&nodes[9], 64, DOING_SLEEP, "nanosleep", "");
    assert_string_equal(described().node, "");
    deadlock(17);
    nodes[9].received_s = NAN;
    assert_string_equal(described().node, "");
}

static void a_deadlock_at_the_same_place_has_the_same_hash_on_other_nodes(void **state)
{
    deadlock(17);
    int64_t first = described().deadlock;

    deadlock(40);
    assert_int_equal(described().deadlock, first);
    deadlock(-1);
    assert_int_not_equal(described().deadlock, first);
}

static void one_node_can_refute_a_deadlock(void **state)
{
    static const struct {
        struct node_survey node;
        const char *note;
    } rows[] = {
        {{.received_s = 100}, ""},
        {{.received_s = 80, .closed_s = 9}, "node n7 has not answered"},
        {{.received_s = NAN, .unknown = "Step limit reached"},
         "node n7 has not answered (Step limit reached)"},
        {{.received_s = 100, .closed_s = 9, .unknown = "it is hidden"}, "on node n7, it is hidden"},
        {{.received_s = 100, .closed_s = 9, .connections = 5},
         "it has a live connection to something outside the job"},
        {{.received_s = 100, .closed_s = 9, .ssh_clients = 1},
         "it runs ssh, and we cannot see what that has started"},
        {{.received_s = 100, .blocked = true}, "on node n7, it is waiting for storage"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        deadlock(-1);
        nodes[6] = rows[i].node;
        TEXT_SET(nodes[6].node, "n7");
        struct survey survey = merged();

        assert_false(survey.deadlocked);
        assert_string_equal(survey.note, rows[i].note);
    }
}

static void both_ends_of_a_connection_or_of_an_ssh_session_cancel(void **state)
{
    deadlock(-1);
    nodes[0].connections = nodes[5].connections = 77;
    nodes[0].ssh_clients = nodes[5].ssh_sessions = 1;
    assert_true(merged().deadlocked);
}

static size_t encoded_size(const struct node_survey *survey)
{
    AUTO_JSON json_t *object = fields_encode(node_survey_fields, survey);

    return json_dumpb(object, NULL, 0, JSON_COMPACT);
}

static void a_survey_does_not_grow_with_the_threads(void **state)
{
    struct node_survey survey = {0};
    size_t few = 0;
    char place[32];

    for (int rank = 0; rank < 100000; rank++) {
        TEXT_FORMAT(place, "at solver.c:%06d", rank);
        add_rank(&survey, rank, DOING_RANK, "MPI_Recv", place);
        few = rank == 10 ? encoded_size(&survey) : few;
    }
    assert_int_equal(survey.groups.left_out, 100000 - THREAD_GROUPS_MAX);
    assert_in_range(encoded_size(&survey), few, few + 5);
}

static const char *lines_of(const struct node_survey *survey)
{
    AUTO_JSON json_t *object = fields_encode(node_survey_fields, survey);
    AUTO_CLOSE int fd = creat("lines", 0600);

    survey_lines_write(fd, survey->node, object);
    return read_file("lines");
}

static void long_surveys_pass_in_lines_that_may_be_mixed_and_split(void **state)
{
    CLEANUP(survey_table_clear) struct survey_table table = {.nodes = 2};
    char place[200];

    deadlock(-1);
    for (int i = 0; i < THREAD_GROUPS_MAX; i++) {
        TEXT_FORMAT(place, "at größe%0150d", i);
        add_rank(&nodes[0], 100 + i, DOING_IO, "read", place);
    }
    AUTO_FREE char *first = strdup(lines_of(&nodes[0]));
    size_t length = strcspn(first, "\n") + 1;

    assert_true(length <= SURVEY_LINE_SIZE && first[length]);
    survey_table_feed(&table, first, length, 1);
    for (int i = 1; i < 3; i++)
        for (const char *at = lines_of(&nodes[i]); *at; at++)
            survey_table_feed(&table, at, 1, 2);
    assert_true(isnan(table.item[0].received_s));
    survey_table_feed(&table, "srun: noise\nn2 .[1]\nn2 .{\n", 26, 3);
    survey_table_feed(&table, first + length, strlen(first + length), 4);
    assert_int_equal(table.count, 2);
    assert_near(table.item[0].received_s, 4);
    assert_near(table.item[1].received_s, 2);
    assert_string_equal(table.item[0].groups.item[4].place, nodes[0].groups.item[4].place);
    /* Summed over a thousand nodes, this count would overflow. */
    nodes[1].groups.left_out = FIELD_INT_MAX;
    const char *impossible = lines_of(&nodes[1]);

    survey_table_feed(&table, impossible, strlen(impossible), 5);
    assert_near(table.item[1].received_s, 2);
}

/* The frames are "function module", innermost first. A frame's address is its number. */
static struct stack_wait wait_in(const char *const *frames)
{
    static struct trace trace;
    static char words[16][2][64];
    CLEANUP(waiting_calls_free) struct waiting_calls calls = {0};
    struct stack_wait wait;

    assert_int_equal(waiting_calls_load(&calls, NULL, NULL), 0);
    if (access("site.conf", F_OK) == 0)
        assert_int_equal(waiting_calls_read(&calls, "site.conf", NULL, NULL), 0);
    trace.whole = true;
    for (trace.depth = 0; frames[trace.depth] && (trace.whole = frames[trace.depth][0]); trace.depth++) {
        char(*word)[64] = words[trace.depth];

        assert_int_equal(sscanf(frames[trace.depth], "%63s %63s", word[0], word[1]), 2);
        trace.frame[trace.depth] =
            (struct trace_frame){.function = word[0], .module = word[1], .address = trace.depth};
    }
    stack_find_wait(&calls, &trace, &wait);
    return wait;
}
#define WAIT_IN(...) wait_in((const char *[]){__VA_ARGS__, NULL})

static void the_outermost_waiting_call_counts(void **state)
{
    struct stack_wait wait =
        WAIT_IN("opal_progress libopen-pal.so.40", "PMPI_Wait libmpi.so.40", "PMPI_Allreduce libmpi.so.40",
                "mpi_allreduce_ libmpi_mpifh.so.40", "solve a.out", "main a.out");

    assert_int_equal(wait.state, STACK_WAITS);
    assert_string_equal(wait.call, "MPI_Allreduce");
    assert_int_equal(wait.return_address, 4);
    /* An empty frame stands for a stack that breaks off. */
    assert_true(WAIT_IN("epoll_wait libc.so.6", "ucs_event_set_wait libucs.so.0", "").ends_in_runtime);
    assert_false(WAIT_IN("epoll_wait libc.so.6", "").ends_in_runtime);
    assert_false(WAIT_IN("ucp_worker_wait libucp.so.0", "serve a.out", "").ends_in_runtime);
    assert_false(WAIT_IN("ucp_worker_wait libucp.so.0", "MPI_Recv libmpich.so.12", "").ends_in_runtime);
    /* Open MPI 6 */
    assert_int_equal(WAIT_IN("opal_progress libopen-pal.so.40", "mca_pml_ob1_recv libopen_mpi.so.40",
                             "MPI_Recv libmpi.so.40", "main a.out")
                         .state,
                     STACK_WAITS);
    assert_int_equal(WAIT_IN("my_sum a.out", "PMPI_Allreduce libmpi.so.40", "main a.out").state,
                     STACK_COMPUTES);
    assert_int_equal(WAIT_IN("dgemm_ libblas.so.3", "GOMP_parallel libgomp.so.1", "main a.out").state,
                     STACK_COMPUTES);
    assert_int_equal(WAIT_IN("epoll_wait libc.so.6", "event_base_loop libevent_core.so",
                             "progress_engine libpmix.so.2", "clone libc.so.6")
                         .state,
                     STACK_SERVES);
    assert_int_equal(
        WAIT_IN("sleep libc.so.6", "execute_native_thread_routine libstdc++.so.6", "clone libc.so.6").state,
        STACK_COMPUTES);
    assert_true(WAIT_IN("PMPI_Comm_accept libmpi.so.40", "main a.out").outside);
}

static void a_site_can_add_a_waiting_call(void **state)
{
    CLEANUP(waiting_calls_free) struct waiting_calls calls = {0};
    struct error error;

    assert_int_equal(WAIT_IN("shmem_barrier_all libsma.so", "main a.out").state, STACK_COMPUTES);
    write_file("site.conf", "\xef\xbb\xbf[Rank]\r\nfunctions = shmem_wait*, shmem_barrier_all  ; ours\r\n");
    assert_int_equal(WAIT_IN("shmem_barrier_all libsma.so", "main a.out").state, STACK_WAITS);
    write_file("bad.conf", "[rank]\nfunction = x\n");
    assert_true(waiting_calls_read(&calls, "bad.conf", NULL, &error) < 0);
    assert_contains(error.text, "bad.conf:2");
}

static bool has_session(const void *context, int64_t session, bool here)
{
    return session == 50 && here;
}

static void only_jobs_that_it_has_submitted_and_can_wait_for_count(void **state)
{
    static const struct {
        const char *row;
        int64_t unfinished;
    } rows[] = {
        {"8|1100|50|PENDING|n1|(null)", 1},
        {"8|1100|50|RUNNING|n1.cluster|afterok:70(unfulfilled)", 1},
        {"8|1100|50|COMPLETED|n1|(null)", 0},
        {"8|900|50|RUNNING|n1|(null)", 0},
        {"8|1100|51|RUNNING|n1|(null)", 0},
        {"7|1100|50|RUNNING|n1|(null)", 0},
        {"8|1100|50|PENDING|n1|afterok:3:7(unfulfilled)", 0},
        {"8|1100", 0},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_FREE char *row = strdup(rows[i].row);
        struct submitted_jobs jobs;

        submitted_jobs_parse(row, &(struct submitter){7, 1000, "n1", has_session, NULL}, &jobs);
        assert_int_equal(jobs.unfinished, rows[i].unfinished);
    }
}

static void a_python_thread_is_placed_in_the_users_own_code(void **state)
{
    static const char dump[] =
        "[{\"os_thread_id\": 11, \"frames\": []}, {\"os_thread_id\": null, \"frames\": ["
        "{\"name\": \"wait\", \"filename\": \"/usr/lib/python3.9/threading.py\", \"short_filename\": "
        "\"threading.py\", \"line\": 3},"
        "{\"name\": \"train\", \"filename\": \"/home/a/run.py\", \"short_filename\": \"run.py\", \"line\": "
        "12}]}]";
    char place[80];

    assert_true(python_place_parse(dump, 10, 10, place, sizeof(place)));
    assert_string_equal(place, "at run.py:12 in train");
    assert_false(python_place_parse(dump, 10, 11, place, sizeof(place)));
    assert_false(python_place_parse(dump, 10, 12, place, sizeof(place)));
    assert_false(python_place_parse("Error: no such process", 10, 10, place, sizeof(place)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_odd_rank_and_its_node_are_named),
        cmocka_unit_test(no_node_is_blamed_unless_it_alone_held_the_others_up),
        cmocka_unit_test(a_deadlock_at_the_same_place_has_the_same_hash_on_other_nodes),
        cmocka_unit_test(one_node_can_refute_a_deadlock),
        cmocka_unit_test(both_ends_of_a_connection_or_of_an_ssh_session_cancel),
        cmocka_unit_test(a_survey_does_not_grow_with_the_threads),
        test_in_folder(long_surveys_pass_in_lines_that_may_be_mixed_and_split),
        test_in_folder(the_outermost_waiting_call_counts),
        test_in_folder(a_site_can_add_a_waiting_call),
        cmocka_unit_test(only_jobs_that_it_has_submitted_and_can_wait_for_count),
        cmocka_unit_test(a_python_thread_is_placed_in_the_users_own_code),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
