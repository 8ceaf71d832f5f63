/* A made-up Slurm, store and follower around one job's state machine. It has no clock but its own, and it
 * checks the machine's promises at every effect. */
#pragma once

#include <math.h>

#include "common/base/text.h"
#include "tests/unit/support.h"
#include "watchdogd/job/machine.h"

/* What can be the case for a while. */
enum condition {
    SWITCHED_OFF = 1 << 0,
    BRAKED = 1 << 1,
    STORE_DOWN = 1 << 2,
    BLOCKED = 1 << 3,
    AT_LIMIT = 1 << 4,
    SUSPENDED = 1 << 5,
    FOLLOWER_STUCK = 1 << 6,
    CONTROLLER_DOWN = 1 << 7,
    STATE_FULL = 1 << 8,
    COMMANDS_FAIL = 1 << 9,
    REPLIES_LOST = 1 << 10, /* a command takes effect, and seems to fail */
    COPY_FAILS = 1 << 11,
    FILING_FAILS = 1 << 12,
    NO_NODES = 1 << 13,
    TASK_GONE = 1 << 14,
    SNOOZED = 1 << 15,
    REMOTE_BLOCKED = 1 << 16,
    CONDITION_BITS = 17,
    /* And what happens once. */
    ENDS = 1 << 17,
    HELD = 1 << 18,
    RELEASED = 1 << 19, /* by its user, and the rerun starts */
    FORGOTTEN = 1 << 20,
    CRASH = 1 << 21,
    KILLED = 1 << 22, /* with no message */
    LATE_REQUEUE = 1 << 23,
    DISABLED = 1 << 24,
    HAPPENING_BITS = 25,
};

struct world {
    struct job_model job;
    struct settings settings;
    struct claim claim;
    json_t *saved;
    double now_s;
    unsigned conditions;

    /* Slurm */
    const char *state;
    int64_t restart;
    enum { NOT_HELD, HELD_BY_US, HELD_BY_OTHER, HELD_OVER_OURS /* squeue does not show it */ } hold;
    struct comment comment;
    bool alive;
    bool end_unsent;
    int status;
    double limit_at_s; /* or 0 */

    /* What the machine is owed. */
    bool polling, syncing, posting, requesting;
    enum reach reach;
    double surveyed_s;
    enum effect_type request;
    int code;
    double due_s;

    /* What the machine has been told, and has done. */
    bool gate_open, store_works, saw_blocked, saw_remote_blocked, checked_just_now;
    bool after_checkpoint; /* the gate and the survey need not be read again */
    int commands, signals, copies, filings, queries, syncs;
    char done[600], told[600];
    int operations_left; /* before the daemon is killed; negative for no end */
    bool forgotten;
};

static bool transitions_seen[PHASE_COUNT][PHASE_COUNT];
static const double world_epoch = 1.8e9;
static const struct node_description world_node = {.cores = 2};

static inline void note_word(char *text, const char *word)
{
    text_append(text, 600, "%s%s", text[0] ? " " : "", word);
}

static inline void requeue(struct world *world)
{
    world->state = "PENDING";
    world->restart++;
    world->end_unsent = world->alive;
    world->status = 15;
}

