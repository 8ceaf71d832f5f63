/* What the plugin asks of prebench-image, and the answer. Both travel as one line of JSON. */
#pragma once

#include <limits.h>

#include "common/config/settings.h"
#include "common/model/notice.h"

enum { IMAGE_ID_SIZE = 65 };

#define IMAGE_PROGRAM "libexec/prebench/prebench-image"
/* Carries the job's LD_LIBRARY_PATH through prebench-image, which must not load its own libraries by it. */
#define JOB_LIBRARIES_VARIABLE "PREBENCH_LIBRARY_PATH"

struct image_request {
    char source[IMAGE_SIZE]; /* a reference, or an archive's absolute path */
    int64_t job_id;
    int64_t nodes; /* with more than one, it is loaded on each */
    int64_t cache_bytes;
    double limit_s;
    bool rerun; /* of a requeued job, whose script has not begun yet */
};
extern const struct field image_request_fields[];

struct image_answer {
    char id[IMAGE_ID_SIZE]; /* empty if the job cannot run; the last notice then says why */
    int64_t bytes;
    double load_s;   /* loading it, or waiting for another job to; zero if it was there */
    bool loaded;     /* by this job */
    bool everywhere; /* it is on all of the job's nodes */
    char missing[ISA_LIST_SIZE];
    struct notices notices;
};
extern const struct field image_answer_fields[];

/* From what the user wrote, in the job's folder. */
int image_resolve_source(const char *given, char source[IMAGE_SIZE], struct error *error);
bool image_is_archive(const char *source);
/* The reference, or the archive's base name. */
const char *image_name(const char *source);

/* The caller frees the line; NULL without memory. */
char *image_encode(const struct field *table, const void *from);
int image_decode(const struct field *table, const char *line, void *to);

/* Makes the answer a refusal. -ETIMEDOUT is of the kind `startup`, and all else `bad_image`. */
void image_refuse(struct image_answer *answer, const struct image_request *request, const char *node,
                  int code, const struct error *cause);
