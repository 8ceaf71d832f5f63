#include "watchdogd/notify/format.h"

#include <string.h>
#include <time.h>

#include "common/base/duration.h"
#include "common/base/text.h"

/* Mattermost splits a longer message, and its second part would be outside the code block. */
enum { CHAT_MAX_BYTES = 16000 };

const char *plain_kind(const char *kind)
{
    return kind[0] && !kind[strspn(kind, "abcdefghijklmnopqrstuvwxyz_")] ? kind : "other";
}

/* An alert has been in the queue, and perhaps in the store, since it was made. Whatever its file holds by
 * now, it must not add a header to a mail, or a line that is too long. */
struct name {
    char text[128];
};

static struct name name_of(const char *text)
{
    struct name name;

    TEXT_SET(name.text, text);
    return name;
}
#define NAME_AT(alert, key) (name_of(json_text_at(alert, key)).text)

static const char *look_up(const char *const (*table)[2], const char *key, const char *otherwise)
{
    for (; (*table)[0]; table++)
        if (text_equal((*table)[0], key))
            return (*table)[1];
    return otherwise;
}

static const char *deed(const json_t *alert)
{
    static const char *const deeds[][2] = {{"flag", "flagged, and left running"}, {"requeue", "requeued"},
                                           {"hold", "stopped and held"},          {"cancel", "cancelled"},
                                           {"signal", "sent a signal"},           {NULL}};

    return look_up(deeds, json_text_at(alert, "action"), "warned");
}

static struct name trouble(const json_t *alert)
{
    static const char *const troubles[][2] = {{"stalled", "no progress"},
                                              {"looping", "going round in circles"},
                                              {"diverged", "the calculation has broken down"},
                                              {"overrun", "running much longer than expected"},
                                              {"slow", "slower than usual"},
                                              {"plateau", "no longer improving"},
                                              {"flood", "too much output"},
                                              {"time_limit", "it will not end within its time limit"},
                                              {"slow_node", "a slow node"},
                                              {"keep_failed", "the output could not be kept"},
                                              {"release_failed", "the hold could not be lifted"},
                                              {"held", "held by somebody else"},
                                              {NULL}};
    const char *kind = plain_kind(json_text_at(alert, "kind"));

    return name_of(look_up(troubles, kind, kind));
}

static long long count_at(const json_t *object, const char *key)
{
    json_int_t count = json_integer_value(json_object_get(object, key));

    return count >= 0 && count <= FIELD_INT_MAX ? count : 0;
}

static void write_headline(FILE *to, const json_t *alert, const json_t *digest)
{
    struct name job = name_of(json_text_at(alert, "job"));
    struct name cluster = name_of(json_text_at(alert, "cluster"));
    long long jobs = count_at(digest, "jobs");

    if (digest && strchr(job.text, '_'))
        fprintf(to, "%lld task%s of array %.*s", jobs, text_plural(jobs), (int)strcspn(job.text, "_"),
                job.text);
    else if (digest)
        fprintf(to, "%lld job%s", jobs, text_plural(jobs));
    else
        fprintf(to, "Job %s", job.text);
    fprintf(to, "%s%s", cluster.text[0] ? " on " : "", cluster.text);
    if (digest)
        fputs(jobs == 1 ? " needs a look" : " need a look", to);
    else if (text_equal(json_text_at(alert, "action"), "none"))
        fprintf(to, " needs a look: %s", trouble(alert).text);
    else
        fprintf(to, " was %s: %s", deed(alert), trouble(alert).text);
}

/* A line is not wrapped, so that a command in it can be copied, but it must stay below SMTP's 1,000 bytes. */
static void write_part(FILE *to, const char *title, const json_t *alert, const char *key)
{
    char text[900];

    TEXT_SET(text, json_text_at(alert, key));
    if (text[0])
        fprintf(to, "%s: %s\n", title, text);
}

static void write_alert(FILE *to, const json_t *alert)
{
    fprintf(to, "Job %s (\"%s\") of %s, on node %s, after %s of attempt %lld.\n\n", NAME_AT(alert, "job"),
            NAME_AT(alert, "job_name"), NAME_AT(alert, "user"), NAME_AT(alert, "node"),
            DURATION(json_number_value(json_object_get(alert, "seconds"))), count_at(alert, "restart") + 1);
    write_part(to, "What was seen", alert, "reason");
    write_part(to, "What it was doing", alert, "diagnosis");
    write_part(to, text_equal(json_text_at(alert, "level"), "act") ? "What was done" : "What comes next",
               alert, "response");
    write_part(to, "What you can do", alert, "advice");
    write_part(to, "Full report", alert, "report");
}

