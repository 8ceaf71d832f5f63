#include "cli/sweep/plan.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/linux/cpus.h"

const char *const dimension_names[DIMENSION_COUNT] = {
    "partition", "constraint", "build", "image", "sharing", "memory", "cores", "threads", "nodes"};

enum { NODES_MAX = 100000, REPEATS_USUAL = 2 };
static const double usual_limit_s = 30 * 60;
/* In a list of images, it stands for none. */
static const char host[] = "host";

static bool has_value(const struct wordlist *list, const char *value)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->word[i], value))
            return true;
    return false;
}

static int check_setting(enum setting setting, const char *value, struct error *error)
{
    struct settings scratch;
    int r = settings_apply(&scratch, setting, value, ORIGIN_USER, error);

    return r < 0 ? r : setting_check_as_user(setting, value, error);
}

static int check_value(enum dimension dimension, const char *value, struct error *error)
{
    char clean[IMAGE_SIZE];
    int64_t nodes = 0;

    TEXT_SET(clean, value);
    if (!value[0] || !text_equal(clean, value))
        return fail(error, -EINVAL, "expected printable values with commas between, and none empty");
    if (dimension == BY_NODES && text_to_int(value, 1, NODES_MAX, &nodes) < 0)
        return fail(error, -EINVAL, "bad value '%.100s': expected node counts, such as 1,2,4", value);
    if ((dimension == BY_CORES || dimension == BY_THREADS) && text_to_int(value, 1, CPUS_MAX, &nodes) < 0)
        return fail(error, -EINVAL, "bad value '%.100s': expected counts, such as 1,2,4", value);
    if (dimension == BY_MEMORY && !is_memory_size(value))
        return fail(error, -EINVAL,
                    "bad value '%.100s': expected sizes as for sbatch's --mem, such as 500M,4G", value);
    if (dimension == BY_SHARING && !text_equal(value, "shared") && !text_equal(value, "exclusive"))
        return fail(error, -EINVAL, "bad value '%.100s': expected shared, exclusive or both", value);
    if (dimension == BY_BUILD || dimension == BY_IMAGE)
        return check_setting(dimension == BY_BUILD ? SETTING_BUILD : SETTING_IMAGE, value, error);
    return 0;
}

static int read_list(struct plan *plan, enum dimension dimension, const char *text, struct error *error)
{
    struct wordlist *list = &plan->lists[dimension];
    AUTO_FREE char *copy = strdup(text);

    for (char *rest = copy, *item = NULL; (item = strsep(&rest, ","));) {
        const char *value = text_trim(item);

        if (check_value(dimension, value, error) < 0)
            return fail(error, -EINVAL, "--%s: %s", dimension_names[dimension], error->text);
        if (!has_value(list, value))
            wordlist_add(list, "%s", value);
    }
    return list->count && !list->failed ? 0 : fail_memory(error);
}

/* What sbatch would get without the sweep. */
static const char *given(const struct plan *plan, const char *name)
{
    const char *value = sbatch_option(&plan->options, name);

    return value ? value : sbatch_option(&plan->script.directives, name);
}

static int read_lists(struct plan *plan, struct error *error)
{
    const char *nodes = given(plan, "nodes");
    int64_t count = 0;

    if (!plan->request.lists[BY_NODES] && nodes && text_to_int(nodes, 1, NODES_MAX, &count) < 0)
        return fail(error, -EINVAL, "the script asks for '%.40s' nodes; give --nodes, for the budget", nodes);
    if (!plan->request.lists[BY_NODES] && !nodes && !plan->request.lists[BY_CORES] && given(plan, "ntasks") &&
        !text_equal(given(plan, "ntasks"), "1"))
        return fail(
            error, -EINVAL,
            "the script asks for %.40s tasks, and not for a number of nodes; give --nodes, for the budget",
            given(plan, "ntasks"));
    if (!plan->request.lists[BY_NODES])
        plan->request.lists[BY_NODES] = nodes ? nodes : "1";
    plan->variants = 1;
    for (int i = 0; i < DIMENSION_COUNT && plan->variants <= TRIALS_MAX; i++) {
        int r = plan->request.lists[i] ? read_list(plan, i, plan->request.lists[i], error) : 0;

        if (r < 0)
            return r;
        plan->variants *= plan->lists[i].count ? plan->lists[i].count : 1;
    }
    plan->trials = plan->variants * (size_t)plan->request.repeats;
    return plan->trials > TRIALS_MAX ? fail(error, -E2BIG, "that is more than %d trials", TRIALS_MAX) : 0;
}

/* Of a dimension that is not swept, the script's own option counts. */
static int64_t count_of(const struct plan *plan, size_t trial, enum dimension dimension)
{
    const char *text = plan_value(plan, trial, dimension);
    int64_t count = 1;

    text = text || dimension != BY_THREADS ? text : given(plan, "cpus-per-task");
    if (text)
        text_to_int(text, 1, INT32_MAX, &count);
    return count;
}