/* Slurm carries a command out at once. Its answer comes later. */
static inline void run_command(struct world *world, enum effect_type type)
{
    static const char *const names[] = {[EFFECT_REQUEUE_HOLD] = "requeuehold",
                                        [EFFECT_REQUEUE] = "requeue",
                                        [EFFECT_CANCEL] = "cancel",
                                        [EFFECT_SIGNAL] = "signal",
                                        [EFFECT_EXCLUDE] = "exclude",
                                        [EFFECT_RELEASE] = "release"};

    world->code = world->conditions & (CONTROLLER_DOWN | COMMANDS_FAIL | REPLIES_LOST) ? -EIO : 0;
    if (world->conditions & (CONTROLLER_DOWN | COMMANDS_FAIL))
        return;
    if (type == EFFECT_RELEASE && world->hold == HELD_OVER_OURS) {
        world->code = -EPERM;
        return;
    }
    if (type != EFFECT_RELEASE || world->hold != NOT_HELD)
        note_word(world->done, names[type]);
    world->commands += type == EFFECT_REQUEUE_HOLD || type == EFFECT_REQUEUE || type == EFFECT_CANCEL;
    world->signals += type == EFFECT_SIGNAL;
    if (type == EFFECT_REQUEUE_HOLD || type == EFFECT_REQUEUE)
        requeue(world);
    if (type == EFFECT_REQUEUE_HOLD || type == EFFECT_RELEASE)
        world->hold = type == EFFECT_RELEASE ? NOT_HELD : HELD_BY_US;
    if (type == EFFECT_CANCEL) {
        world->state = "CANCELLED";
        world->end_unsent = true;
        world->status = 15;
    }
}

/* The promises. They go by the world's own books, and not by the model. */
static inline void check_effect(const struct world *world, enum effect_type type)
{
    bool requeues = type == EFFECT_REQUEUE_HOLD || type == EFFECT_REQUEUE;

    if (requeues || type == EFFECT_CANCEL || type == EFFECT_SIGNAL) {
        assert_int_equal(world->commands, 0);
        assert_true(world->checked_just_now && world->alive && world->restart == 0);
        assert_string_equal(world->state, "RUNNING");
    }
    if ((requeues || type == EFFECT_CANCEL || type == EFFECT_SIGNAL) && !world->after_checkpoint &&
        !(world->signals && world->settings.checkpoint.signal)) {
        assert_true(world->gate_open && world->store_works && !world->saw_blocked);
        assert_false(world->reach && world->saw_remote_blocked);
        assert_true(world->job.cause != CAUSE_FINDING || world->reach == REACH_ALL);
        assert_false(world->conditions & (SWITCHED_OFF | (requeues ? AT_LIMIT : 0)));
        assert_false(world->job.cause == CAUSE_NODE && (world->conditions & TASK_GONE || world->now_s > 130));
        assert_true(world->now_s >= world->job.snooze_end_s);
        assert_true(type != EFFECT_REQUEUE_HOLD || world->hold == NOT_HELD);
    }
    if (type == EFFECT_RELEASE) {
        assert_true(world->checked_just_now && world->hold != HELD_BY_OTHER && world->copies > 0);
        assert_false(world->alive);
    }
    if (type == EFFECT_SAVE_OUTPUT)
        assert_false(world->alive);
    assert_false(type >= EFFECT_WAIT && world->requesting);
    assert_false(type == EFFECT_SYNC && world->syncing);
}

