#include "tests/unit/support.h"

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/linux/cgroup.h"
#include "common/model/comparison.h"
#include "common/store/calibration_cache.h"
#include "common/store/node_records.h"
#include "spank_prebench/calibration/measure.h"
#include "spank_prebench/calibration/route.h"

static const struct node_description plain_node = {.class_name = "A, 32 cores", .model = "A", .cores = 32};
static struct peers peers;
static struct measurement measurement;
static struct calibration_cache cache;

static struct calibration sample(double core_gflops, double memory_gbs)
{
    static double time = 1e9;

    return (struct calibration){.condition = CONDITION_FINE,
                                .time = ++time,
                                .isa = "avx2",
                                .cpus = "0-31",
                                .cores = 32,
                                .load = 32,
                                .whole = true,
                                .core_gflops = core_gflops,
                                .slowest_gflops = core_gflops,
                                .memory_gbs = memory_gbs,
                                .core_gbs = NAN,
                                .relative = NAN};
}

static void remember(struct calibration_log *history, double core_gflops, double memory_gbs)
{
    history->samples[history->count++] = sample(core_gflops, memory_gbs);
}

/* The reason; empty if it is fine. */
static const char *judge(struct calibration calibration)
{
    static struct calibration judged;

    judged = calibration;
    comparison_judge(&judged, &plain_node, &peers);
    assert_int_equal(judged.condition, judged.reason[0] ? CONDITION_SLOW : CONDITION_FINE);
    return judged.reason;
}

static struct cpus *cpus(const char *list)
{
    static struct cpus set;

    assert_int_equal(cpus_parse(&set, list), 0);
    return &set;
}

static void plant(const char *path, const char *text)
{
    char folder[256];

    TEXT_SET(folder, path);
    *strrchr(folder, '/') = '\0';
    assert_int_equal(dir_make(folder, 0755, NULL), 0);
    write_file(path, text);
}

static void a_class_of_two_finds_the_slower_node(void **state)
{
    peers = (struct peers){0};
    assert_string_equal(judge(sample(35, 100)), "");
    peers.count = 1;
    remember(&peers.others[0], 50, 100);
    assert_string_equal(judge(sample(35, 100)), "its cores reach 35.0 GFLOP/s, 70% of the 50.0 of its class");
    assert_string_equal(judge(sample(43, 100)), "");
    assert_string_equal(judge(sample(80, 100)), "");
}

static void one_odd_peer_moves_nothing_and_scatter_widens_the_limit(void **state)
{
    peers = (struct peers){.count = 3};
    remember(&peers.others[0], 50, 100);
    remember(&peers.others[1], 51, 100);
    remember(&peers.others[2], 200, 100);
    assert_string_equal(judge(sample(48, 100)), "");
    peers = (struct peers){0};
    for (int i = -2; i <= 2; i++)
        remember(&peers.own, 50 + 4 * i, 100);
    assert_string_equal(judge(sample(35, 100)), "");
    assert_contains(judge(sample(25, 100)), "50% of the 50.0 of its own past");
}

static void only_like_is_compared_with_like(void **state)
{
    struct calibration shared = sample(50, 30);

    peers = (struct peers){0};
    for (int i = 0; i < 3; i++)
        remember(&peers.own, 50, 100);
    assert_string_equal(judge(sample(50, 70)),
                        "its memory reaches 70.0 GB/s, 70% of the 100.0 of its own past");
    shared.whole = false;
    assert_string_equal(judge(shared), "");
    /* At turbo speed, with another instruction set, and while it was slow. */
    peers.own.samples[0].load = 2;
    TEXT_SET(peers.own.samples[1].isa, "avx512");
    peers.own.samples[2].condition = CONDITION_SLOW;
    assert_string_equal(judge(sample(30, 100)), "");
}

