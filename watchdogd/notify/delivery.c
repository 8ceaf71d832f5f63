#include "watchdogd/notify/delivery.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/prefix.h"
#include "common/base/text.h"
#include "common/slurm/job_info.h"
#include "watchdogd/cluster/mail_digest.h"
#include "watchdogd/daemon/manager.h"
#include "watchdogd/notify/format.h"
#include "watchdogd/notify/recipient.h"
#include "watchdogd/notify/transport_config.h"

enum { ADDRESS_TRIES = 3, PROMPT_PER_HOUR = 10 };
/* Later than this the job has most likely been forgotten, and its id may be somebody else's. */
static const double address_within_s = 600;
static const double store_timeout_s = 30;

static void finish(struct delivery *delivery, enum delivery_result result)
{
    parcel_free(&delivery->parcel);
    delivery->done(delivery, result);
}

static void refuse(struct delivery *delivery, const char *cause)
{
    error_write(&delivery->error, 0, "%s", cause);
    finish(delivery, DELIVERY_REFUSED);
}

static void give_up_for_now(struct delivery *delivery, const struct child_result *result)
{
    delivery->error = result->error;
    finish(delivery, DELIVERY_FAILED);
}

static int save(struct delivery *delivery, enum stage stage, const char *body)
{
    delivery->parcel.stage = stage;
    return parcel_save(delivery->dir, &delivery->parcel, body, strlen(body), &delivery->error);
}

static void advance(struct delivery *delivery, enum stage stage, const char *body)
{
    int r = body ? save(delivery, stage, body) : fail_memory(&delivery->error);

    finish(delivery, r < 0 ? DELIVERY_FAILED : DELIVERY_ADVANCED);
}

static void write_letter(struct delivery *delivery, const json_t *digest)
{
    struct way way = way_for(&delivery->manager->policy.alerts, &delivery->parcel);
    AUTO_FREE char *letter = letter_write(&delivery->parcel, way.from, digest);

    advance(delivery, STAGE_SEND, letter);
}

static void take_address(struct delivery *delivery, const char *shown)
{
    struct parcel *parcel = &delivery->parcel;

    recipients_of(shown, json_text_at(parcel->content, "user"), delivery->manager->policy.alerts.mail_domain,
                  parcel->to, sizeof(parcel->to));
    if (parcel->to[0])
        advance(delivery, STAGE_GATHER, "");
    else
        refuse(delivery, "neither the job's mail address nor its owner's name is a plain address");
}

static void on_job_shown(void *context, struct child_result *result)
{
    struct delivery *delivery = context;

    if (result->code < 0 && delivery->failures + 1 < ADDRESS_TRIES &&
        !strstr(result->error.text, "Invalid job id"))
        give_up_for_now(delivery, result);
    else
        take_address(delivery, result->code < 0 ? "" : result->output);
}

static void ask_address(struct delivery *delivery)
{
    const char *argv[] = {"scontrol", "show", "job", delivery->parcel.target, NULL};

    if (!delivery->parcel.target[0] || fabs(clock_unix_s() - delivery->parcel.created) > address_within_s)
        take_address(delivery, "");
    else
        controller_run(delivery->manager->event, argv, &delivery->child, on_job_shown, delivery);
}

/* A group is one array, or else an hour of one user's jobs, and never has two users or two recipients. */
static struct bundle_request make_bundle(const struct delivery *delivery)
{
    const struct parcel *parcel = &delivery->parcel;
    struct bundle_request bundle = {.free_rounds = parcel->array ? 0 : PROMPT_PER_HOUR,
                                    .wait_s = delivery->manager->policy.alerts.digest_s};
    char key[sizeof(parcel->to) + 200];

    TEXT_FORMAT(key, "%s %s %" PRId64 " %.0f %s", channel_names[parcel->channel],
                json_text_at(parcel->content, "cluster"), parcel->array,
                parcel->array ? 0 : floor(parcel->created / 3600), parcel->to);
    TEXT_FORMAT(bundle.group, "%" PRId64 "-%016" PRIx64, parcel->uid, hash_text(HASH_START, key));
    TEXT_SET(bundle.id, parcel->id);
    return bundle;
}

static void take_gathered(struct delivery *delivery, const json_t *reply)
{
    delivery->wait_s = json_number_value(json_object_get(reply, "wait_s"));
    if (json_object_get(reply, "alone") || json_object_get(reply, "digest"))
        write_letter(delivery, json_object_get(reply, "digest"));
    else
        finish(delivery, json_object_get(reply, "wait_s") ? DELIVERY_WAITS : DELIVERY_BUNDLED);
}