static inline void carry_out(struct world *world, const struct job_effect *effect)
{
    enum effect_type type = effect->type;
    char word[64];

    check_effect(world, type);
    world->polling = type == EFFECT_POLL || (world->polling && type != EFFECT_STOP_FOLLOWER);
    world->syncing |= type == EFFECT_SYNC;
    world->syncs += type == EFFECT_SYNC;
    world->queries += type == EFFECT_QUERY;
    world->posting |= type == EFFECT_NOTIFY || type == EFFECT_COMMENT;
    world->requesting = type >= EFFECT_WAIT || (world->requesting && type != EFFECT_ABANDON);
    world->forgotten |= type == EFFECT_FORGET;
    if (type == EFFECT_SURVEY) {
        world->reach = effect->reach;
        world->surveyed_s = 0;
        world->saw_remote_blocked = false;
    }
    if (type >= EFFECT_WAIT) {
        world->request = type;
        world->due_s =
            world->now_s + (type == EFFECT_WAIT || type == EFFECT_AWAIT_CHECKPOINT ? effect->seconds : 0);
        world->code = (type == EFFECT_SAVE_OUTPUT && world->conditions & COPY_FAILS) ||
                              (type == EFFECT_FILE && world->conditions & FILING_FAILS) ||
                              (type == EFFECT_FLUSH && world->conditions & STATE_FULL) ||
                              (type == EFFECT_FIND_NODES && world->conditions & NO_NODES) ||
                              (type == EFFECT_READ_GATE && world->conditions & (BRAKED | STORE_DOWN))
                          ? -EIO
                          : 0;
    }
    if ((type >= EFFECT_REQUEUE_HOLD && type <= EFFECT_SIGNAL) || type == EFFECT_EXCLUDE ||
        type == EFFECT_RELEASE)
        run_command(world, type);
    if (type == EFFECT_SAVE_OUTPUT && world->code == 0 && !world->copies++)
        note_word(world->done, "copy");
    world->filings += type == EFFECT_FILE && world->code == 0;
    if (type == EFFECT_COMMENT && !(world->conditions & CONTROLLER_DOWN) &&
        (text_equal(world->state, "RUNNING") || text_equal(world->state, "PENDING")))
        world->comment = effect->comment;
    if (type == EFFECT_REPLY && effect->text[0])
        note_word(world->told, "reply");
    if (type == EFFECT_EVENT) {
        TEXT_FORMAT(word, "%s/%s", effect->event.kind,
                    effect->event.level == LEVEL_WARN ? "warn" : action_names[effect->event.action]);
        note_word(world->told, word);
    }
}

static inline bool daemon_lives(struct world *world)
{
    return world->operations_left != 0 && (world->operations_left < 0 || world->operations_left--);
}

static inline void feed(struct world *world, struct job_input input)
{
    static struct job_effects effects;
    enum phase from = world->job.phase;

    input.now_s = world->now_s;
    input.unix_s = world_epoch + world->now_s;
    input.switched_off = world->conditions & SWITCHED_OFF;
    input.at_requeue_limit = world->conditions & AT_LIMIT;
    input.task_waits = !(world->conditions & TASK_GONE);
    input.gone = world->alive ? 0 : UINT64_MAX >> (64 - (world->job.root_count ? world->job.root_count : 1));
    input.text = input.text ? input.text : input.code < 0 ? "it failed" : "";
    job_step(&world->job, &input, &effects);
    for (size_t i = 0; i < effects.path_length; from = effects.path[i++])
        transitions_seen[from][effects.path[i]] |= input.type != INPUT_RESUMED || i > 0;
    if (effects.save && daemon_lives(world) && !(world->conditions & STATE_FULL)) {
        json_decref(world->saved);
        world->saved = job_model_encode(&world->job);
        if (world->job.excludes)
            json_object_set_new(world->saved, "exclusions", json_string("n1"));
    }
    for (size_t i = 0; i < effects.count && daemon_lives(world); i++)
        carry_out(world, &effects.item[i]);
    world->checked_just_now = false;
}

static inline void restart_daemon(struct world *world)
{
    world->polling = world->syncing = world->posting = world->requesting = false;
    world->gate_open = world->store_works = false;
    world->reach = REACH_NONE;
    world->operations_left = -1;
    if (world->forgotten)
        return;
    memset(&world->job, 0, sizeof(world->job));
    job_model_init(&world->job, IN_BATCH_JOB, &world->settings, world->now_s, world_epoch + world->now_s);
    world->job.can_survey = true;
    assert_int_equal(job_model_decode(&world->job, world->saved, NULL), 0);
    feed(world, (struct job_input){.type = INPUT_RESUMED, .settings = &world->settings});
}

static inline void answer_poll(struct world *world)
{
    struct observation seen;
    double run_s = world->job.record.total_s;

    observation_init(&seen);
    seen.has_output = true;
    seen.activity = (struct activity){.paused = world->conditions & SUSPENDED,
                                      .blocked = world->conditions & BLOCKED,
                                      .busy_s = run_s,
                                      .side_write_s = NAN};
    seen.progress.last_s = run_s;
    seen.progress.position.step = floor(run_s);
    TEXT_SET(seen.progress.position.counter, "step");
    for (int i = 1; i <= 8; i++)
        seen.progress.curve.points[seen.progress.curve.count++] =
            (struct point){.steps = floor(run_s) * i / 8, .seconds = run_s * i / 8};
    world->polling = false;
    world->saw_blocked = world->conditions & (BLOCKED | SUSPENDED);
    feed(world, (struct job_input){.type = INPUT_OBSERVED, .observation = &seen});
}

