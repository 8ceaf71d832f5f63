/* prebench check */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/test_alert.h"
#include "common/base/text.h"
#include "common/ipc/calibration_call.h"
#include "common/ipc/message.h"
#include "common/linux/podman.h"
#include "common/linux/prefix.h"
#include "common/store/off_switch.h"
#include "spank_prebench/image/image_request.h"
#include "watchdogd/notify/transport_config.h"
#include "watchdogd/progress/app_rule_set.h"

enum result { RESULT_OK, RESULT_NOTE, RESULT_ERROR };
static const char *const result_names[] = {"ok", "note", "error"};

/* policy_load's callback has no context. */
static json_t *checks;

static void add(const char *subject, enum result result, const char *message)
{
    json_array_append_new(checks, json_pack("{s:s, s:s, s:o}", "check", subject, "result",
                                            result_names[result], "message", json_from_text(message)));
}

static void on_policy_fault(const char *message)
{
    add("policy", RESULT_ERROR, message);
}

static bool check_policy(const char *path)
{
    CLEANUP(policy_free) struct policy policy;
    struct error error;
    int r = policy_load(&policy, path, on_policy_fault, &error);

    if (r < 0 && !json_array_size(checks))
        on_policy_fault(error.text);
    if (r == 0)
        add("policy", RESULT_OK, path ? path : "none; the built-in defaults apply");
    return r == 0;
}

static void on_profile_fault(const char *message)
{
    add("profiles", RESULT_ERROR, message);
}

static bool check_profiles(void)
{
    size_t before = json_array_size(checks);
    size_t count = app_rule_set_check(on_profile_fault);
    char text[80];

    if (json_array_size(checks) > before)
        return false;
    TEXT_FORMAT(text, "%zu found", count);
    add("profiles", count ? RESULT_OK : RESULT_ERROR, text);
    return count > 0;
}

static bool check_store(const struct invocation *invocation)
{
    const char *store = invocation->store;
    enum result result = RESULT_NOTE;
    struct stat status;
    struct error text;

    if (stat(store, &status) < 0) {
        result = errno == ENOENT ? RESULT_NOTE : RESULT_ERROR;
        error_write(&text, errno == ENOENT ? 0 : errno,
                    errno == ENOENT ? "%s will be made on first use" : "%s", store);
    } else if (!S_ISDIR(status.st_mode) || access(store, W_OK | X_OK) < 0) {
        result = RESULT_ERROR;
        error_write(&text, 0, "%s is not a folder that you can write to", store);
    } else if ((status.st_mode & S_IWOTH) && !(status.st_mode & S_ISVTX)) {
        result = RESULT_ERROR;
        error_write(&text, 0, "users can rename each other's folders in %s; give it mode 1777", store);
    } else if (invocation->config && (status.st_mode & 01777) != 01777) {
        error_write(&text, 0, "%s needs mode 1777 before all users can use it", store);
    } else {
        result = RESULT_OK;
        error_write(&text, 0, "%s", store);
    }
    add("store", result, text.text);
    return result != RESULT_ERROR;
}

static bool check_file(const char *subject, const char *relative, enum result if_missing, const char *hint)
{
    char path[PATH_MAX];
    struct error text;

    TEXT_SET(path, relative);
    if (prefix_path(relative, path, sizeof(path)) == 0 && access(path, R_OK) == 0) {
        add(subject, RESULT_OK, path);
        return true;
    }
    error_write(&text, 0, "%s is missing%s", path, hint);
    add(subject, if_missing, text.text);
    return if_missing != RESULT_ERROR;
}

static bool check_daemon(const struct invocation *invocation)
{
    const char *node = cli_flag(invocation, "node");
    char host[256] = "";
    struct error error;

    cli_node_name(invocation, host, sizeof(host));
    AUTO_CLOSE int daemon = message_connect(&invocation->policy, host, &error);

    if (daemon < 0 && !node)
        error_write(&error, 0, "%s; only compute nodes need one", error.text);
    add("daemon",
        daemon >= 0 ? RESULT_OK
        : node      ? RESULT_ERROR
                    : RESULT_NOTE,
        daemon >= 0 ? "it answers" : error.text);
    return daemon >= 0 || !node;
}

