/* prebench-image REQUEST: makes a job's image ready, and prints the answer. It runs with the job's uid and
 * gid, folder and environment. A refusal is an answer too, so the exit status is 0. */
#include <sys/utsname.h>

#include "common/base/text.h"
#include "spank_prebench/image/load.h"
#include "spank_prebench/image/load_all_nodes.h"

static void load_here(const struct image_request *request, const char *node, struct deadline *deadline,
                      struct image_answer *answer)
{
    const char *libraries = getenv(JOB_LIBRARIES_VARIABLE);
    char features[ISA_LIST_SIZE];
    struct utsname system;

    if (libraries)
        setenv("LD_LIBRARY_PATH", libraries, 1);
    uname(&system);
    isa_of_node(features);
    image_load(request, &(struct host){node, system.machine, features}, deadline, answer);
}

static void serve(const struct image_request *request, struct image_answer *answer)
{
    struct deadline deadline = deadline_of(request->limit_s);
    struct error error;
    char node[65];
    int r = request->nodes > 1 ? image_load_all_nodes(request, &deadline, answer, &error) : 0;

    TEXT_SET(node, getenv("SLURMD_NODENAME") ? getenv("SLURMD_NODENAME") : "this node");
    if (r == -ETIMEDOUT) {
        image_refuse(answer, request, "all of the job's nodes", r, &error);
        return;
    }
    if (r < 0)
        notices_add(&answer->notices, "image_nodes", "Each will load it when srun first starts a task there",
                    "%s could not be loaded ahead on the job's other nodes: %s", image_name(request->source),
                    error.text);
    if (r < 0 || request->nodes <= 1)
        load_here(request, node, &deadline, answer);
    answer->everywhere |= request->nodes <= 1;
}

int main(int argc, char **argv)
{
    struct image_request request = {.nodes = 1};
    struct image_answer answer = {0};

    if (argc != 2 || image_decode(image_request_fields, argv[1], &request) < 0 || !request.source[0]) {
        fputs("prebench-image is started by the plugin, and is not for direct use\n", stderr);
        return 2;
    }
    serve(&request, &answer);
    AUTO_FREE char *line = image_encode(image_answer_fields, &answer);

    return line && puts(line) >= 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
