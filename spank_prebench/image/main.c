/* prebench-image REQUEST: makes a job's image ready, and prints the answer. It runs with the job's uid and
 * gid, folder and environment. A refusal is an answer too, so the exit status is 0. */
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/base/text.h"
#include "common/linux/prefix.h"
#include "common/slurm/client.h"
#include "spank_prebench/image/storage.h"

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

static int run_step(const struct image_request *request, struct deadline *deadline, char **output,
                    struct error *error)
{
    struct image_request each = *request;
    char program[PATH_MAX];

    each.nodes = 1;
    AUTO_FREE char *json = image_encode(image_request_fields, &each);

    if (!json || prefix_path(IMAGE_PROGRAM, program, sizeof(program)) < 0)
        return fail_memory(error);
    return slurm_run_on_each_node(request->job_id, request->nodes, program, json, deadline, output, error);
}

static void merge(const struct image_answer *one, struct image_answer *all)
{
    for (size_t i = 0; i < one->notices.count; i++) {
        const struct notice *notice = &one->notices.item[i];

        if (!notices_have(&all->notices, notice->kind))
            notices_add(&all->notices, notice->kind, notice->advice, "%s", notice->reason);
    }
    TEXT_SET(all->id, one->id);
    all->bytes = one->bytes;
    all->load_s = fmax(all->load_s, one->load_s);
    all->loaded |= one->loaded;
}

/* By a step of the job, since a script may reach the nodes by ssh, past every hook. Fails if the step did not
 * answer from every node. A node's refusal is an answer, and no failure. */
static int load_on_all_nodes(const struct image_request *request, struct deadline *deadline,
                             struct image_answer *answer, struct error *error)
{
    AUTO_FREE char *output = NULL;
    struct image_answer all = {.everywhere = true};
    int64_t heard = 0;
    bool differ = false;
    int r = run_step(request, deadline, &output, error);

    for (char *rest = output, *line = NULL; (line = strsep(&rest, "\n"));) {
        struct image_answer one = {0};

        if (image_decode(image_answer_fields, line, &one) < 0)
            continue;
        if (!one.id[0]) {
            *answer = one;
            /* Only what the script's own node lacks can move the job. */
            answer->missing[0] = '\0';
            return 0;
        }
        differ |= heard++ && !text_equal(all.id, one.id);
        merge(&one, &all);
    }
    if (heard != request->nodes)
        return r < 0 ? r : fail(error, -EBADMSG, "only %lld of them answered", (long long)heard);
    *answer = all;
    if (differ) {
        answer->id[0] = '\0';
        notices_add(&answer->notices, "bad_image",
                    image_is_archive(request->source) ? "" : "Name it by its digest: NAME@sha256:DIGEST",
                    "%s is not the same image on all of the job's nodes", request->source);
    }
    return 0;
}

static void serve(const struct image_request *request, struct image_answer *answer)
{
    struct deadline deadline = deadline_of(request->limit_s);
    struct error error;
    char node[65];
    int r = request->nodes > 1 ? load_on_all_nodes(request, &deadline, answer, &error) : 0;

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
