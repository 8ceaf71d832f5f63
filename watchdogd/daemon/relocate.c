#include "watchdogd/daemon/relocate.h"

#include <string.h>

#include "common/base/text.h"
#include "watchdogd/daemon/act.h"
#include "watchdogd/daemon/exchange.h"
#include "watchdogd/daemon/exclude_nodes.h"
#include "watchdogd/daemon/watch.h"
#include "watchdogd/job/decision.h"
#include "watchdogd/loop/log.h"

bool relocate_is_wanted(const struct job *job)
{
    return job->leaving_socket >= 0 && !job->relocation_query && !job->state.ended;
}

void relocate_end(struct job *job)
{
    close_fd(&job->leaving_socket);
    json_decref(job->relocation_query);
    job->relocation_query = NULL;
}

static void decline(struct job *job, const char *cause)
{
    char text[900];

    TEXT_FORMAT(text, "it is not requeued to another node, because %s", cause);
    log_write(LOG_NOTICE, "job %s: %s", job->record.job, text);
    record_add_note(&job->record, text);
    AUTO_JSON json_t *note = json_pack("{s:o}", "text", json_from_text(text));

    message_send(job->leaving_socket, "note", note);
    watch_continue(job);
}

/* Keeps a command's output for the decision. Returns false if it failed. */
static bool keep_answer(struct job *job, const char *name, struct child_result *result)
{
    if (result->code < 0)
        decline(job, result->error.text);
    else
        json_object_set_new(job->relocation_query, name, json_from_bytes(result->output));
    return result->code == 0;
}

static void intend(struct job *job)
{
    const char *missing = job->state.claim.missing;
    struct event *event = &job->state.intent;

    *event = (struct event){.level = LEVEL_ACT, .action = ACTION_REQUEUE, .seconds = job->record.total_s};
    TEXT_SET(event->kind, missing[0] ? "cpu_features" : "slow_node");
    if (missing[0])
        TEXT_FORMAT(event->reason, "node %s lacks %.300s", job->record.node, missing);
    else
        TEXT_FORMAT(event->reason, "node %s is slow: %s", job->record.node, job->record.calibration.reason);
    TEXT_SET(event->response, missing[0] ? "It was requeued onto nodes that have what it needs."
                                         : "It was requeued away from that node.");
    act_carry_out(job);
}

static void on_nodes(void *context, struct child_result *result)
{
    struct job *job = context;
    AUTO_FREE char *job_row = json_to_bytes(json_object_get(job->relocation_query, "job"));
    AUTO_FREE char *list = NULL;
    AUTO_FREE char *excluded = json_to_bytes(json_object_get(job->relocation_query, "excluded"));
    struct exclude_query query = {
        job->manager->node,
        job->state.claim.missing,
        &job->state.info,
        json_object_get(job->relocation_query, "nodes"),
        job_row,
        excluded ? excluded : "",
        result->output,
    };

    if (result->code < 0 || exclude_nodes_list(&query, &list, &result->error) < 0) {
        decline(job, result->error.text);
        return;
    }
    json_decref(job->exclusions);
    job->exclusions = json_from_text(list);
    intend(job);
}

static void ask_nodes(struct job *job)
{
    const char *argv[] = {"sinfo",    "--noheader",        "--Node", "--partition", job->state.info.partition,
                          "--format", EXCLUDE_NODE_FORMAT, NULL};

    slurmctld_run(job->manager->event, argv, &job->command, on_nodes, job);
}

static void on_excluded(void *job, struct child_result *result)
{
    if (keep_answer(job, "excluded", result))
        ask_nodes(job);
}

static void on_job_row(void *context, struct child_result *result)
{
    struct job *job = context;
    char *excluded = result->output;

    if (!keep_answer(job, "job", result))
        return;
    excluded[strcspn(excluded, "|")] = '\0';
    /* scontrol would take a name with a slash for a file to read. */
    if (!excluded[0] || excluded[0] == '-' || strchr(excluded, '/') || text_equal(excluded, "(null)"))
        ask_nodes(job);
    else
        slurmctld_run(job->manager->event, (const char *[]){"scontrol", "show", "hostnames", excluded, NULL},
                      &job->command, on_excluded, job);
}

static void on_records(void *context, struct child_result *result)
{
    struct job *job = context;
    AUTO_JSON json_t *reply = helper_reply(result);
    const char *argv[] = {"squeue",   "--noheader",       "--all", "--jobs", job->state.info.target,
                          "--format", EXCLUDE_JOB_FORMAT, NULL};

    if (result->code < 0) {
        decline(job, result->error.text);
        return;
    }
    json_object_update(job->relocation_query, reply);
    slurmctld_run(job->manager->event, argv, &job->command, on_job_row, job);
}

static void enquire(struct job *job)
{
    struct verdict_input input = job_verdict_input(job);
    struct circumstances circumstances = act_circumstances(job);
    const char *why_not = decision_why_not_requeue(&input, &circumstances);

    if (!why_not && job->state.info.heterogeneous)
        why_not = "it is a heterogeneous job";
    /* The task's word is not enough to have a node called slow. */
    if (!why_not && !job->state.claim.missing[0] && !calibration_is_slow(&job->record.calibration))
        why_not = "the daemon has not found this node to be slow";
    if (why_not)
        decline(job, why_not);
    else
        calibrator_list_nodes(job->manager->calibrator, &job->command, on_records, job);
}

void relocate_begin(struct job *job)
{
    job->state.phase = PHASE_CONFIRMING;
    job->relocation_query = json_object();
    job->when_quiet = enquire;
}