static inline void answer_survey(struct world *world)
{
    bool all = world->reach == REACH_ALL;
    struct survey survey = {.answered = all,
                            .complete = all,
                            .works = true,
                            .blocked = all && world->conditions & REMOTE_BLOCKED,
                            .began_s = world->now_s,
                            .worked_s = world->now_s};

    world->surveyed_s = world->now_s;
    world->saw_remote_blocked = survey.blocked;
    feed(world, (struct job_input){.type = INPUT_SURVEYED, .survey = &survey});
}

static inline void answer_sync(struct world *world)
{
    struct sync_result result = {.snoozed_until = NAN};

    world->syncing = false;
    world->store_works = !(world->conditions & STORE_DOWN);
    if (world->store_works && world->conditions & SNOOZED)
        result = (struct sync_result){.snoozed_until = world_epoch + world->now_s + 100, .snooze_s = 100};
    feed(world,
         (struct job_input){.type = INPUT_SYNCED, .code = world->store_works ? 0 : -EIO, .synced = &result});
}

static inline void answer_request(struct world *world)
{
    struct slurm_job_info info = {.label = "7",
                                  .target = "7",
                                  .restart = world->restart,
                                  .requeue_allowed = true,
                                  .batch = true,
                                  .nodes = 2,
                                  .used_s = world->limit_at_s > 0 ? world->now_s - 100 : NAN,
                                  .left_s = world->limit_at_s > 0 ? world->limit_at_s - world->now_s : 0,
                                  .held_by_hand = world->hold == HELD_BY_OTHER};

    TEXT_SET(info.state, world->state);
    if (world->request == EFFECT_QUERY)
        world->code = world->conditions & CONTROLLER_DOWN ? -EIO : world->state[0] ? 0 : -ENOENT;
    if (world->request == EFFECT_READ_GATE)
        world->gate_open = world->code == 0;
    world->checked_just_now = world->request == EFFECT_QUERY && world->code == 0;
    world->requesting = false;
    feed(world, (struct job_input){.type = INPUT_ANSWER,
                                   .code = world->code,
                                   .info = &info,
                                   .settings = &world->settings,
                                   .node = &world_node,
                                   .features = ""});
}

/* Lets one thing happen: 0 to 4 are the answers and the job's end. Returns false if that one is not due. */
static inline bool deliver(struct world *world, int what)
{
    if (what == 0 && world->reach && world->surveyed_s < world->now_s) {
        answer_survey(world);
    } else if (what == 0 && world->polling && !(world->conditions & FOLLOWER_STUCK)) {
        answer_poll(world);
    } else if (what == 1 && world->syncing) {
        answer_sync(world);
    } else if (what == 2 && world->posting) {
        world->posting = false;
        feed(world, (struct job_input){.type = INPUT_POSTED});
    } else if (what == 3 && world->requesting && world->due_s <= world->now_s) {
        answer_request(world);
    } else if (what == 4 && world->end_unsent) {
        world->alive = world->end_unsent = false;
        feed(world, (struct job_input){.type = INPUT_ENDED,
                                       .exit = &(struct step_exit){.status = world->status},
                                       .sent_s = world->now_s});
    } else {
        return false;
    }
    return true;
}

static inline void tick(struct world *world)
{
    world->now_s += 10;
    feed(world, (struct job_input){.type = INPUT_TICK});
}

