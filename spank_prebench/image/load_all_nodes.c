#include "spank_prebench/image/load_all_nodes.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/linux/prefix.h"
#include "common/slurm/client.h"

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

int image_load_all_nodes(const struct image_request *request, struct deadline *deadline,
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
