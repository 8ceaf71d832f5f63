/* Placement on machines that hwloc makes up. What is right is asked of hwloc, not of our copy of its answer.
 */
#include "tests/unit/support.h"

#include <sys/stat.h>

#include "common/base/file.h"
#include "spank_prebench/placement/binding.h"
#include "spank_prebench/placement/neighbours.h"
#include "spank_prebench/placement/survey.h"

enum { ROUNDS = 300, TASKS_MAX = 64 };

struct machine {
    hwloc_topology_t hwloc;
    struct topology topology;
};

static hwloc_topology_t make_up(const char *description)
{
    hwloc_topology_t hwloc = NULL;

    assert_int_equal(hwloc_topology_init(&hwloc), 0);
    assert_int_equal(hwloc_topology_set_synthetic(hwloc, description), 0);
    assert_int_equal(hwloc_topology_load(hwloc), 0);
    return hwloc;
}

static struct machine survey(hwloc_topology_t hwloc)
{
    struct machine machine = {.hwloc = hwloc};
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    survey_print(hwloc, stream);
    fclose(stream);
    assert_int_equal(topology_parse(&machine.topology, text, NULL), 0);
    return machine;
}

static void machine_free(struct machine *machine)
{
    hwloc_topology_destroy(machine->hwloc);
    topology_free(&machine->topology);
}

static hwloc_topology_t take_offline(hwloc_topology_t hwloc, const char *list)
{
    hwloc_bitmap_t online = hwloc_bitmap_alloc();

    hwloc_bitmap_list_sscanf(online, list);
    hwloc_bitmap_not(online, online);
    assert_int_equal(hwloc_topology_restrict(hwloc, online, 0), 0);
    hwloc_bitmap_free(online);
    return hwloc;
}

/* Four slow cores of one thread, and after them four fast ones of two. */
static hwloc_topology_t make_hybrid(void)
{
    hwloc_topology_t hwloc = take_offline(make_up("pack:1 core:8 pu:2"), "1,3,5,7");
#if HWLOC_API_VERSION >= 0x00020400
    hwloc_bitmap_t kind = hwloc_bitmap_alloc();

    hwloc_bitmap_list_sscanf(kind, "0,2,4,6");
    hwloc_cpukinds_register(hwloc, kind, 0, 0, NULL, 0);
    hwloc_bitmap_list_sscanf(kind, "8-15");
    hwloc_cpukinds_register(hwloc, kind, 1, 0, NULL, 0);
    hwloc_bitmap_free(kind);
#endif
    return hwloc;
}

static struct cpus parsed(const char *list)
{
    struct cpus cpus;

    assert_int_equal(cpus_parse(&cpus, list), 0);
    return cpus;
}

static int below(uint64_t *seed, int limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)limit);
}

static bool touches(hwloc_obj_t object, const struct cpus *cpus)
{
    for (int cpu = hwloc_bitmap_first(object->cpuset); cpu >= 0; cpu = hwloc_bitmap_next(object->cpuset, cpu))
        if (cpus_have(cpus, cpu))
            return true;
    return false;
}

/* The objects of a type that `cpus` touches, below `under` if that is given. */
static int count_touched(hwloc_topology_t hwloc, hwloc_obj_type_t type, const struct cpus *cpus,
                         hwloc_obj_t under)
{
    int count = 0;

    for (hwloc_obj_t object = NULL; (object = hwloc_get_next_obj_by_type(hwloc, type, object));)
        count += touches(object, cpus) && (!under || hwloc_bitmap_isincluded(object->cpuset, under->cpuset));
    return count;
}