static inline void happen(struct world *world, unsigned what)
{
    bool runs = text_equal(world->state, "RUNNING") && world->restart == 0;

    world->conditions |= what & ((1U << CONDITION_BITS) - 1);
    if (what & (ENDS | KILLED) && runs) {
        world->state = "COMPLETED";
        world->end_unsent = what & ENDS;
        world->alive = what & ENDS;
    }
    if (what & HELD)
        world->hold =
            world->hold == HELD_BY_US || world->hold == HELD_OVER_OURS ? HELD_OVER_OURS : HELD_BY_OTHER;
    if (what & RELEASED && text_equal(world->state, "PENDING")) {
        world->hold = NOT_HELD;
        world->state = "RUNNING";
    }
    if (what & FORGOTTEN) {
        world->state = "";
        world->end_unsent = world->alive;
    }
    if (what & LATE_REQUEUE && runs && world->job.tries > 0 && job_intends_requeue(&world->job) &&
        world->hold == NOT_HELD) {
        requeue(world);
        world->hold = HELD_BY_US;
    }
    if (what & DISABLED)
        world->settings.enabled = false;
    if (what & CRASH)
        restart_daemon(world);
}

static inline bool next(struct world *world)
{
    for (int what = 0; what < 5; what++)
        if (deliver(world, what))
            return true;
    tick(world);
    return false;
}

/* `plan` is an action for a job that overruns after 200 s; or "move" off its node; or "trial"; or
 * "short", which is like "requeue" for a job that its node can outline. The job has yet to send its claim. */
static inline void world_launch(struct world *world, const char *plan)
{
    bool move = text_equal(plan, "move");
    bool outlined = text_equal(plan, "short");

    json_decref(world->saved);
    memset(world, 0, sizeof(*world));
    settings_init(&world->settings);
    world->settings.enabled = true;
    if (text_equal(plan, "trial")) {
        assert_int_equal(settings_apply(&world->settings, SETTING_STOP_AFTER, "100", ORIGIN_USER, NULL), 0);
    } else if (!move) {
        assert_int_equal(settings_apply(&world->settings, SETTING_EXPECT, "100s", ORIGIN_USER, NULL), 0);
        assert_int_equal(
            settings_apply(&world->settings, SETTING_ACTION, outlined ? "requeue" : plan, ORIGIN_USER, NULL),
            0);
    }
    world->settings.grace_s = 60;
    world->now_s = 100;
    world->state = "RUNNING";
    world->alive = true;
    world->operations_left = -1;
    TEXT_SET(world->claim.errors, "/job.out");
    TEXT_SET(world->claim.missing, move ? "avx512f" : "");
    job_model_init(&world->job, IN_BATCH_JOB, &world->settings, world->now_s, world_epoch + world->now_s);
    world->job.start.job_id = 7;
    world->job.can_survey = true;
    TEXT_SET(world->claim.fingerprint, outlined ? "script-1" : "");
    world->claim.outline = (struct outline){.known = outlined, .cluster = "lab", .cpus = 1};
    feed(world,
         (struct job_input){
             .type = INPUT_STARTED, .sent_s = world->now_s, .text = "n1", .settings_are_sure = outlined});
}

static inline void world_claim(struct world *world)
{
    feed(world, (struct job_input){.type = INPUT_CLAIMED,
                                   .claim = &world->claim,
                                   .sent_s = world->now_s,
                                   .node = &world_node,
                                   .features = ""});
}

static inline void world_start(struct world *world, const char *plan)
{
    world_launch(world, plan);
    world_claim(world);
}

/* With every obstacle gone, a job that is still running at `end_s` finishes. The machine must then finish
 * too. */
static inline void world_finish(struct world *world, double end_s)
{
    world->conditions = 0;
    for (int steps = 0; !world->forgotten; steps++) {
        assert_true(steps < 20000);
        if (world->now_s >= end_s && world->job.phase == PHASE_WATCHING)
            happen(world, ENDS);
        next(world);
        if (world->operations_left == 0)
            restart_daemon(world);
    }
}
