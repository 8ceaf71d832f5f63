/* The site's policy file, and the settings that follow from it for one job. */
#pragma once

#include <sys/types.h>

#include "common/settings.h"

enum { POLICY_VALUE_SIZE = 256, SUBJECT_NAME_SIZE = 65 };

/* In order of precedence: a later kind of section overrides an earlier one. */
enum scope {
    SCOPE_DEFAULTS,
    SCOPE_PARTITION,
    SCOPE_QOS,
    SCOPE_ACCOUNT,
    SCOPE_GROUP,
    SCOPE_USER,
    SCOPE_COUNT
};

struct section {
    enum scope scope;
    char name[SUBJECT_NAME_SIZE];
    struct options options;
    bool locked[SETTING_COUNT];
};

struct policy {
    char store[POLICY_VALUE_SIZE];
    char runtime_dir[POLICY_VALUE_SIZE];
    char state_dir[POLICY_VALUE_SIZE];
    char service_user[POLICY_VALUE_SIZE];
    char alert_command[POLICY_VALUE_SIZE];
    int64_t node_requeues_per_hour;
    struct section *sections;
    size_t section_count;
};

/* Whose job it is and where it runs. */
struct subject {
    char user[SUBJECT_NAME_SIZE];
    char groups[2048]; /* each name between colons, which no group's name holds */
    char partition[SUBJECT_NAME_SIZE];
    char qos[SUBJECT_NAME_SIZE];
    char account[SUBJECT_NAME_SIZE];
};

/* The site's file for the program or library that holds this code, or NULL if there is none. */
const char *policy_site_path(void);

/* Fills `policy` from the built-in values and every good line of the file (none if `path` is NULL), so it is
 * usable, and must be freed, after a failure too. `fault`, if given, hears of each bad line. */
int policy_load(struct policy *policy, const char *path, void (*fault)(const char *message),
                struct error *error);
void policy_free(struct policy *policy);

/* Names the user, and those of their groups that have a section. It asks the name service, so it can block.
 */
void policy_identify(const struct policy *policy, uid_t uid, const gid_t *groups, size_t count,
                     struct subject *subject);

void policy_resolve(const struct policy *policy, const struct subject *subject, const struct options *user,
                    struct settings *settings);

/* Whether the job could be turned on in some partition, QOS or account. On the node only the job's own
 * environment names those, so the daemon has the last word. */
bool policy_may_enable(const struct policy *policy, const struct subject *subject);
/* Whether some partition, QOS or account has its own value for the setting. */
bool policy_varies_by_placement(const struct policy *policy, enum setting setting);
bool policy_locks(const struct policy *policy, enum setting setting);

/* Replaces %n in one of the policy's folders with the node's name. */
int policy_expand(const char *pattern, const char *node, char *path, size_t size, struct error *error);
