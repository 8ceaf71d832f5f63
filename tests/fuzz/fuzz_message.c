/* Packets on the daemon's socket, and what passes between it and the helpers that run as users. */
#include "tests/fuzz/support.h"

#include <sys/socket.h>

#include "common/duration.h"
#include "common/identity.h"
#include "common/message.h"
#include "tests/fuzz/mutation.h"
#include "watchdogd/helper/sync.h"
#include "watchdogd/verdict/verdict.h"

static const struct {
    const char *type;
    const struct field *table;
    size_t size;
} forms[] = {
    {"start", step_start_fields, sizeof(struct step_start)},
    {"claim", claim_fields, sizeof(struct claim)},
    {"end", step_exit_fields, sizeof(struct step_exit)},
    {"calibrate", calibration_wish_fields, sizeof(struct calibration_wish)},
    {"calibrated", calibration_answer_fields, sizeof(struct calibration_answer)},
    {"measured", measurement_fields, sizeof(struct measurement)},
    {"look", target_fields, sizeof(struct target)},
    {"seen", observation_fields, sizeof(struct observation)},
    {"synced", sync_result_fields, sizeof(struct sync_result)},
};

static void complete(json_t *message)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!text_equal(json_text_at(message, "type"), forms[i].type))
            continue;
        AUTO_FREE void *decoded = calloc(1, forms[i].size);

        fields_decode(forms[i].table, message, decoded, NULL);
        AUTO_JSON json_t *members = fields_encode(forms[i].table, decoded);

        json_object_update(message, members);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return mutate_json(data, size, most, seed, complete);
}

/* A user can take over their helpers, so the daemon judges whatever they say. */
static void judge(const json_t *message)
{
    static struct observation observation;
    static struct baseline baseline;
    struct settings settings;
    struct verdict verdict;

    observation_init(&observation);
    baseline_init(&baseline);
    settings_init(&settings);
    settings.stall_s = 60;
    fields_decode(baseline_fields, json_object_get(message, "baseline"), &baseline, NULL);
    if (fields_decode(observation_fields, message, &observation, NULL) < 0)
        return;
    struct evidence evidence = {
        .observation = &observation, .baseline = &baseline, .settings = &settings, .now_s = 1000};

    verdict_judge(&evidence, &verdict);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int ends[2];
    AUTO_JSON json_t *message = NULL;
    CLEANUP(identity_free) struct identity identity = {0};
    CLEANUP(options_free) struct options options = {0};
    struct error error = {""};

    REQUIRE(ends[0] || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) == 0);
    REQUIRE(send(ends[0], data, size, 0) == (ssize_t)size);
    if (message_receive(ends[1], &message, &error) < 0) {
        REQUIRE(error.text[0] && is_printable(error.text, false));
        return 0;
    }
    double sent_s = message_sent_s(message);

    REQUIRE(sent_s <= clock_steady_s());
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (text_equal(json_text_at(message, "type"), forms[i].type))
            require_round_trip(forms[i].table, forms[i].size, message);
    if (identity_decode(&identity, json_object_get(message, "identity"), &error) == 0)
        REQUIRE(identity.uid != (uid_t)-1 && identity.gid != (gid_t)-1);
    options_decode(&options, json_object_get(message, "options"));
    judge(message);
    return 0;
}
