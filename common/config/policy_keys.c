#include "common/config/policy_keys.h"

#include <limits.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/mail_address.h"
#include "common/base/text.h"

/* A value that is too long is left as it was. */
static bool keep_within(const char *text, void *value, size_t size)
{
    return strlen(text) < size && text_format(value, size, "%s", text);
}

static const char *keep(const char *text, void *value)
{
    return keep_within(text, value, POLICY_VALUE_SIZE) ? NULL : "at most 255 bytes";
}

static const char *keep_long(const char *text, void *value)
{
    return keep_within(text, value, POLICY_LONG_SIZE) ? NULL : "at most 2047 bytes";
}

static bool is_off(const char *text)
{
    return !text[0] || text_index((const char *[]){"off", "no", "false", "none", NULL}, text) >= 0;
}

static const char *parse_path(const char *text, void *value)
{
    return text[0] == '/' ? keep(text, value) : "an absolute path";
}

static const char *parse_optional_path(const char *text, void *value)
{
    return is_off(text) ? keep("", value) : parse_path(text, value);
}

static const char *parse_shared_path(const char *text, void *value)
{
    return strstr(text, "%n") ? "a path without %n, since all nodes share it" : parse_path(text, value);
}

static const char *parse_node_path(const char *text, void *value)
{
    char path[PATH_MAX];

    if (policy_expand(text, "node", path, sizeof(path), NULL) < 0)
        return "a path with no % but in %n, the node's name";
    return parse_path(text, value);
}

static const char *parse_metrics(const char *text, void *value)
{
    if (is_off(text))
        return keep("", value);
    return text_ends_with(text, ".prom") ? parse_node_path(text, value)
                                         : "a file whose name ends in .prom, as node_exporter reads no other";
}

static const char *parse_account(const char *text, void *value)
{
    return !text[0] || strpbrk(text, " \t:") ? "an account's name" : keep(text, value);
}

static const char *parse_count(const char *text, void *value)
{
    int64_t count = 0;

    if (text_to_int(text, 0, 100000, &count) < 0)
        return "a whole number up to 100000";
    *(int64_t *)value = count;
    return NULL;
}

static const char *parse_switch_off(const char *text, void *value)
{
    bool on = !*(bool *)value;
    const char *forms = parse_switch(text, &on);

    *(bool *)value = !on;
    return forms;
}

static const char *parse_digest(const char *text, void *value)
{
    return read_time_within(is_off(text) ? "0" : text, 0, 1200, value) ? NULL
                                                                       : "off or " DURATION_FORMS
                                                                         ", up to 20m";
}

static const char *parse_retry_for(const char *text, void *value)
{
    return read_time_within(text, 1, 3 * 86400, value) ? NULL : DURATION_FORMS ", from 1s to 3d";
}

static const char *parse_threshold(const char *text, void *value)
{
    int index = text_index((const char *[]){"notice", "warn", "act", NULL}, text);

    if (index < 0)
        return "act, warn or notice";
    *(enum threshold *)value = index;
    return NULL;
}

/* `scheme` may be followed by an s. */
static const char *take_url(const char *text, const char *scheme, const char *forms,
                            const char *(*store)(const char *text, void *value), void *value)
{
    const char *rest = strncasecmp(text, scheme, strlen(scheme)) == 0 ? text + strlen(scheme) : "";
    const char *host = text_after(rest + (*rest == 's' || *rest == 'S'), "://");

    if (is_off(text))
        return keep("", value);
    if (!host || strcspn(host, ":/?#") == 0 || strpbrk(host, " \t<>\""))
        return forms;
    if (memchr(host, '@', strcspn(host, "/?#")))
        return "a URL without a user or password, since all users read the policy";
    return store(text, value);
}

static const char *parse_url(const char *text, void *value)
{
    if (text[0] == '/')
        return keep(text, value);
    return take_url(text, "http", "an http:// or https:// URL, or the absolute path of a file that holds one",
                    keep_long, value);
}

static const char *parse_proxy(const char *text, void *value)
{
    return take_url(text, "http", "a URL such as http://proxy:3128", keep, value);
}

static const char *parse_mail(const char *text, void *value)
{
    if (strcasecmp(text, "sendmail") == 0)
        return keep("/usr/sbin/sendmail", value);
    if (text[0] == '/')
        return strpbrk(text, " \t") ? "the path of a sendmail, without options" : keep(text, value);
    return take_url(text, "smtp", "off, sendmail, a sendmail's absolute path, or smtp[s]://HOST[:PORT]", keep,
                    value);
}

