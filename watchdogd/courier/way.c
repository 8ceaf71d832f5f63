#include "watchdogd/courier/way.h"

const struct field way_fields[] = {
    FIELD_OF_BYTES(struct way, destination),
    FIELD(struct way, from),
    FIELD(struct way, starttls),
    FIELD(struct way, proxy),
    FIELD_OF_BYTES(struct way, ca_file),
    FIELD_OF_BYTES(struct way, netrc),
    {0},
};