static void check_switch(const struct invocation *invocation)
{
    struct off_switch state = {0};
    struct error text;

    off_switch_read(invocation->store, invocation->policy.service_user, &state, NULL);
    error_write(&text, 0, "off for the whole cluster%s%s; `prebench on` undoes this",
                state.reason[0] ? ": " : "", state.reason);
    if (state.off)
        add("switch", RESULT_NOTE, text.text);
    if (invocation->policy.switched_off)
        add("switch", RESULT_NOTE, "off, by the policy's [site] switch");
}

/* Notes only: these are needed on compute nodes alone, and may be hidden from the caller. */
static void check_alerts(const struct invocation *invocation)
{
    const struct alert_policy *alerts = &invocation->policy.alerts;
    const struct {
        const char *path;
        bool secret;
    } files[] = {{alerts->mail, false},
                 {alerts->ca_file, false},
                 {alerts->webhook, true},
                 {alerts->slack, true},
                 {alerts->netrc, true}};
    struct stat status;
    struct error text;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i].path[0] != '/')
            continue;
        if (stat(files[i].path, &status) < 0)
            error_write(&text, errno, "compute nodes need %s", files[i].path);
        else if (files[i].secret && (status.st_mode & S_IROTH))
            error_write(&text, 0, "all users can read %s; only the service account needs to", files[i].path);
        else
            continue;
        add("alerts", RESULT_NOTE, text.text);
    }
    if (alerts->mail[0] && alerts->mail[0] != '/' && !alerts->mail_domain[0])
        add("alerts", RESULT_NOTE, "without mail_domain, the relay gets bare user names, which most refuse");
    if (strncasecmp(alerts->slack, "http", 4) == 0)
        add("alerts", RESULT_NOTE,
            "all users can read the Slack URL; put it in a file, and name that instead");
}

static bool check_sending(const struct invocation *invocation, const char *address)
{
    static const enum channel channels[] = {CHANNEL_MAIL, CHANNEL_WEBHOOK, CHANNEL_SLACK};
    bool good = true;
    bool any = false;

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct error error;
        int r = test_alert_send(invocation, channels[i], address, &error);

        if (r != 0)
            add(channel_names[channels[i]], r < 0 ? RESULT_ERROR : RESULT_OK,
                r < 0 ? error.text : "a test alert was accepted");
        good &= r >= 0;
        any |= r != 0;
    }
    if (!any)
        add("alerts", RESULT_ERROR, "the policy has no mail, webhook or slack to send a test alert by");
    return good && any;
}

static int check(struct invocation *invocation)
{
    static const char *const helpers[] = {HELPER_FILE,
                                          CALIBRATE_FILE,
                                          SENDER_FILE,
                                          "libexec/prebench/prebench-inspect",
                                          "libexec/prebench/prebench-topology",
                                          IMAGE_PROGRAM,
                                          (SHIM_FOLDER "/podman")};

    checks = json_array();
    bool input_good = check_policy(invocation->config);
    bool good = check_store(invocation);

    input_good &= check_profiles();
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        good &= check_file("helper", helpers[i], RESULT_ERROR, "");
    good &= check_file("plugin", "lib/slurm/spank_prebench.so", RESULT_NOTE,
                       ", unless SLURM_PLUGIN_DIR put it elsewhere");
    good &= check_daemon(invocation);
    check_switch(invocation);
    check_alerts(invocation);
    if (input_good && cli_flag(invocation, "send"))
        good &= check_sending(invocation, cli_flag(invocation, "send"));
    for (size_t i = 0; i < json_array_size(checks) && !invocation->json; i++) {
        const json_t *entry = json_array_get(checks, i);
        const char *result = json_text_at(entry, "result");

        fflush(stdout);
        fprintf(text_equal(result, "error") ? stderr : stdout, "%-5s  %-8s %s\n", result,
                json_text_at(entry, "check"), json_text_at(entry, "message"));
    }
    if (invocation->json)
        cli_print_json(json_pack("{s:b, s:O}", "ok", good && input_good, "checks", checks));
    json_decref(checks);
    return !input_good ? EXIT_USAGE : good ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand check_command = {
    .name = "check",
    .operands = "",
    .summary = "Check the policy, the application profiles and the installation",
    .details =
        "It exits with 2 for a fault in the policy or an application profile, and with 1 for any other.\n",
    .reports = true,
    .lenient = true,
    .flags = {{"node", "NAME", "also require the daemon of this node to answer"},
              {"send", "ADDRESS",
               "also send a test alert: by mail to there, and to the webhooks (for admins)"}},
    .run = check,
};
