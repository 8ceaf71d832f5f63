/* prebench calibrate --network */
#include <string.h>

#include "cli/cli.h"
#include "common/base/text.h"
#include "spank_prebench/calibration/rendezvous.h"

static const double deadline_s = 30;

static int64_t slurm_number(const char *variable)
{
    const char *text = getenv(variable);
    int64_t number = 0;

    return text && text_to_int(text, 0, UINT32_MAX, &number) == 0 ? number : -1;
}

static int answer(struct rendezvous *rendezvous)
{
    struct error error;
    AUTO_CLOSE int connection = rendezvous_join(rendezvous, &error);
    int r = connection < 0 ? connection : network_answer(connection);

    if (connection < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    return r < 0 ? cli_fail(EXIT_FAILURE, "node %s lost the first node: %s", rendezvous->node, strerror(-r))
                 : EXIT_SUCCESS;
}

static int measure_next(struct rendezvous *rendezvous, json_t *peers, struct error *error)
{
    char node[HOST_SIZE];
    struct link_speed speed;
    AUTO_CLOSE int connection = rendezvous_admit(rendezvous, node, error);

    if (connection < 0)
        return connection;
    int r = network_measure(connection, &speed);

    if (r < 0)
        return fail(error, r, "the connection to node %s failed: %s", node, strerror(-r));
    if (peers)
        json_array_append_new(peers, json_pack("{s:s, s:o, s:o}", "node", node, "latency_us",
                                               json_from_real(speed.latency_us), "gbits",
                                               json_from_real(speed.gbits)));
    else
        printf("%s to %s over %s (TCP): latency %.1f us, bandwidth %.2f Gbit/s\n", rendezvous->node, node,
               rendezvous->interface, speed.latency_us, speed.gbits);
    return 0;
}

static int lead(const struct invocation *invocation, struct rendezvous *rendezvous, int64_t nodes)
{
    AUTO_JSON json_t *peers = invocation->json ? json_array() : NULL;
    struct error error;
    struct links links;
    struct link used;
    char warning[400] = "";
    int r = rendezvous_open(rendezvous, &error);

    /* One pair at a time, so that they do not share the first node's link. */
    for (int64_t i = 1; r == 0 && i < nodes; i++)
        r = measure_next(rendezvous, peers, &error);
    rendezvous_close(rendezvous);
    if (r < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    links_read(SYSFS, &links);
    if (link_read_ethernet(SYSFS, rendezvous->interface, &used))
        route_warn(rendezvous->node, &used, &links, warning, sizeof(warning));
    if (invocation->json)
        return cli_print_json(json_pack("{s:s, s:s, s:O, s:o}", "node", rendezvous->node, "interface",
                                        rendezvous->interface, "peers", peers, "warning",
                                        json_from_text(warning)));
    if (warning[0])
        cli_warn("%s", warning);
    return EXIT_SUCCESS;
}

int cli_calibrate_network(const struct invocation *invocation)
{
    const char *folder = cli_flag(invocation, "meet");
    int64_t nodes = slurm_number("SLURM_STEP_NUM_NODES");
    int64_t rank = slurm_number("SLURM_NODEID");
    char node[SUBJECT_NAME_SIZE];
    char step[64];
    struct rendezvous rendezvous = {.dir = folder ? folder : ".",
                                    .step = step,
                                    .node = node,
                                    .launch_host = getenv("SLURM_LAUNCH_NODE_IPADDR"),
                                    .deadline_s = deadline_s};

    if (nodes < 2 || rank < 0 || !rendezvous.launch_host)
        return cli_fail(EXIT_USAGE,
                        "--network needs a step on two or more nodes: srun -N2 prebench calibrate --network");
    if (access(rendezvous.dir, W_OK | X_OK) < 0)
        return cli_fail(EXIT_USAGE, "the nodes cannot meet in %s: %s; name another folder with --meet",
                        rendezvous.dir, strerror(errno));
    if (slurm_number("SLURM_LOCALID") > 0)
        return EXIT_SUCCESS;
    cli_node_name(invocation, node, sizeof(node));
    TEXT_FORMAT(step, "%lld.%lld.%lld", (long long)slurm_number("SLURM_JOB_ID"),
                (long long)slurm_number("SLURM_STEP_ID"), (long long)slurm_number("SLURM_SRUN_COMM_PORT"));
    if (rank == 0)
        return lead(invocation, &rendezvous, nodes);
    /* Each waits for the turns of those before it. */
    rendezvous.deadline_s += (double)nodes;
    return answer(&rendezvous);
}
