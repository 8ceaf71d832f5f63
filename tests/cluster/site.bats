#!/usr/bin/env bats
# What admins rely on: reloading, the off switch, the brake, metrics and the summary.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/alerts.bash
source "$BATS_TEST_DIRNAME/alerts.bash"

# How the job's action was explained.
response() {
    jq -rs --arg job "$1" 'map(select(.job == $job and .level == "act")) | first.response' "$LAB/alerts"
}

@test "a reload applies to running jobs, and a bad policy leaves the old one in force" {
    NODES=n1 policy <<<"metrics = $LAB/%n.prom"
    cp "$PREBENCH_CONF" good.conf
    job=$(submit -w n1 --prebench=on "$HANG")
    await grep "job $job: watching" "$LAB/watchdogd-n1.log"

    printf 'stall = 1s\naction = cancel\npol = 1s\n' >>"$PREBENCH_CONF"
    reload n1 "keeping the old policy: .*prebench.conf:[0-9]*: unknown key 'pol'"
    await grep -x 'prebench_policy_stale 1' "$LAB/n1.prom"
    sed 's|/state/|/moved/|' good.conf >"$PREBENCH_CONF"
    reload n1 "keeping the old policy: a new state_dir needs a restart"
    cp good.conf "$PREBENCH_CONF"
    await_elapsed "$job" 3
    same "$(alerts "$job")" ""

    printf 'stall = 1s\naction = cancel\n' >>"$PREBENCH_CONF"
    reload n1 "reloaded the policy"
    await acted "$job" cancel
    await grep -x 'prebench_policy_stale 0' "$LAB/n1.prom"
}

@test "the off switch spares running jobs, and lets new ones on an idle node start untouched" {
    policy <<<"[alerts]
mail = $SMTP"
    job=$(submit -w n1 --prebench-stall=1s --prebench-action=cancel 'for ((i = 0; ; i++)); do echo "step $i"; [[ -e go ]] && sleep infinity; sleep 0.1; done')
    await_elapsed "$job" 0
    run -1 as prebench off
    contains "$output" "only root or watcher"
    prebench off bad upgrade
    contains "$(as prebench check)" "off for the whole cluster: bad upgrade"
    await grep "switched off" "$LAB/watchdogd-n1.log"
    as touch go
    await acted "$job" flag
    contains "$(response "$job")" "because an admin has switched prebench off"
    is "$job" RUNNING

    # No CPU has both, so prebench would refuse this.
    run -0 as srun -p crowd -w n2 --prebench-require=xop,amx_tile echo ran
    contains "$output" "switched prebench off, so this job runs without it: bad upgrade"
    await outboxes_are_empty
    same "$(got mail length)" 0

    prebench on
    await refute as srun -p crowd -w n2 --prebench-require=xop,amx_tile true
}

@test "the policy's switch overrides every section and option, with no store" {
    NODES=n1 policy <<<"switch = off
[user user1]
enabled = on
locked = enabled"
    rm -r "$LAB/store"
    run -0 as srun -p crowd -w n1 --prebench-require=xop,amx_tile echo ran
    contains "$output" "switched prebench off"
}

@test "stalls on one node brake another's requeues" {
    policy <<<"brake_jobs = 4"
    first=$(submit -w n1 --prebench-stall=1s --prebench-action=cancel "$HANG")
    await acted "$first" cancel
    many=$(submit -w n1 --array=1-2 --prebench-stall=1s "$HANG")
    await acted "${many}_1" flag
    await acted "${many}_2" flag
    await outboxes_are_empty

    job=$(submit -w n2 --prebench-stall=1s --prebench-action=requeue "$HANG")
    await acted "$job" flag
    contains "$(response "$job")" "many jobs have stalled at once"
    is "$job" RUNNING
    # One user's stalls alone do not brake another's jobs.
    other=$(cd "$LAB/work/user2" && AS=user2 submit -w n2 --prebench-stall=1s --prebench-action=cancel "$HANG")
    await acted "$other" cancel
}

@test "the brake holds when it cannot be read, though the user's own folder works" {
    NODES=n1 policy <<<"[alerts]
retry_after = 0.2s"
    await test -d "$LAB/store/site/nodes"
    install -d -m 500 -o watcher "$LAB/store/site/stalls"
    job=$(submit -w n1 --prebench-stall=1s --prebench-action=requeue "$HANG")
    await acted "$job" flag
    contains "$(response "$job")" "the site's folder in the store cannot be used"
    is "$job" RUNNING
    # What could not be filed has waited, and so has the action.
    chmod 700 "$LAB/store/site/stalls"
    await acted "$job" requeue
    await outboxes_are_empty
    same "$(prebench summary --json | jq -c '.total | [.runs, .stopped]')" "[1,1]"
}

@test "metrics and the summary count what was stopped, flagged, and flagged wrongly" {
    policy <<<"metrics = $LAB/%n.prom"
    await test -s "$LAB/n1.prom"
    as mkfifo gate
    stopped=$(submit -w n1 -t 2:00:00 -c "$(nproc --all)" --prebench-workload=a --prebench-stall=1s --prebench-action=cancel "$HANG")
    flagged=$(submit -w n1 --prebench-workload=a --prebench-stall=1s "$HANG")
    healthy=$(submit -w n2 --prebench-workload=b --prebench-stall=1s "echo begun; read -r <gate")
    await acted "$flagged" flag
    await acted "$healthy" flag
    await recorded "$stopped"
    await grep -x 'prebench_jobs{level="act"} 1' "$LAB/n1.prom"
    echo >gate
    scancel "$flagged"
    await recorded "$flagged"
    await recorded "$healthy"
    await outboxes_are_empty

    await grep -x 'prebench_jobs{level="act"} 0' "$LAB/n1.prom"
    promtool check metrics <"$LAB/n1.prom"
    same "$(grep '^prebench_events_total.* [1-9]' "$LAB/n1.prom" | cut -d '{' -f 2 | sort | xargs)" \
        "kind=stalled,action=cancel} 1 kind=stalled,action=flag} 1 kind=stalled,action=none} 2"
    summary() { prebench summary --json | jq -c "$1"; }
    same "$(summary '.total | [.runs, .stopped, .flagged, .flagged_finished]')" "[3,1,2,1]"
    same "$(summary '[.by_node, .by_user, .by_workload | map([.node // .workload // .user, .runs])]')" \
        '[[["n1",2],["n2",1]],[["user1",3]],[["a",2],["b",1]]]'
    same "$(summary '.total | .saved_node_hours > 1.9 and .saved_node_hours < 2 and .would_save_node_hours > 0')" true
    same "$(summary '.by_workload[1] | [.would_save_node_hours == 0, .would_lose_node_hours > 0]')" "[true,true]"
    contains "$(prebench summary)" "1 stopped, which saved up to 2.0 node-hours"
    same "$(as prebench summary --json | jq -c '[.scope, .total.runs]')" '["own",3]'
    stop_daemon n1
    refute test -e "$LAB/n1.prom"
}