static void one_bad_core_shows_without_any_record(void **state)
{
    struct calibration calibration = sample(50, 100);

    peers = (struct peers){0};
    calibration.slowest_gflops = 20;
    calibration.slowest_cpu = 17;
    assert_string_equal(judge(calibration),
                        "CPU 17 reaches 20.0 GFLOP/s, 40% of the 50.0 of its median core");
    comparison_judge(&calibration, &(struct node_description){.uneven = true}, &peers);
    assert_int_equal(calibration.condition, CONDITION_FINE);
}

static void times_scale_between_classes_with_wider_limits(void **state)
{
    struct calibration fast = sample(80, 100);
    struct calibration slow = sample(20, 100);
    struct scaled_time time = calibration_scale(100, &fast, &slow);

    assert_near(time.expected_s, 200);
    assert_near(time.widening, 2.5);
    time = calibration_scale(100, &slow, &fast);
    assert_near(time.expected_s, 50);
    assert_near(time.expected_s * time.widening, 125);
    calibration_init(&slow);
    time = calibration_scale(100, &fast, &slow);
    assert_near(time.expected_s, 100);
    assert_near(time.widening, 3);
}

/* Cores `first` and the next, each with a second thread. */
static void cache_pair(int first, enum node_condition condition, double now_s)
{
    measurement_init(&measurement);
    measurement.summary = sample(10, 50);
    measurement.summary.cores = 2;
    measurement.core_count = 2;
    measurement.summary.condition = condition;
    TEXT_FORMAT(measurement.summary.cpus, "%d-%d", first, first + 1);
    for (int i = 0; i < 2; i++) {
        measurement.per_core[i].gflops = 10 + first + i;
        TEXT_FORMAT(measurement.per_core[i].threads, "%d,%d", first + i, first + i + 8);
    }
    cache_add(&cache, &measurement, now_s);
}

static void the_cache_is_by_core_and_ages(void **state)
{
    struct calibration found;

    cache_init(&cache);
    cache_pair(0, CONDITION_FINE, 100);
    cache_pair(2, CONDITION_FINE, 2000);
    assert_true(cache_find(&cache, cpus("1-2,9,11"), 2001, &found));
    assert_int_equal(found.cores, 3);
    assert_near(found.gflops, 11 + 12 + 13);
    assert_true(isnan(found.memory_gbs));
    assert_false(cache_find(&cache, cpus("3-4"), 2001, &found));
    assert_false(cache_find(&cache, cpus("1-2"), 3701, &found));
    cache_pair(2, CONDITION_UNKNOWN, 2002);
    assert_true(cache_find(&cache, cpus("1-2"), 2003, &found));
    assert_true(found.condition == CONDITION_UNKNOWN && isnan(found.gflops));
    assert_false(cache_find(&cache, cpus("1-2"), 2303, &found));
    cache_pair(2, CONDITION_SLOW, 2400);
    assert_true(cache_find(&cache, cpus("2-3"), 2401, &found) && found.condition == CONDITION_SLOW);
    assert_false(cache_find(&cache, cpus("3"), 2401, &found));
}

static void a_cache_that_is_damaged_or_from_another_boot_is_empty(void **state)
{
    struct error error;

    assert_int_equal(cache_load(AT_FDCWD, &cache, &error), 0);
    cache_pair(0, CONDITION_FINE, 100);
    assert_int_equal(cache_save(AT_FDCWD, &cache, &error), 0);
    assert_int_equal(cache_load(AT_FDCWD, &cache, &error), 0);
    assert_int_equal(cache.count, 2);
    TEXT_SET(cache.boot_id, "earlier");
    cache_save(AT_FDCWD, &cache, &error);
    assert_int_equal(cache_load(AT_FDCWD, &cache, &error), 0);
    assert_int_equal(cache.count, 0);
    write_file(CACHE_FILE, "{\"version\": 1, \"co");
    assert_int_equal(cache_load(AT_FDCWD, &cache, &error), -EBADMSG);
    assert_contains(error.text, "calibration.json is damaged");
}

