#include "watchdogd/progress/app_rule_set.h"

#include "common/base/file.h"
#include "common/base/text.h"

/* Visits the profiles' files, the user's first. */
static void each_file(void (*visit)(void *context, const char *path), void *context)
{
    char folders[PROFILE_FOLDERS_MOST][PATH_MAX];
    char path[PATH_MAX];

    for (size_t i = profile_folders(folders); i-- > 0;) {
        AUTO_NAMES struct names names = {0};

        folder_list(AT_FDCWD, folders[i], &names);
        for (int at = 0; at < names.count; at++)
            if (text_ends_with(names.entry[at]->d_name, PROFILE_SUFFIX) &&
                TEXT_FORMAT(path, "%s/%s", folders[i], names.entry[at]->d_name))
                visit(context, path);
    }
}

static void application_free(struct application *application)
{
    for (size_t i = 0; i < application->signature_count; i++)
        pattern_free(application->signatures[i]);
    profile_free(&application->profile);
    free(application->rules);
    free(application->path);
    free(application);
}

struct opening {
    struct library *library;
    const char *only;
};

static bool is_wanted(const struct opening *opening, const char *path)
{
    char name[PROFILE_NAME_SIZE];

    text_set_bytes(name, sizeof(name), basename(path), strcspn(basename(path), "."));
    for (size_t i = 0; i < opening->library->count; i++)
        if (text_equal(opening->library->applications[i]->profile.name, name))
            return false;
    return text_equal(opening->only, "auto") || text_equal(opening->only, name);
}

static void add_application(void *context, const char *path)
{
    const struct opening *opening = context;
    struct library *library = opening->library;
    struct application *application = is_wanted(opening, path) ? calloc(1, sizeof(*application)) : NULL;

    if (!application)
        return;
    struct profile *profile = &application->profile;
    int r = profile_load(profile, path, true, NULL, &library->problem);
    struct signatures *signatures = profile->weak ? &library->weak : &library->strong;

    if (r == 0 && (signatures->sieve.count + profile->signature_count > SIEVE_PATTERNS ||
                   library->count == SIEVE_PATTERNS))
        r = fail(&library->problem, -ENOSPC, "%s: all profiles together have at most %d signatures", path,
                 SIEVE_PATTERNS);
    if (r < 0 || !(application->path = strdup(path))) {
        application_free(application);
        return;
    }
    /* The sieve keeps these when the profile is loaded again in full. */
    for (size_t i = 0; i < profile->signature_count; i++) {
        signatures->owner[signatures->sieve.count] = application;
        signatures->sieve.patterns[signatures->sieve.count++] = application->signatures[i] =
            profile->signatures[i];
    }
    application->signature_count = profile->signature_count;
    profile->signature_count = 0;
    library->applications[library->count++] = application;
}

void library_open(struct library *library, const char *only)
{
    each_file(add_application, &(struct opening){library, only});
    if (!library->count && !library->problem.text[0] && !text_equal(only, "generic"))
        error_write(&library->problem, 0, "found no profile for --prebench-app=%s; see `prebench check`",
                    only);
}

void library_free(struct library *library)
{
    while (library->count)
        application_free(library->applications[--library->count]);
}

bool library_load(struct library *library, struct application *application)
{
    struct profile *profile = &application->profile;

    if (application->state != SIGNATURES_ONLY)
        return application->state == LOADED;
    application->state = BROKEN;
    application->rules = calloc(1, sizeof(*application->rules));
    if (!application->rules || profile_load(profile, application->path, false, NULL, &library->problem) < 0)
        return false;
    for (size_t i = 0; i < profile->rule_count; i++)
        application->rules->patterns[application->rules->count++] = profile->rules[i].pattern;
    application->state = LOADED;
    return true;
}

struct application *library_search(struct library *library, struct signatures *signatures,
                                   uint64_t candidates, const char *line, size_t length)
{
    for (; candidates; candidates &= candidates - 1) {
        int i = __builtin_ctzll(candidates);

        if (pattern_match(signatures->sieve.patterns[i], line, length, NULL) == 1 &&
            library_load(library, signatures->owner[i]))
            return signatures->owner[i];
    }
    return NULL;
}

struct checking {
    void (*fault)(const char *message);
    size_t good;
};

static void check_one(void *context, const char *path)
{
    struct checking *checking = context;
    CLEANUP(profile_free) struct profile profile;
    struct error error;
    int r = profile_load(&profile, path, false, checking->fault, &error);

    checking->good += r == 0;
    /* Its lines' faults have been told. */
    if (r < 0 && r != -EINVAL)
        checking->fault(error.text);
}

size_t library_check(void (*fault)(const char *message))
{
    struct checking checking = {fault, 0};

    each_file(check_one, &checking);
    return checking.good;
}
