/* prebench-image ORDER: makes a job's image ready, and prints the answer. It runs with the job's ids, folder
 * and environment. A refusal is an answer too, so the exit status is 0. */
#include <sys/utsname.h>

#include "common/base/text.h"
#include "spank_prebench/image/load.h"
#include "spank_prebench/image/load_all_nodes.h"

static void load_here(const struct image_order *order, const char *node, struct patience *patience,
                      struct image_answer *answer)
{
    const char *libraries = getenv(JOB_LIBRARIES_VARIABLE);
    char features[ISA_LIST_SIZE];
    struct utsname system;

    if (libraries)
        setenv("LD_LIBRARY_PATH", libraries, 1);
    uname(&system);
    isa_of_node(features);
    image_load(order, &(struct host){node, system.machine, features}, patience, answer);
}

static void serve(const struct image_order *order, struct image_answer *answer)
{
    struct patience patience = patience_of(order->limit_s);
    struct error error;
    char node[65];
    int r = order->nodes > 1 ? image_spread(order, &patience, answer, &error) : 0;

    TEXT_SET(node, getenv("SLURMD_NODENAME") ? getenv("SLURMD_NODENAME") : "this node");
    if (r == -ETIMEDOUT) {
        image_refuse(answer, order, "all of the job's nodes", r, &error);
        return;
    }
    if (r < 0)
        notices_add(&answer->notices, "image_nodes", "Each will load it when srun first starts a task there",
                    "%s could not be loaded ahead on the job's other nodes: %s", image_name(order->source),
                    error.text);
    if (r < 0 || order->nodes <= 1)
        load_here(order, node, &patience, answer);
    answer->everywhere |= order->nodes <= 1;
}

int main(int argc, char **argv)
{
    struct image_order order = {.nodes = 1};
    struct image_answer answer = {0};

    if (argc != 2 || image_decode(image_order_fields, argv[1], &order) < 0 || !order.source[0]) {
        fputs("prebench-image is started by the plugin, and is not for direct use\n", stderr);
        return 2;
    }
    serve(&order, &answer);
    AUTO_FREE char *line = image_encode(image_answer_fields, &answer);

    return line && puts(line) >= 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