static void the_site_folder_gives_way_to_a_taken_name_and_stays_readable(void **state)
{
    struct node_description other = {.class_name = "B", .model = "B"};
    struct calibration calibration = sample(50, 100);
    struct stat status;
    mode_t mask = umask(077);

    assert_int_equal(dir_make("site", 0777, NULL), 0);
    assert_int_equal(node_records_update(".", "n1", &plain_node, &calibration, NULL), 0);
    assert_int_equal(node_records_update(".", "n10", &plain_node, &calibration, NULL), 0);
    assert_int_equal(node_records_update(".", "../n3", &other, &calibration, NULL), 0);
    assert_int_equal(node_records_update(".", "n1", &plain_node, NULL, NULL), 0);
    umask(mask);
    AUTO_CLOSE int site = node_records_open(".", "", NULL);

    assert_int_equal(rmdir("site"), 0);
    assert_true(fstat(site, &status) == 0 && (status.st_mode & 0777) == 0755);
    assert_true(fstatat(site, "n1.json", &status, 0) == 0 && (status.st_mode & 0777) == 0644);
    node_records_load_peers(site, "n1", &plain_node, &peers);
    assert_true(peers.own.count == 1 && peers.count == 1);
    node_records_load_peers(site, "n2", &plain_node, &peers);
    assert_true(peers.own.count == 0 && peers.count == 2);
}

static void a_record_keeps_no_contended_speed_and_a_bounded_history(void **state)
{
    static struct node_record record;
    struct calibration calibration = sample(50, 100);

    node_record_add(&record, &calibration);
    calibration.condition = CONDITION_TAKEN;
    node_record_add(&record, &calibration);
    assert_true(node_record_is_slow(&record, calibration.time + 1));
    assert_false(node_record_is_slow(&record, calibration.time + 601));
    calibration.condition = CONDITION_UNKNOWN;
    node_record_add(&record, &calibration);
    assert_int_equal(record.log.count, 1);
    calibration.condition = CONDITION_SLOW;
    node_record_add(&record, &calibration);
    calibration = sample(60, NAN);
    calibration.whole = false;
    TEXT_SET(calibration.cpus, "0");
    for (int i = 0; i < 100; i++)
        node_record_add(&record, &calibration);
    assert_true(node_record_is_slow(&record, calibration.time));
    assert_int_equal(record.log.count, CALIBRATION_LOG_MAX);
    assert_near(record.log.samples[0].core_gflops, 50);
    calibration = sample(50, 100);
    node_record_add(&record, &calibration);
    assert_false(node_record_is_slow(&record, calibration.time));
}