static const char *parse_sender(const char *text, void *value)
{
    return mail_address_is_plain(text) ? keep(text, value) : "a bare address such as hpc@example.org";
}

static const char *parse_domain(const char *text, void *value)
{
    text += text[0] == '@';
    return !text[0] || mail_domain_is_plain(text) ? keep(text, value) : "a domain such as example.org";
}

static const char *parse_sampler(const char *text, void *value)
{
    int index = is_off(text) ? SAMPLER_OFF : text_index(sampler_names, text);

    if (index < 0)
        return "bpf, perf, proc or off";
    *(enum sampler *)value = index;
    return NULL;
}

static const char *parse_variables(const char *text, void *value)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_*, \t";

    return text[strspn(text, allowed)] ? "names of variables, such as OMP_*, PROJECT" : keep(text, value);
}

#define AT(member) offsetof(struct policy, member)

const struct policy_key policy_keys[] = {
    {"site", "store", parse_shared_path, AT(store), "/var/lib/prebench"},
    {"site", "runtime_dir", parse_node_path, AT(runtime_dir), "/run/prebench/%n"},
    {"site", "state_dir", parse_node_path, AT(state_dir), "/var/spool/prebench/%n"},
    {"site", "service_user", parse_account, AT(service_user), "prebench"},
    {"site", "switch", parse_switch_off, AT(switched_off), "on"},
    {"site", "node_requeues_per_hour", parse_count, AT(node_requeues_per_hour), "30"},
    {"site", "brake_jobs", parse_count, AT(brake_jobs), "20"},
    {"site", "brake_window", parse_wait, AT(brake_window_s), "15m"},
    {"site", "metrics", parse_metrics, AT(metrics), NULL},
    {"site", "podman", parse_path, AT(podman), NULL},
    {"alerts", "command", keep_long, AT(alerts.command), NULL},
    {"alerts", "mail", parse_mail, AT(alerts.mail), NULL},
    {"alerts", "mail_level", parse_threshold, AT(alerts.mail_level), "warn"},
    {"alerts", "mail_from", parse_sender, AT(alerts.mail_from), "prebench"},
    {"alerts", "mail_domain", parse_domain, AT(alerts.mail_domain), NULL},
    {"alerts", "starttls", parse_switch, AT(alerts.starttls), "off"},
    {"alerts", "webhook", parse_url, AT(alerts.webhook), NULL},
    {"alerts", "slack", parse_url, AT(alerts.slack), NULL},
    {"alerts", "webhook_level", parse_threshold, AT(alerts.webhook_level), "warn"},
    {"alerts", "proxy", parse_proxy, AT(alerts.proxy), NULL},
    {"alerts", "ca_file", parse_optional_path, AT(alerts.ca_file), NULL},
    {"alerts", "netrc", parse_optional_path, AT(alerts.netrc), NULL},
    {"alerts", "digest", parse_digest, AT(alerts.digest_s), "2m"},
    {"alerts", "retry_after", parse_wait, AT(alerts.retry_after_s), "30s"},
    {"alerts", "retry_for", parse_retry_for, AT(alerts.retry_for_s), "1d"},
    {"profile", "sampler", parse_sampler, AT(profile.sampler), "bpf"},
    {"profile", "environment", parse_variables, AT(profile.environment), NULL},
    {"profile", "otlp", parse_url, AT(profile.otlp), NULL},
    {0},
};

void policy_keys_init(struct policy *policy)
{
    for (const struct policy_key *key = policy_keys; key->name; key++)
        if (key->initial)
            key->parse(key->initial, (char *)policy + key->offset);
}

int policy_keys_set(struct policy *policy, const char *section, const char *name, const char *text,
                    struct error *error)
{
    char names[400] = "";

    for (const struct policy_key *key = policy_keys; key->name; key++) {
        if (!text_equal(key->section, section))
            continue;
        if (text_equal(key->name, name)) {
            const char *forms = key->parse(text, (char *)policy + key->offset);

            return forms ? fail(error, -EINVAL, "%s: bad value '%.200s': expected %s", name, text, forms) : 0;
        }
        TEXT_APPEND(names, "%s%s", names[0] ? ", " : "", key->name);
    }
    return fail(error, -EINVAL, "unknown key '%.100s': [%s] takes %s", name, section, names);
}
