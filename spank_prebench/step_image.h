/* A job's image as the plugin sees it. The functions are in the order of their hooks, and do nothing for a
 * step without an image. */
#pragma once

#include "spank_prebench/image/image_request.h"
#include "spank_prebench/launch.h"

/* Start from zeros. */
struct image_launch {
    struct image_board *board; /* NULL without an image */
    struct image_request request;
    char id[IMAGE_ID_SIZE]; /* if the job's script has loaded it on this node already */
    char step[40];          /* the value of STEP_LABEL */
    const char *node;
    bool passes_on; /* prebench is off, and the job only gets its image's name */
    bool batch;
    bool under_batch;
};

/* As root, before any task. */
void image_prepare(spank_t spank, struct image_launch *launch, const struct launch_context *context);
/* In place of image_prepare, if an admin has switched prebench off. */
void image_pass_on(struct image_launch *launch, const struct settings *settings);
/* As the user, in each task. The node's first one loads the image, and the others wait for it. Every task
 * gets claim->refused, and the first also the findings and the times. */
void image_enter(spank_t spank, const struct image_launch *launch, struct claim *claim);
/* As root, when the tasks have gone. Returns the "containers" message without its identity, or NULL. */
json_t *image_finish(spank_t spank, struct image_launch *launch);