static void on_site_errand(void *context, struct child_result *result)
{
    struct delivery *delivery = context;
    AUTO_JSON json_t *reply = errand_reply(result);

    if (result->code < 0)
        give_up_for_now(delivery, result);
    else if (delivery->parcel.channel == CHANNEL_SITE)
        finish(delivery, DELIVERY_SENT);
    else
        take_gathered(delivery, reply);
}

static void run_site_errand(struct delivery *delivery, json_t *request)
{
    manager_errand(delivery->manager, &delivery->manager->service, "site", request, store_timeout_s,
                   &delivery->child, on_site_errand, delivery);
}

/* The site's folder holds no text from a job's output. */
static const json_t *without_quote(const json_t *alert)
{
    const json_t *public = json_object_get(alert, "public");

    return public ? public : alert;
}

static void gather(struct delivery *delivery)
{
    struct bundle_request bundle = make_bundle(delivery);

    if (bundle.wait_s <= 0)
        write_letter(delivery, NULL);
    else
        run_site_errand(delivery,
                        json_pack("{s:o, s:O}", "bundle", fields_encode(bundle_request_fields, &bundle),
                                  "event", without_quote(delivery->parcel.content)));
}

/* The change of stage is saved first: a parcel that has claimed a round here must come back here. */
static void gather_here(struct delivery *delivery)
{
    struct bundle_request bundle = make_bundle(delivery);
    struct error *error = &delivery->error;
    AUTO_JSON json_t *reply = json_object();
    int r = delivery->parcel.stage == STAGE_GATHER_HERE ? 0 : save(delivery, STAGE_GATHER_HERE, "");
    AUTO_CLOSE int parent = r < 0 ? r : folder_open(delivery->manager->lock, "digests", true, error);

    if (parent < 0 ||
        bundle_gather(parent, &bundle, without_quote(delivery->parcel.content), reply, error) < 0)
        finish(delivery, DELIVERY_FAILED);
    else
        take_gathered(delivery, reply);
}

static void on_courier_back(void *context, struct child_result *result)
{
    struct delivery *delivery = context;
    AUTO_JSON json_t *reply = errand_reply(result);
    json_int_t cause = json_integer_value(json_object_get(reply, "errno"));

    delivery->error = result->error;
    if (result->code == 0)
        finish(delivery, DELIVERY_SENT);
    else if (cause == ECANCELED)
        finish(delivery, DELIVERY_REFUSED);
    else
        finish(delivery, cause == EAGAIN ? DELIVERY_PUT_OFF : DELIVERY_FAILED);
}

/* By its path: helpers that are stuck on a dead store keep the account from starting another by descriptor,
 * and that is when alerts matter most. */
static void send_courier(struct delivery *delivery, int file)
{
    const struct manager *manager = delivery->manager;
    struct way way = way_for(&manager->policy.alerts, &delivery->parcel);
    AUTO_FREE char *variable = way_variable(&way);
    char path[PATH_MAX] = COURIER_FILE;
    struct child_spec spec = {
        .argv = (const char *[]){path, NULL},
        .identity = &manager->service,
        .input_fd = file,
        .variable = variable,
        .timeout_s = 2 * COURIER_TIMEOUT_S + 10, /* it may first wait for an earlier daemon's */
        .outlives = true,
    };

    prefix_path(COURIER_FILE, path, sizeof(path));
    if (way.destination[0])
        child_start(manager->event, &spec, NULL, on_courier_back, delivery);
    else
        refuse(delivery, "the policy no longer has this channel");
}

void delivery_start(struct delivery *delivery, const char *id, enum stage stage, int failures)
{
    AUTO_CLOSE int file = openat(delivery->dir, id, O_RDWR | O_CLOEXEC);
    int r = file < 0 ? fail_errno(&delivery->error, "its file cannot be opened")
                     : parcel_read(file, &delivery->parcel, &delivery->error);

    delivery->failures = failures;
    if (r == -ENODATA)
        finish(delivery, DELIVERY_SENT);
    else if (r < 0)
        finish(delivery, r == -ENOENT || r == -EBADMSG ? DELIVERY_REFUSED : DELIVERY_FAILED);
    else if (delivery->parcel.channel == CHANNEL_SITE)
        run_site_errand(delivery, json_incref(delivery->parcel.content));
    else if (stage == STAGE_ADDRESS)
        ask_address(delivery);
    else if (stage == STAGE_GATHER)
        gather(delivery);
    else if (stage == STAGE_GATHER_HERE)
        gather_here(delivery);
    else
        send_courier(delivery, file);
}

void delivery_stop(struct delivery *delivery)
{
    child_cancel(&delivery->child);
    parcel_free(&delivery->parcel);
}