static void check_plan(const struct machine *machine, const struct cpus *pool, int tasks, int width)
{
    static struct cpus masks[TASKS_MAX];
    static struct cpus again[TASKS_MAX];
    hwloc_topology_t hwloc = machine->hwloc;
    int r = plan_tasks(&machine->topology, pool, tasks, width, masks);
    struct cpus all = {0};
    int local = 0;
    int could_be_local = 0;

    assert_int_equal(r, tasks * width <= count_touched(hwloc, HWLOC_OBJ_CORE, pool, NULL) ? 0 : -ENOSPC);
    if (r < 0)
        return;
    for (int task = 0; task < tasks; task++) {
        assert_true(cpus_within(&masks[task], pool));
        assert_int_equal(cpus_count(&masks[task]), width);
        local += count_touched(hwloc, HWLOC_OBJ_NUMANODE, &masks[task], NULL) == 1;
        cpus_join(&all, &masks[task]);
    }
    assert_int_equal(count_touched(hwloc, HWLOC_OBJ_CORE, &all, NULL), tasks * width);
    for (hwloc_obj_t memory = NULL; (memory = hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_NUMANODE, memory));)
        could_be_local += count_touched(hwloc, HWLOC_OBJ_CORE, pool, memory) / width;
    assert_int_equal(local, tasks < could_be_local ? tasks : could_be_local);
    plan_tasks(&machine->topology, pool, tasks, width, again);
    assert_memory_equal(masks, again, (size_t)tasks * sizeof(*masks));
    assert_int_equal(plan_keep(&machine->topology, tasks, width, again), local == tasks);
    assert_memory_equal(masks, again, (size_t)tasks * sizeof(*masks));
}

static void check_machine(hwloc_topology_t hwloc, uint64_t seed)
{
    CLEANUP(machine_free) struct machine machine = survey(hwloc);
    int cores = hwloc_get_nbobjs_by_type(hwloc, HWLOC_OBJ_CORE);

    for (int round = 0; round < ROUNDS; round++) {
        int percent = round % 3 ? 10 + below(&seed, 90) : 100;
        int width = 1 + below(&seed, 1 + below(&seed, cores));
        int max = cores / width < TASKS_MAX ? cores / width + 1 : TASKS_MAX;
        struct cpus pool = {0};

        /* The cpuset may name CPUs that are offline. */
        for (int cpu = 0; cpu < 256; cpu++)
            if (below(&seed, 100) < percent)
                cpus_add(&pool, cpu);
        check_plan(&machine, &pool, 1 + below(&seed, max), width);
    }
}

static void every_plan_has_distinct_cores_near_their_memory(void **state)
{
    static const char *const descriptions[] = {
        "pack:2 [numa] core:16 pu:2",
        "pack:2 [numa] core:16 pu:2(indexes=2*32:1*2)",
        "pack:2 [numa] core:6 pu:2",
        "pack:2 [numa] core:6 pu:2(indexes=2*12:1*2)",
        "pack:2 [numa] core:6 pu:2(indexes=12*2:2*6:1*2)",
        "pack:2 [numa] core:10 pu:4",
        "pack:2 group:4 [numa] l3:2 core:4 pu:2",
        "pack:2 core:4 pu:1",
        "pack:1 core:1 pu:1",
    };

    for (size_t i = 0; i < COUNT_OF(descriptions); i++)
        check_machine(make_up(descriptions[i]), i);
    check_machine(take_offline(make_up("pack:2 [numa] core:6 pu:2"), "0,3-7,22"), 100);
    check_machine(make_hybrid(), 101);
}

static void assert_plan(hwloc_topology_t hwloc, const char *list, int tasks, int width, const char *expected)
{
    CLEANUP(machine_free) struct machine machine = survey(hwloc);
    struct cpus pool = parsed(list);
    struct cpus masks[8];
    char got[256] = "";
    char one[64];

    assert_int_equal(plan_tasks(&machine.topology, &pool, tasks, width, masks), 0);
    for (int task = 0; task < tasks; task++) {
        cpus_format(&masks[task], one, sizeof(one));
        TEXT_APPEND(got, "%s%s", task ? " " : "", one);
    }
    assert_string_equal(got, expected);
}

static void the_numbering_of_siblings_decides_the_cpus(void **state)
{
    assert_plan(make_up("pack:2 [numa] core:6 pu:2"), "0-23", 1, 4, "0,2,4,6");
    assert_plan(make_up("pack:2 [numa] core:6 pu:2(indexes=2*12:1*2)"), "0-23", 1, 4, "0-3");
    assert_plan(make_up("pack:2 [numa] core:6 pu:2(indexes=2*12:1*2)"), "0,12-14", 1, 3, "0,13-14");
    assert_plan(make_up("pack:1 core:4 pu:4"), "0-15", 2, 2, "0,4 8,12");
}

