#include "watchdogd/notify/transport_config.h"

#include "common/base/mail_address.h"
#include "common/base/text.h"

const struct field way_fields[] = {
    FIELD_OF_BYTES(struct way, destination),
    FIELD(struct way, from),
    FIELD(struct way, starttls),
    FIELD(struct way, proxy),
    FIELD_OF_BYTES(struct way, ca_file),
    FIELD_OF_BYTES(struct way, netrc),
    {0},
};

struct way way_for(const struct alert_policy *alerts, const struct parcel *parcel)
{
    const char *destinations[CHANNEL_COUNT] = {[CHANNEL_MAIL] = alerts->mail,
                                               [CHANNEL_WEBHOOK] = alerts->webhook,
                                               [CHANNEL_SLACK] = alerts->slack,
                                               [CHANNEL_POST] = parcel->to,
                                               [CHANNEL_SITE] = ""};
    struct way way = {.starttls = alerts->starttls};

    TEXT_FORMAT(way.destination, "%s", destinations[parcel->channel]);
    mail_address_append(way.from, sizeof(way.from), alerts->mail_from, alerts->mail_domain);
    TEXT_FORMAT(way.proxy, "%s", alerts->proxy);
    TEXT_FORMAT(way.ca_file, "%s", alerts->ca_file);
    TEXT_FORMAT(way.netrc, "%s", alerts->netrc);
    return way;
}

char *way_variable(const struct way *way)
{
    AUTO_JSON json_t *encoded = fields_encode(way_fields, way);
    AUTO_FREE char *text = json_dumps(encoded, JSON_COMPACT);
    char *variable = NULL;

    return text && asprintf(&variable, WAY_VARIABLE "=%s", text) > 0 ? variable : NULL;
}
