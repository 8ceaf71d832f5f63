/* prebench check: Slurm's settings, and the plugin that Slurm loads. */
#include <string.h>

#include "cli/check/check.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/mounts.h"
#include "common/slurm/site_config.h"
#include "common/slurm/submitted_jobs.h"

static void check_release(const char *path, const struct slurm_release *installed)
{
    struct slurm_release built;
    struct error error;

    if (slurm_release_of_plugin(path, &built, &error) < 0)
        check_add("plugin", RESULT_ERROR, "%s; correct its line in plugstack.conf", error.text);
    else if (!text_equal(built.text, installed->text))
        check_add(
            "plugin", RESULT_ERROR,
            "%s was built for Slurm %s, and this is Slurm %s; build prebench again against this release",
            path, built.text, installed->text);
    else
        check_add("slurm", RESULT_OK, "it loads %s, which was built for its release, %s", path, built.text);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;

    return stat(a, &first) == 0 && path_leads_to(b, &first);
}

static void check_plugstack(const struct invocation *invocation, const struct slurm_config *config,
                            const struct slurm_release *installed)
{
    struct plugstack_entry entry;
    struct error error;

    if (slurm_plugstack_find(config, &entry, &error) < 0) {
        check_add("plugin", RESULT_ERROR, "%s", error.text);
        return;
    }
    if (!entry.path[0]) {
        check_add(
            "plugin", RESULT_NOTE,
            "%s does not name the plugin, so no job is watched; include prebench's own plugstack.conf there",
            config->plugstack);
        return;
    }
    check_release(entry.path, installed);
    if (entry.required)
        check_add(
            "plugin", RESULT_NOTE,
            "it is `required`, so it would stop the cluster after an upgrade of Slurm; make it `optional`");
    if (entry.after_pyxis)
        check_add("plugin", RESULT_NOTE,
                  "it comes after Pyxis, so in a container it finds neither its programs nor the daemon; put "
                  "it before Pyxis in %s",
                  config->plugstack);
    if (entry.config[0] && !(invocation->config && is_same_file(entry.config, invocation->config)))
        check_add("plugin", RESULT_NOTE,
                  "its policy is %s, which was not checked; give that file with --config", entry.config);
}

static void check_private_tmp(const struct policy *policy)
{
    const char *const folders[][2] = {{"store", policy->store}, {"runtime_dir", policy->runtime_dir}};

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (path_is_within(folders[i][1], "/tmp") || path_is_within(folders[i][1], "/dev/shm"))
            check_add("slurm", RESULT_NOTE,
                      "its namespace plugin gives each job its own /tmp and /dev/shm by default, and a job "
                      "then cannot see %s; move the policy's %s out of those folders",
                      folders[i][1], folders[i][0]);
}

static void check_named_sections(const struct policy *policy)
{
    int64_t id = 0;

    for (const struct section *at = policy->sections; at < policy->sections + policy->section_count; at++) {
        const char *scope = at->scope == SCOPE_USER ? "user" : "group";

        if ((at->scope == SCOPE_USER || at->scope == SCOPE_GROUP) &&
            text_to_int(at->name, 0, UINT32_MAX, &id) < 0)
            check_add("slurm", RESULT_NOTE,
                      "it has use_client_ids, and [%s %s] does not apply on a node that does not know that "
                      "name; write the %s in place of the name",
                      scope, at->name, at->scope == SCOPE_USER ? "uid" : "gid");
    }
}

static bool asks_for_requeues(const struct policy *policy)
{
    static const struct settings requeue = {.response.action = ACTION_REQUEUE};

    for (size_t i = 0; i < policy->section_count; i++) {
        const char *action = options_value(&policy->sections[i].options, SETTING_ACTION);

        if (action && settings_agree(&requeue, SETTING_ACTION, action))
            return true;
    }
    return false;
}

void check_slurm(const struct invocation *invocation)
{
    struct slurm_release installed;
    struct slurm_config config;
    struct error error;

    if (!slurm_is_configured())
        return;
    if (slurm_release_installed(&installed, &error) < 0 || slurm_config_read(&config, &error) < 0) {
        check_add("slurm", RESULT_NOTE, "its settings were not checked: %s", error.text);
        return;
    }
    check_plugstack(invocation, &config, &installed);
    if (config.private_tmp)
        check_private_tmp(&invocation->policy);
    if (config.user_namespaces)
        check_add("slurm", RESULT_NOTE,
                  "%s/namespace.yaml has CLONE_NEWUSER, so the kernel hides jobs' files and connections. "
                  "Logs are not found without --prebench-watch, and no job is known to be idle; take that "
                  "flag out of clone_ns_flags",
                  config.folder);
    if (config.uses_client_ids)
        check_named_sections(&invocation->policy);
    if (!config.requeues && asks_for_requeues(&invocation->policy))
        check_add("slurm", RESULT_NOTE,
                  "it has JobRequeue=0, so the policy's `action = requeue` only flags jobs that lack "
                  "--requeue; set JobRequeue=1, or use `action = cancel`");
}