static void ranks_spread_over_memory_and_a_wide_task_stays_in_its_package(void **state)
{
    assert_plan(make_up("pack:2 [numa] core:6 pu:1"), "0-11", 4, 1, "0 1 6 7");
    assert_plan(make_up("pack:2 group:2 [numa] core:4 pu:1"), "0-5,8-11", 1, 6, "0-5");
}

static void fast_cores_come_first(void **state)
{
    if (HWLOC_API_VERSION < 0x00020400)
        skip();
    assert_plan(make_hybrid(), "0-15", 1, 4, "8,10,12,14");
    assert_plan(make_hybrid(), "0-15", 1, 5, "0,8,10,12,14");
}

static void stacked_tasks_are_moved_apart_or_explained(void **state)
{
    CLEANUP(machine_free) struct machine machine = survey(make_up("pack:1 core:2 pu:2"));
    struct binding_request request = {.node = "n1", .tasks = 2, .pool = parsed("0-1")};
    struct cpus masks[] = {parsed("0"), parsed("1")};
    struct notices notices = {0};
    struct binding binding;

    assert_false(binding_decide(&machine.topology, &request, masks, &binding, &notices));
    assert_int_equal(cpus_first(&masks[1]), 1);
    assert_contains(notices.item[0].reason,
                    "asked for 2 CPUs on n1, and has 1 physical core for them (CPUs 0-1)");
    request.pool = parsed("0-3");
    assert_true(binding_decide(&machine.topology, &request, masks, &binding, &notices));
    assert_string_equal(binding.map, "bound to 2 cores in 1 NUMA node of n1: CPUs [0] [2]");
}

static void bad_lists_and_tables_are_refused(void **state)
{
    static const char *const lists[] = {"3-1", "1,,2", "-1", "1-", "x", "0-8192", "99999999999999999999"};
    static const char *const tables[] = {
        "", "end\n", "0 0 0 0 0\n", "0 0 0\nend\n", "0 0 -1 0 0\nend\n", "9000 0 0 0 0\nend\n"};
    struct topology topology = {0};
    struct cpus cpus;

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_int_equal(cpus_parse(&cpus, lists[i]), -EINVAL);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        assert_int_equal(topology_parse(&topology, tables[i], NULL), -EBADMSG);
}

static void neighbours_are_other_jobs_with_a_socket_in_the_spool(void **state)
{
    static const char *const names[] = {"n1_7.0", "n1_8.4294967291", "n1_8.0",
                                        "n1_9.0", "n1_2_5.0",        "n2_6.0"};
    struct neighbour_search search = {.own_first = 7, .own_last = 7};
    AUTO_FREE char *folder = getcwd(NULL, 0);
    AUTO_FCLOSE FILE *table = tmpfile();
    struct neighbours neighbours;

    TEXT_FORMAT(search.prefix, "%s/n1_", folder);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_file(names[i], "");
        fprintf(table, "00: 02 00 010000 0001 01 123 %s/%s\n", folder, names[i]);
    }
    fprintf(table, "00: 02 00 010000 0001 01 123 %s/n1_10.0\n00: 02 00 010000 0001 01 123 @%s/n1_7.0\n",
            folder, folder);
    rewind(table);
    neighbours_parse(&search, table, &neighbours);
    assert_int_equal(neighbours.count, 2);
    assert_int_equal(neighbours.job[0], 8);
    assert_int_equal(neighbours.job[1], 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_plan_has_distinct_cores_near_their_memory),
        cmocka_unit_test(the_numbering_of_siblings_decides_the_cpus),
        cmocka_unit_test(ranks_spread_over_memory_and_a_wide_task_stays_in_its_package),
        cmocka_unit_test(fast_cores_come_first),
        cmocka_unit_test(stacked_tasks_are_moved_apart_or_explained),
        cmocka_unit_test(bad_lists_and_tables_are_refused),
        test_in_folder(neighbours_are_other_jobs_with_a_socket_in_the_spool),
    };

    return cmocka_run_group_tests_name("placement", tests, NULL, NULL);
}
