/* The profiles that a user can use. Only their signatures are compiled until one of them is needed. */
#pragma once

#include "common/config/app_profile.h"
#include "watchdogd/progress/prefix_filter.h"

struct application {
    char *path;
    struct profile profile;
    struct pattern *signatures[SIGNATURES_MOST];
    size_t signature_count;
    enum { SIGNATURES_ONLY, LOADED, BROKEN } state;
    struct sieve *rules;
};

struct signatures {
    struct sieve sieve;
    struct application *owner[SIEVE_PATTERNS];
};

/* Start from zeros. */
struct library {
    size_t count;
    struct application *applications[SIEVE_PATTERNS];
    struct signatures strong, weak;
    struct error problem; /* why a profile cannot be used; the others still can */
};

/* Reads the profiles, or only the one of that name, or none for "generic". `only` may be "auto". */
void library_open(struct library *library, const char *only);
void library_free(struct library *library);

/* Compiles an application's rules. Returns false, and sets the library's problem, if they are faulty. */
bool library_load(struct library *library, struct application *application);

struct application *library_search(struct library *library, struct signatures *signatures,
                                   uint64_t candidates, const char *line, size_t length);

/* The application, loaded, that this line is one of these signatures of, or NULL. It runs for every line. */
static inline struct application *library_recognise(struct library *library, struct signatures *signatures,
                                                    const char *line, size_t length)
{
    uint64_t candidates = sieve_candidates(&signatures->sieve, line, length);

    return candidates ? library_search(library, signatures, candidates, line, length) : NULL;
}

/* Loads every profile in full, also those that another replaces. Returns how many are good. */
size_t library_check(void (*fault)(const char *message));