static void write_group(FILE *to, const json_t *group)
{
    const json_t *example = json_object_get(group, "example");
    const json_t *jobs = json_object_get(group, "jobs");
    long long unnamed = count_at(group, "count") - (long long)json_array_size(jobs);

    fprintf(to, "== %lld %s: %s ==\n", count_at(group, "count"), deed(example), trouble(example).text);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        char job[32];

        TEXT_SET(job, json_string_value(json_array_get(jobs, i)));
        fprintf(to, "%s%s", i % 8 ? " " : i ? "\n" : "", job);
    }
    if (unnamed > 0)
        fprintf(to, " and %lld more", unnamed);
    fputs("\n\nFor example: ", to);
    write_alert(to, example);
    fputc('\n', to);
}

static void write_body(FILE *to, const json_t *alert, const json_t *digest)
{
    const json_t *groups = json_object_get(digest, "groups");

    if (!digest) {
        write_alert(to, alert);
        return;
    }
    /* Actions come before mere warnings. */
    for (int warnings = 0; warnings < 2; warnings++)
        for (size_t i = 0; i < json_array_size(groups); i++) {
            const json_t *group = json_array_get(groups, i);

            if (text_equal(json_text_at(json_object_get(group, "example"), "level"), "warn") == warnings)
                write_group(to, group);
        }
    fprintf(to,
            "This digest stands for %lld alerts; later ones will come in another.\n"
            "`prebench report JOB` explains one job, or every task of an array.\n",
            count_at(digest, "count"));
}

static void write_mail(FILE *to, const struct queued_message *queued, const char *from, const json_t *digest)
{
    const char *domain = strchr(from, '@');
    time_t now = time(NULL);
    struct tm local;
    char date[64] = "";
    char addresses[MAIL_TO_SIZE];

    /* No program of ours sets a locale, so the names of days and months are English, as mail requires. */
    if (localtime_r(&now, &local))
        strftime(date, sizeof(date), "%a, %d %b %Y %H:%M:%S %z", &local);
    TEXT_SET(addresses, queued->to);
    fprintf(to, "From: prebench <%s>\nTo: %s\nSubject: [prebench] ", from, addresses);
    write_headline(to, queued->content, digest);
    fprintf(to, "\nMessage-ID: <prebench.%s%s>\nDate: %s\n", queued->id, domain ? domain : "@localhost",
            date);
    fputs("Auto-Submitted: auto-generated\nMIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n"
          "Content-Transfer-Encoding: 8bit\n\n",
          to);
    write_body(to, queued->content, digest);
    fputs("\n-- \nprebench, which watches this cluster's jobs for runaways\n", to);
}

/* The first line is the headline, which has no text of a user's. The rest goes into a code block, since
 * Mattermost cannot turn Markdown off. Even there, Slack reads <...> as a link or a call to everybody, and
 * its imitators read @name so. */
static char *wrap_for_slack(const char *plain)
{
    static const char *const escapes[][2] = {{"&", "&amp;"},   {"<", "&lt;"}, {">", "&gt;"},
                                             {"@", "@\u200b"}, {"`", "'"},    {NULL}};
    char text[CHAT_MAX_BYTES + 100];
    char *end = text;
    char *line = text;

    for (; *plain && end < text + CHAT_MAX_BYTES; plain++) {
        const char byte[] = {*plain, '\0'};

        end = stpcpy(end, look_up(escapes, byte, byte));
        if (*plain == '\n' && line == text)
            end = stpcpy(end, "```\n");
        line = *plain == '\n' ? end : line;
    }
    stpcpy(stpcpy(line, "```"), *plain ? "\nThe rest is too long for one message." : "");
    AUTO_JSON json_t *message = json_pack("{s:s, s:s, s:b, s:b}", "text", text, "parse", "none",
                                          "unfurl_links", false, "unfurl_media", false);

    return message ? json_dumps(message, JSON_COMPACT) : NULL;
}

char *format_message(const struct queued_message *queued, const char *from, const json_t *digest)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;

    if (queued->channel != CHANNEL_MAIL && queued->channel != CHANNEL_SLACK)
        return json_dumps(queued->content, JSON_COMPACT | JSON_REAL_PRECISION(15));
    FILE *to = open_memstream(&text, &size);

    if (!to)
        return NULL;
    if (queued->channel == CHANNEL_MAIL) {
        write_mail(to, queued, from, digest);
    } else {
        write_headline(to, queued->content, digest);
        fputc('\n', to);
        write_body(to, queued->content, digest);
    }
    fclose(to);
    return !text ? NULL : queued->channel == CHANNEL_MAIL ? strdup(text) : wrap_for_slack(text);
}