static int check_cores(const struct plan *plan, struct error *error)
{
    for (size_t trial = 0; trial < plan->variants && plan->lists[BY_CORES].count; trial++)
        if (count_of(plan, trial, BY_CORES) % count_of(plan, trial, BY_THREADS))
            return fail(error, -EINVAL, "--cores: %lld cores cannot be divided into tasks of %lld threads",
                        (long long)count_of(plan, trial, BY_CORES),
                        (long long)count_of(plan, trial, BY_THREADS));
    return 0;
}

/* sbatch has no way to take these back, so trials would not be what their labels say, or not one job each. */
static int check_given(const struct plan *plan, struct error *error)
{
    static const char *const unfit[] = {"array", "wait", "hold", "clusters", "wrap", "test-only"};
    const char *enabled = given(plan, "prebench");
    bool exclusive = given(plan, "exclusive") || text_equal(enabled, "strict") ||
                     text_equal(given(plan, "prebench-exclusive"), "require");

    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (given(plan, unfit[i]))
            return fail(error, -EINVAL, "a trial cannot have sbatch's --%s; take it out", unfit[i]);
    if (has_value(&plan->script.directives, "hetjob") || has_value(&plan->script.directives, "packjob"))
        return fail(error, -EINVAL, "a heterogeneous job cannot be swept");
    if (text_equal(enabled, "off"))
        return fail(error, -EINVAL, "with --prebench=off no trial would be recorded; take it out");
    if (exclusive && has_value(&plan->lists[BY_SHARING], "shared"))
        return fail(error, -EINVAL,
                    "--sharing: the script asks for whole nodes, so no trial would be shared");
    if (given(plan, "prebench-image") && has_value(&plan->lists[BY_IMAGE], host))
        return fail(error, -EINVAL, "--image: the script names an image, so no trial would run on the host");
    return 0;
}

static int read_options(struct plan *plan, struct error *error)
{
    const struct sweep_request *request = &plan->request;

    if (request->sbatch && wordlist_split(&plan->options, request->sbatch, error) < 0)
        return fail(error, -EINVAL, "--sbatch: %s", error->text);
    if (request->sbatch && plan->options.count &&
        (plan->options.word[0][0] != '-' ||
         strlen(request->sbatch) >= sizeof(MEMBER_(struct trial, options))))
        return fail(error, -EINVAL,
                    "--sbatch: expected options such as '--account=x -c 4', in at most %zu bytes",
                    sizeof(MEMBER_(struct trial, options)) - 1);
    if (request->stop_after && check_setting(SETTING_STOP_AFTER, request->stop_after, error) < 0)
        return fail(error, -EINVAL, "--stop-after: %s", error->text);
    const char *name = request->workload ? request->workload : given(plan, "prebench-workload");
    const char *file = basename(request->command[0]);

    if (name && workload_check_name(name, error) < 0)
        return fail(error, -EINVAL, "--workload: %s", error->text);
    TEXT_SET(plan->workload, name ? name : file);
    if (!name && strrchr(plan->workload + 1, '.'))
        *strrchr(plan->workload, '.') = '\0';
    return 0;
}

static int read_limits(struct plan *plan, struct error *error)
{
    const struct sweep_request *request = &plan->request;
    char hours[64];
    double nodes = 0;

    plan->budget_node_s = INFINITY;
    plan->limit_s = usual_limit_s;
    TEXT_FORMAT(hours, "%sh", request->budget ? request->budget : "");
    if (request->budget && (request->budget[strspn(request->budget, "0123456789.")] ||
                            duration_parse(hours, &plan->budget_node_s) < 0 || plan->budget_node_s <= 0))
        return fail(error, -EINVAL, "--budget: bad value '%.100s': expected node-hours, such as 8 or 0.5",
                    request->budget);
    if (request->time && (duration_parse(request->time, &plan->limit_s) < 0 || plan->limit_s <= 0))
        return fail(error, -EINVAL, "--time: bad value '%.100s': expected " DURATION_FORMS, request->time);
    for (size_t trial = 0; trial < plan->trials; trial++)
        nodes += (double)plan_nodes(plan, trial);
    if (request->budget && !request->time)
        plan->limit_s = 60 * fmax(1, floor((plan->budget_node_s / nodes - OVERTIME_S) / 60));
    plan->limit_s = 60 * ceil(plan->limit_s / 60);
    for (size_t trial = 0; trial < plan->variants; trial++)
        if (plan_worst_node_s(plan, trial) > plan->budget_node_s)
            return fail(error, -EINVAL, "--budget: one trial of %s on %lld node%s can cost %.3g node-hours",
                        DURATION(plan->limit_s), (long long)plan_nodes(plan, trial),
                        text_plural(plan_nodes(plan, trial)), plan_worst_node_s(plan, trial) / 3600);
    return 0;
}

static uint64_t hash_words(uint64_t hash, char *const *words)
{
    for (; words && *words; words++)
        hash = hash_text(hash, *words);
    return hash_text(hash, "\n");
}

