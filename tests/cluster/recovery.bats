#!/usr/bin/env bats
# A new daemon takes over the jobs, and a half-done requeue, of one that was killed.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/faults.bash
source "$BATS_TEST_DIRNAME/faults.bash"

has_died() {
    [[ -d fired ]] && has_gone "$(daemon_pid)"
}

has_died_or_let_go() {
    has_died || is_let_go "$1"
}

# kill_at_each CALLS LEAST: once a requeue is announced, kills the daemon as it enters the first of these system
# calls; then, with a new job, at the second; and so on until a requeue gets through.
kill_at_each() {
    local job nth died=yes
    wrap_scontrol none true
    for ((nth = 1; ${#died}; nth++)); do
        echo "killing the daemon at call $nth of $1"
        write_wrapper '*"now being requeued"*' "setsid strace -qq -o /dev/null -e trace='$1' \
            -e inject='$1':signal=KILL:when=$nth -p \$PPID 2>/dev/null &
            while grep -q 'TracerPid:.0' /proc/\$PPID/status; do sleep 0.02; done"
        job=$(runaway)
        await has_died_or_let_go "$job"
        has_died || died=
        stop_daemon n1 KILL
        DAEMON_PATH=$PWD/wrapper:$PATH start_daemon n1
        was_requeued_once "$job"
        scancel "$job"
    done
    ((nth > $2))
}

@test "killed before each change of the state on disk" {
    kill_at_each '/^(rename|unlink)' 6
}

@test "killed before each program that a requeue runs" {
    kill_at_each '/^(clone|fork)' 6
}

@test "killed while the output is copied, a new daemon leaves no half copy" {
    wrap_scontrol 'requeuehold*' '/usr/bin/scontrol "$@"; kill -KILL $PPID; exit'
    job=$(runaway)
    await has_died
    # The helper dies with its daemon just before it would give the copy its name.
    stop_daemon n1
    strace -f -qq -o /dev/null -e trace=fchown -e inject=fchown:signal=STOP \
        prebench-watchdogd --config "$PREBENCH_CONF" --node n1 2>/dev/null 3>&- &
    tracer=$!
    await compgen -G "slurm-$job.out.*"
    kill -KILL "$(pgrep -P $tracer)"
    wait $tracer || true
    start_daemon n1
    was_requeued_once "$job"
}

@test "killed just after the release, a new daemon leaves a later hold alone" {
    wrap_scontrol 'release*' "/usr/bin/scontrol \"\$@\"; touch $PWD/released; exec sleep infinity"
    job=$(runaway)
    await test -e released
    stop_daemon n1 KILL
    as scontrol hold "$job"
    start_daemon n1
    await refute compgen -G "$LAB/state/n1/runs/*"
    same "$(field "$job" Reason) $(field "$job" RestartCnt)" "JobHeldUser 1"
}

@test "a job that its user released while no daemon ran keeps its rerun's output to itself" {
    wrap_scontrol 'requeuehold*' '/usr/bin/scontrol "$@"; kill -KILL $PPID; exit'
    job=$(runaway)
    await has_died
    await is "$job" PENDING
    as scontrol release "$job"
    await is "$job" COMPLETED
    start_daemon n1
    await_record "$job"
    same "$(report "$job" 'map([.outcome, .kept])') $(echo slurm-*)" "[[\"stopped\",[]]] slurm-$job.out"
}

@test "a job that ended while no daemon ran is recorded, though another process has its pid" {
    job=$(submit -w n1 --prebench-workload=w --prebench-stall=60s --prebench-action=cancel "$GATE")
    await as prebench status "$job"
    stop_daemon n1 KILL
    stepd=$(jq '.roots[0].pid' "$LAB"/state/n1/runs/*)
    as touch go
    await test ! -e "/proc/$stepd"
    # The cluster has a PID namespace of its own.
    until [[ ${heir-} == "$stepd" ]]; do
        [[ ! ${heir-} ]] || kill "$heir"
        echo $((stepd - 1)) >/proc/sys/kernel/ns_last_pid
        sleep 1000 3>&- &
        heir=$!
    done
    start_daemon n1
    await_record "$job"
    same "$(report "$job" 'map([.outcome, .events])')" '[["unknown",[]]]'
    kill "$heir"
}

@test "a stall that outlasts a daemon is not told or acted on again, and the next one is" {
    job=$(submit -w n1 --prebench-stall=1s --prebench-action=signal:USR1 \
        "trap '' USR1; echo up; $GATE; echo on; sleep infinity")
    await alerted "$job" act/signal
    stop_daemon n1 KILL
    start_daemon n1
    await_elapsed "$job" "$(report "$job" 'last.total_s + 6')"
    same "$(alerts "$job")" "stalled/act/signal stalled/warn/none"
    as touch go
    await alerted "$job" "stalled/act/signal stalled/act/signal stalled/warn/none stalled/warn/none"
}

@test "a damaged or newer state file is named and left, and other jobs are taken over" {
    job=$(submit -w n1 --prebench=on "$GATE")
    await as prebench status "$job"
    stop_daemon n1 KILL
    jq '.version = 2' "$LAB"/state/n1/runs/* >newer.json
    head -c 100 newer.json >cut.json
    cp newer.json cut.json "$LAB/state/n1/runs"
    start_daemon n1
    logged "cannot take over a job: cut.json is damaged"
    logged "cannot take over a job: .*format version 2"
    as touch go
    await_record "$job"
    same "$(report "$job" last.outcome)" finished
    cmp newer.json "$LAB/state/n1/runs/newer.json"
}

@test "a second daemon for one node is refused, and the first goes on" {
    run -1 prebench-watchdogd --config "$PREBENCH_CONF" --node n1
    contains "$output" "another daemon"
    prebench check --node n1
}
