#!/usr/bin/env bats
# A new daemon takes over the jobs, and a half-done requeue, of one that was killed.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# wrap_scontrol VERB SCRIPT: n1's daemon runs SCRIPT, once, in place of that scontrol command.
wrap_scontrol() {
    mkdir wrapper
    printf '#!/bin/bash\n[[ $1 == %s ]] && mkdir %s/fired 2>/dev/null && { %s; }\nexec /usr/bin/scontrol "$@"\n' \
        "$1" "$PWD" "$2" >wrapper/scontrol
    chmod +x wrapper/scontrol
    stop_daemon n1
    DAEMON_PATH=$PWD/wrapper:$PATH start_daemon n1
}

requeues_once_across_a_restart() {
    local job
    job=$(submit -w n1 --prebench-expect=1s --prebench-action=requeue "$RUNAWAY")
    await test -d fired
    await has_gone "$(cat "$LAB/watchdogd-n1.pid")"
    start_daemon n1
    await_record "$job" 2
    same "$(field "$job" RestartCnt) $(alerts "$job")" "1 overrun/act/requeue overrun/warn/none"
    same "$(echo slurm-*)" "slurm-$job.out slurm-$job.out.attempt-1"
    same "$(head -n 1 "slurm-$job.out.attempt-1")" "step 0"
}

@test "killed just before the requeue" {
    wrap_scontrol requeuehold 'kill -KILL $PPID; exit 1'
    requeues_once_across_a_restart
}

@test "killed just after the requeue" {
    wrap_scontrol requeuehold '/usr/bin/scontrol "$@"; kill -KILL $PPID; exit'
    requeues_once_across_a_restart
}

@test "killed just before the release" {
    wrap_scontrol release 'kill -KILL $PPID; exit 1'
    requeues_once_across_a_restart
}

@test "a requeue that took effect but reported failure is completed, not repeated" {
    wrap_scontrol requeuehold '/usr/bin/scontrol "$@"; echo Socket timed out >&2; exit 1'
    job=$(submit -w n1 --prebench-expect=1s --prebench-action=requeue "$RUNAWAY")
    await_record "$job" 2
    same "$(field "$job" RestartCnt) $(alerts "$job")" "1 overrun/act/requeue overrun/warn/none"
}

@test "a release that fails is told, and tried again" {
    wrap_scontrol release 'echo Unable to contact slurm controller >&2; exit 1'
    job=$(submit -w n1 --prebench-expect=1s --prebench-action=requeue "$RUNAWAY")
    await_record "$job" 2
    alerted "$job" release_failed/act/hold
}

@test "a job that ended while no daemon ran is recorded, and feeds no baseline" {
    job=$(submit -w n1 --prebench-workload=w "$GATE")
    await as prebench status "$job"
    stop_daemon n1 KILL
    as touch go
    await is "$job" COMPLETED
    start_daemon n1
    await_record "$job"
    same "$(report "$job" last.outcome)" unknown
}

@test "a second daemon for one node is refused, and the first goes on" {
    run -1 prebench-watchdogd --config "$PREBENCH_CONF" --node n1
    contains "$output" "another daemon"
    prebench check --node n1
}
