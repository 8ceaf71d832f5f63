/* prebench calibrate */

#include "cli/cli.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/html/table.h"
#include "common/ipc/calibration_call.h"
#include "common/linux/node.h"

enum { MEMORY_MB_MAX = 1 << 20 };

void cli_node_name(const struct invocation *invocation, char *name, size_t size)
{
    const char *given =
        cli_flag(invocation, "node") ? cli_flag(invocation, "node") : getenv("SLURMD_NODENAME");

    text_set(name, size, given);
    if (!name[0])
        node_host_name(name, size);
}

static int read_request(const struct invocation *invocation, struct calibration_request *request)
{
    *request = (struct calibration_request){.gentle = cli_flag(invocation, "gentle"),
                                            .spare_jobs = cli_flag(invocation, "check")};
    TEXT_FORMAT(request->store, "%s", invocation->store);
    TEXT_SET(request->service_user, invocation->policy.service_user);
    TEXT_SET(request->isa, cli_flag(invocation, "isa"));
    cli_node_name(invocation, request->node, sizeof(request->node));
    return cli_count_flag(invocation, "memory", MEMORY_MB_MAX, &request->memory_mb);
}

/* Only root and the service account can vouch for a measurement; without a policy, the store is the caller's
 * own. */
static void record(const struct invocation *invocation, const struct calibration_request *request,
                   const struct calibration *calibration)
{
    CLEANUP(identity_free) struct identity service = {0};
    bool has_account = invocation->config && identity_of_account(&service, request->service_user, NULL) == 0;
    AUTO_JSON json_t *reply = NULL;
    struct error error;

    if (invocation->config && geteuid() != 0 && (!has_account || geteuid() != service.uid))
        return;
    if (!invocation->config)
        dir_make(invocation->store, 0700, NULL);
    json_t *message = fields_encode(calibration_request_fields, request);

    json_object_set_new(message, "calibration", fields_encode(calibration_fields, calibration));
    if (calibration_call("record", message, has_account ? &service : NULL, PROBE_DEADLINE_S, &reply, &error) <
        0)
        cli_warn("the node's record was not updated: %s", error.text);
}

static json_t *probe_folder(const char *path)
{
    AUTO_JSON json_t *reply = NULL;
    struct error error;

    if (!path)
        return json_array();
    if (calibration_call("folders", json_pack("{s:[o]}", "folders", json_from_bytes(path)), NULL,
                         PROBE_DEADLINE_S, &reply, &error) < 0)
        return json_pack("[{s:o, s:o}]", "path", json_from_text(path), "note", json_from_text(error.text));
    return json_incref(json_object_get(reply, "folders"));
}

static int print_json(const char *name, const struct measurement *measurement, json_t *folders)
{
    AUTO_JSON json_t *details = fields_encode(measurement_fields, measurement);
    json_t *result = json_incref(json_object_get(details, "summary"));
    struct node_description node;

    node_describe("", &node);
    AUTO_JSON json_t *description = fields_encode(node_description_fields, &node);

    json_object_del(details, "summary");
    json_object_update(result, details);
    json_object_set_new(result, "node", json_from_text(name));
    json_object_set_new(result, "class", json_from_text(node.class_name));
    json_object_set(result, "links", json_object_get(description, "links"));
    json_object_set(result, "folders", folders);
    return cli_print_json(result);
}

static void print_text(const char *name, const struct measurement *measurement, const json_t *folders,
                       bool brief)
{
    CLEANUP(table_free) struct table cores = {.unknown = "-"};
    char line[512];

    calibration_describe(&measurement->summary, name, line, sizeof(line));
    printf("%s%s%s\n", line, measurement->note[0] ? "; " : "", measurement->note);
    for (size_t i = 0; !brief && i < measurement->core_count; i++) {
        table_add_number(&cores, ">CPU", "%.0f", (double)measurement->per_core[i].cpu);
        table_add_number(&cores, ">GFLOP/s", "%.1f", measurement->per_core[i].gflops);
        table_add_number(&cores, ">GB/s", "%.1f", measurement->per_core[i].memory_gbs);
        table_add_number(&cores, ">Free%", "%.0f", 100 * measurement->per_core[i].share);
    }
    table_print(stdout, &cores);
    for (size_t i = 0; i < json_array_size(folders); i++) {
        const json_t *folder = json_array_get(folders, i);

        if (json_object_get(folder, "note"))
            puts(json_text_at(folder, "note"));
        else if (!json_is_number(json_object_get(folder, "fsync_ms")))
            printf("%s is not yours to write in\n", json_text_at(folder, "path"));
        else
            printf("%s: metadata %.1f ms, write %.1f ms, fsync %.1f ms\n", json_text_at(folder, "path"),
                   json_number_value(json_object_get(folder, "metadata_ms")),
                   json_number_value(json_object_get(folder, "write_ms")),
                   json_number_value(json_object_get(folder, "fsync_ms")));
    }
}

static int calibrate(struct invocation *invocation)
{
    static struct measurement measurement;
    struct calibration_request request;
    bool check = cli_flag(invocation, "check");
    struct error error;
    int status = read_request(invocation, &request);

    if (status != EXIT_SUCCESS)
        return status;
    /* As a failed check, a slip in the site's policy would drain every node at once. */
    if (invocation->policy_fault.text[0])
        cli_warn("%s", invocation->policy_fault.text);
    if (invocation->policy_fault.text[0] && !check)
        return EXIT_USAGE;
    if (cli_flag(invocation, "network"))
        return check ? cli_fail(EXIT_USAGE, "--check and --network exclude each other")
                     : cli_calibrate_network(invocation);
    if (cli_flag(invocation, "meet"))
        return cli_fail(EXIT_USAGE, "--meet needs --network");
    int r = calibration_measure(&request, &measurement, &error);

    if (r == -EINVAL && request.isa[0])
        return cli_fail(EXIT_USAGE, "--isa: %s", error.text);
    if (r < 0 && !check)
        return cli_fail(EXIT_FAILURE, "cannot calibrate: %s", error.text);
    /* A failed check drains the node, so only evidence of a fault that no user can cause fails it. */
    if (r < 0)
        TEXT_SET(measurement.summary.reason, error.text);
    if (check && r == 0)
        record(invocation, &request, &measurement.summary);
    AUTO_JSON json_t *folders = probe_folder(cli_flag(invocation, "folder"));

    if (invocation->json)
        status = print_json(request.node, &measurement, folders);
    else
        print_text(request.node, &measurement, folders, check);
    return check && measurement.summary.condition == CONDITION_SLOW ? EXIT_FAILURE : status;
}

const struct subcommand calibrate_command = {
    .name = "calibrate",
    .summary = "Measure the speed of this node's cores and memory",
    .details = "It uses the CPUs that it may run on, and compares them with the node's class and its past.\n",
    .lenient = true,
    .flags = {{"check", NULL, "as a health check: one line, and exit with 1 if the hardware is slow"},
              {"node", "NAME", "the node's name in Slurm"},
              {"gentle", NULL, "spare the memory bandwidth of other jobs on the node"},
              {"memory", "MB", "use at most this much memory for the arrays"},
              {"isa", "NAME", "avx512, avx2, sse2, neon or plain (default: the fastest)"},
              {"folder", "DIR", "also time a write to this folder"},
              {"network", NULL, "under `srun -N2` or more: measure between the nodes instead"},
              {"meet", "DIR", "for --network, a folder that the nodes share (default: .)"}},
    .run = calibrate,
};
