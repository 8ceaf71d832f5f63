#include "cli/test_alert.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/mail_address.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "common/linux/node.h"
#include "common/linux/prefix.h"
#include "common/model/event_text.h"
#include "watchdogd/notify/format.h"
#include "watchdogd/notify/transport_config.h"

static json_t *make_alert(void)
{
    static struct record record = {.job = "0", .job_name = "test", .user = "nobody"};
    struct event event = {.kind = "test",
                          .level = LEVEL_WARN,
                          .time = clock_unix_s(),
                          .reason = "an admin ran `prebench check --send`",
                          .response = "Nothing: there is no such job."};

    node_host_name(record.node, sizeof(record.node));
    return event_encode_alert(&record, &event);
}

static int become_service(const void *invocation, struct error *error)
{
    return cli_become_service(invocation, error);
}

int test_alert_send(const struct invocation *invocation, enum channel channel, const char *address,
                    struct error *error)
{
    const struct alert_policy *alerts = &invocation->policy.alerts;
    CLEANUP(queued_message_free)
    struct queued_message queued = {
        .channel = channel, .stage = STAGE_SEND, .content_type = "application/json", .content = make_alert()};
    struct transport_config config = transport_config_for(alerts, &queued);

    if (!config.destination[0])
        return 0;
    if (channel == CHANNEL_MAIL &&
        !mail_address_append(queued.to, sizeof(queued.to), address, alerts->mail_domain))
        return fail(error, -EINVAL, "--send: '%s' is not a bare address such as me@example.org", address);
    TEXT_FORMAT(queued.id, "%016" PRIx64, random_bits());
    AUTO_FREE char *text = format_message(&queued, config.from, NULL);
    AUTO_FREE char *variable = transport_config_variable(&config);
    AUTO_FREE char *data = NULL;
    int r = text && variable ? queued_message_encode(&queued, text, strlen(text), &data, error)
                             : fail_memory(error);
    AUTO_CLOSE int file = r < 0 ? r : file_in_memory(data, (size_t)r);
    AUTO_JSON json_t *reply = NULL;
    char path[PATH_MAX] = SENDER_FILE;
    struct spawn sender = {.argv = ARGV(path),
                           .variable = variable,
                           .input = file,
                           .before_exec = become_service,
                           .context = invocation};

    if (file < 0)
        return r < 0 ? r : fail_memory(error);
    prefix_path(SENDER_FILE, path, sizeof(path));
    r = spawn_reply(spawn_start(&sender), DEADLINE(SENDER_TIMEOUT_S + 10), &reply, error);
    return r < 0 ? r : 1;
}
