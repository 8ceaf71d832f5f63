#include "watchdogd/notify/transport_config.h"

#include "common/base/mail_address.h"
#include "common/base/text.h"

const struct field transport_config_fields[] = {
    FIELD_OF_BYTES(struct transport_config, destination),
    FIELDS(struct transport_config, from, starttls, proxy),
    FIELD_OF_BYTES(struct transport_config, ca_file),
    FIELD_OF_BYTES(struct transport_config, netrc),
    {0},
};

struct transport_config transport_config_for(const struct alert_policy *alerts,
                                             const struct queued_message *queued)
{
    const char *destinations[CHANNEL_COUNT] = {[CHANNEL_MAIL] = alerts->mail,
                                               [CHANNEL_WEBHOOK] = alerts->webhook,
                                               [CHANNEL_SLACK] = alerts->slack,
                                               [CHANNEL_POST] = queued->to,
                                               [CHANNEL_INCIDENT_LOG] = ""};
    struct transport_config config = {.starttls = alerts->starttls};

    TEXT_FORMAT(config.destination, "%s", destinations[queued->channel]);
    mail_address_append(config.from, sizeof(config.from), alerts->mail_from, alerts->mail_domain);
    TEXT_FORMAT(config.proxy, "%s", alerts->proxy);
    TEXT_FORMAT(config.ca_file, "%s", alerts->ca_file);
    TEXT_FORMAT(config.netrc, "%s", alerts->netrc);
    return config;
}

char *transport_config_variable(const struct transport_config *config)
{
    AUTO_JSON json_t *encoded = fields_encode(transport_config_fields, config);
    AUTO_FREE char *text = json_dumps(encoded, JSON_COMPACT);

    return text ? text_new(TRANSPORT_VARIABLE "=%s", text) : NULL;
}