static void name_folder(struct plan *plan)
{
    uint64_t hash = hash_words(hash_text(plan->script.hash, plan->workload), plan->request.command + 1);

    /* A sweep of the first release, which lacked three of the dimensions, must find its folder again. */
    for (int i = 0; i < DIMENSION_COUNT; i++)
        if (i < BY_MEMORY || i == BY_NODES)
            hash = hash_words(hash, plan->lists[i].word);
        else if (plan->lists[i].count)
            hash = hash_words(hash_text(hash, dimension_names[i]), plan->lists[i].word);
    hash = hash_text(hash_words(hash, plan->options.word),
                     plan->request.stop_after ? plan->request.stop_after : "");
    TEXT_FORMAT(plan->folder, "prebench-sweep-%010" PRIx64, hash >> 24);
}

int plan_make(struct plan *plan, const struct sweep_request *request, struct error *error)
{
    *plan = (struct plan){.request = *request};
    plan->request.repeats = request->repeats ? request->repeats : REPEATS_USUAL;
    plan->request.parallel = request->parallel ? request->parallel : 1;
    if (script_read(&plan->script, request->command[0], error) < 0 || read_options(plan, error) < 0 ||
        read_lists(plan, error) < 0 || check_given(plan, error) < 0 || check_cores(plan, error) < 0 ||
        read_limits(plan, error) < 0)
        return -EINVAL;
    name_folder(plan);
    return 0;
}

void plan_free(struct plan *plan)
{
    script_free(&plan->script);
    wordlist_free(&plan->options);
    for (int i = 0; i < DIMENSION_COUNT; i++)
        wordlist_free(&plan->lists[i]);
}

const char *plan_value(const struct plan *plan, size_t trial, enum dimension dimension)
{
    const struct wordlist *list = &plan->lists[dimension];

    for (int i = DIMENSION_COUNT - 1; i > (int)dimension; i--)
        trial /= plan->lists[i].count ? plan->lists[i].count : 1;
    return list->count ? list->word[trial % list->count] : NULL;
}

int64_t plan_nodes(const struct plan *plan, size_t trial)
{
    return count_of(plan, trial, BY_NODES);
}

double plan_worst_node_s(const struct plan *plan, size_t trial)
{
    return (double)plan_nodes(plan, trial) * (plan->limit_s + OVERTIME_S);
}

void plan_describe(const struct plan *plan, size_t trial, char *text, size_t size)
{
    static const char *const forms[BY_NODES] = {[BY_CORES] = "%s core%s, ", [BY_THREADS] = "%s thread%s, "};

    text[0] = '\0';
    for (int i = 0; i < BY_NODES; i++)
        if (plan_value(plan, trial, i))
            text_append(text, size, forms[i] ? forms[i] : "%s, ", plan_value(plan, trial, i),
                        text_plural(count_of(plan, trial, i)));
    text_append(text, size, "%lld node%s", (long long)plan_nodes(plan, trial),
                text_plural(plan_nodes(plan, trial)));
}

/* Both options, since the script may have either. */
static void add_tasks(const struct plan *plan, size_t trial, struct wordlist *argv)
{
    long long tasks = count_of(plan, trial, BY_CORES) / count_of(plan, trial, BY_THREADS);

    wordlist_add(argv, "--ntasks-per-node=%lld", tasks);
    wordlist_add(argv, "--ntasks=%lld", tasks * plan_nodes(plan, trial));
}

void plan_add_options(const struct plan *plan, size_t trial, struct wordlist *argv)
{
    for (size_t i = 0; i < plan->options.count; i++)
        wordlist_add(argv, "%s", plan->options.word[i]);
    for (int i = 0; i < DIMENSION_COUNT; i++) {
        const char *value = plan_value(plan, trial, i);

        if (i == BY_SHARING && text_equal(value, "exclusive"))
            wordlist_add(argv, "--exclusive");
        else if (value && (i == BY_MEMORY || i == BY_THREADS))
            wordlist_add(argv, i == BY_MEMORY ? "--mem=%s" : "--cpus-per-task=%s", value);
        else if (value && i == BY_CORES)
            add_tasks(plan, trial, argv);
        else if (value && i != BY_SHARING && !(i == BY_IMAGE && text_equal(value, host)))
            wordlist_add(argv, "--%s%s=%s", i == BY_BUILD || i == BY_IMAGE ? "prebench-" : "",
                         dimension_names[i], value);
    }
    wordlist_add(argv, "--time=%.0f", plan->limit_s / 60);
    /* A rerun would be spent outside the budget, and a slow variant is a result, not a runaway. */
    wordlist_add(argv, "--no-requeue");
    wordlist_add(argv, "--prebench-action=flag");
    wordlist_add(argv, "--prebench-workload=%s", plan->workload);
    if (plan->request.stop_after)
        wordlist_add(argv, "--prebench-stop-after=%s", plan->request.stop_after);
}
