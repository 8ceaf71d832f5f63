/* What an image says of itself, and whether a node can run it. */
#pragma once

#include "spank_prebench/image/image_request.h"

/* Features or a level, as --prebench-require takes them. */
#define REQUIRE_LABEL "prebench.require"

struct image_info {
    char id[IMAGE_ID_SIZE]; /* empty if it is not known before the load */
    int64_t bytes;
    bool oci; /* the layout of its archive */
    char architecture[32];
    char variant[32];
    char require[ISA_LIST_SIZE];
};
extern const struct field image_info_fields[];

/* Takes the id from a digest or from a file's name, if that holds one. */
void image_info_set_id(struct image_info *info, const char *text);

struct host {
    const char *name;
    const char *machine; /* as uname gives it */
    const char *features;
};

/* If the image cannot run there, makes the answer a refusal and returns false. */
bool image_info_fit(const struct image_info *info, const char *name, const struct host *host,
                    struct image_answer *answer);

/* Refuses an archive that is cut short, or does not hold exactly one image. The size is its members' sum. */
int archive_inspect(int fd, struct image_info *info, struct error *error);