static void a_node_is_described_and_a_slow_route_is_named(void **state)
{
    struct node_description node;
    char text[400];

    plant("proc/cpuinfo", "processor\t: 0\nmodel name\t: Xeon  Gold\nflags\t\t: sse2 avx2\n\n");
    plant("proc/meminfo", "MemTotal:       196483072 kB\n");
    plant("sys/devices/system/cpu/online", "0-3\n");
    for (int cpu = 0; cpu < 4; cpu++) {
        TEXT_FORMAT(text, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        plant(text, cpu % 2 ? "1,3\n" : "0,2\n");
        TEXT_FORMAT(text, "sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
        plant(text, cpu % 2 ? "1\n" : "0\n");
    }
    plant("sys/class/infiniband/mlx5_0/ports/1/rate", "100 Gb/sec (4X EDR)\n");
    plant("sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE\n");
    plant("sys/class/net/eth0/device/vendor", "");
    plant("sys/class/net/eth0/type", "1\n");
    plant("sys/class/net/eth0/speed", "1000\n");
    plant("sys/class/net/eth0/carrier", "1\n");
    plant("sys/class/net/veth0/type", "1\n");
    node_describe(".", &node);
    assert_string_equal(node.class_name, "Xeon Gold, 2 sockets, 2 cores, 4 threads, 192 GB, infiniband");
    assert_string_equal(node.flags, "sse2 avx2");
    assert_int_equal(node.links.count, 2);
    assert_true(route_warn("n2", &node.links.link[1], &node.links, text, sizeof(text)));
    assert_contains(
        text, "n2 leads over eth0 (ethernet, 1 Gbit/s) although mlx5_0:1 (infiniband, 100 Gbit/s) is up");
    assert_false(route_check("127.0.0.[1-2]", &node.links, text, sizeof(text)));
    plant("sys/class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
    node_describe(".", &node);
    assert_contains(node.class_name, "infiniband");
    assert_false(route_warn("n2", &node.links.link[1], &node.links, text, sizeof(text)));
}

static void a_host_list_is_sampled(void **state)
{
    static const char *const cases[][2] = {{"n[08-10,7],login", "n08 n09 n10 n7 login "},
                                           {"r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2 "},
                                           {"[1-99999999999]", "1 2 3 4 5 6 7 8 "},
                                           {"a[1-99999999999]b[", ""},
                                           {",n[,", ""}};
    char hosts[HOSTS_SAMPLED][HOST_SIZE];
    char text[128];

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t count = route_sample_hosts(cases[i][0], hosts);

        text[0] = '\0';
        for (size_t host = 0; host < count; host++)
            TEXT_APPEND(text, "%s ", hosts[host]);
        assert_string_equal(text, cases[i][1]);
    }
}

static void the_room_is_under_the_tightest_limit_above(void **state)
{
    plant("job/step/memory.max", "max\n");
    plant("job/step/memory.current", "5\n");
    plant("job/memory.max", "1000\n");
    plant("job/memory.current", "300\n");
    plant("memory/job/memory.limit_in_bytes", "500\n");
    plant("memory/job/memory.usage_in_bytes", "100\n");
    assert_int_equal(headroom_from(2048, "0::/job/step\n", "."), 700);
    assert_int_equal(headroom_from(2048, "4:memory:/job/step\n0::/\n", "."), 400);
    assert_int_equal(headroom_from(2048, "0::/\n", "."), 2048);
}

static bool miscount(int64_t rounds)
{
    kernel_choose(NULL)->multiply_add(rounds);
    return false;
}

static void misstore(double *a, const double *b, const double *c, double scale, size_t count)
{
    kernel_choose(NULL)->triad(a, b, c, scale, count);
    a[count / 2]++;
}

static void a_wrong_result_is_a_fault(void **state)
{
    const struct kernel faulty = {.flops_per_round = 1, .multiply_add = miscount, .triad = misstore};
    struct error error;
    int r = -EBUSY;

    measurement_init(&measurement);
    measurement.core_count = 1;
    measurement.per_core[0].cpu = sched_getcpu();
    assert_int_equal(flops_measure(&faulty, &measurement, &error), -EDOM);
    assert_contains(error.text, "computed a wrong result");
    for (int i = 0; i < 100 && r == -EBUSY; i++)
        r = memory_measure(&faulty, 2 << 20, true, &measurement, &error);
    assert_int_equal(r, -EDOM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_class_of_two_finds_the_slower_node),
        cmocka_unit_test(one_odd_peer_moves_nothing_and_scatter_widens_the_limit),
        cmocka_unit_test(only_like_is_compared_with_like),
        cmocka_unit_test(one_bad_core_shows_without_any_record),
        cmocka_unit_test(times_scale_between_classes_with_wider_limits),
        cmocka_unit_test(the_cache_is_by_core_and_ages),
        test_in_folder(a_cache_that_is_damaged_or_from_another_boot_is_empty),
        test_in_folder(the_site_folder_gives_way_to_a_taken_name_and_stays_readable),
        cmocka_unit_test(a_record_keeps_no_contended_speed_and_a_bounded_history),
        test_in_folder(a_node_is_described_and_a_slow_route_is_named),
        cmocka_unit_test(a_host_list_is_sampled),
        test_in_folder(the_room_is_under_the_tightest_limit_above),
        cmocka_unit_test(a_wrong_result_is_a_fault),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
