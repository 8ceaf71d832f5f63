#!/usr/bin/env bats
# prebench run
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; `run` sets stderr
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"
# Some commands here never end unless they are stopped.
export BATS_TEST_TIMEOUT=120

@test "input, output and exit status are passed on unchanged" {
    head -c 3000000 /dev/urandom >data
    prebench run -- cat <data >copy
    cmp data copy
    run -7 --separate-stderr prebench run sh -c 'echo out; echo err >&2; exit 7'
    same "$output $stderr" "out err"
    run -139 prebench run -- sh -c 'kill -SEGV $$'
    same "$(runs 'map(.outcome) | sort')" '["failed","failed","finished"]'
}

@test "a command that cannot be run is named, and not recorded" {
    run -127 prebench run -- ./missing
    contains "$output" "cannot run ./missing: No such file"
    same "$(runs length)" 0
}

@test "a stalled command is stopped with all that it started" {
    run -124 --separate-stderr prebench run --stall=0.5s --action=cancel -- \
        bash -c '(setsid sleep 999 & echo $! >orphan); trap "" TERM; echo step 1; while :; do sleep 1; done'
    same "$output" "step 1"
    contains "$stderr" "stalled: no progress for"
    refute kill -0 "$(cat orphan)"
    same "$(runs 'map(.outcome)')" '["stopped"]'
}

@test "by default a runaway is flagged, and a flagged run that ends well is learned" {
    # shellcheck disable=SC2094 # the command waits for our message
    prebench run --workload=w --expect=0.2s -- bash -c 'until grep -qs "action:" err; do sleep 0.1; done' 2>err
    same "$(runs 'map([.outcome, (.events | map("\(.kind)/\(.action)"))])')" '[["finished",["overrun/none","overrun/flag"]]]'
}

@test "a good run is the baseline of the next" {
    prebench run --workload=w -- sleep 0.3
    run -124 prebench run --workload=w --min-limit=0 --action=cancel -- \
        bash -c 'for ((i = 0; ; i++)); do echo "step $i"; sleep 0.02; done'
    contains "$output" "that is typical of 1 good run of this workload"
}

@test "a signal is sent once, and the command's own status is kept if it handles it" {
    run -3 prebench run --stall=0.3s --action=signal:USR1 -- bash -c 'trap "exit 3" USR1; sleep 999 & wait'
    same "$(runs 'map(.outcome)')" '["stopped"]'
}

@test "the log of a program that ends before the first poll is still found" {
    prebench run --poll=1h -- sh -c 'fake-gaussian crash 3 20 0.1 >out.log; true'
    same "$(runs 'map([.outcome, .position.app])')" '[["failed","gaussian"]]'
}

@test "a watched file is progress" {
    run -0 prebench run --stall=3s --action=cancel --watch='a*.txt' -- \
        bash -c 'for i in {1..45}; do echo "step $i" >>a1.txt; sleep 0.1; done'
    same "$output" ""
}

@test "a running command has a status, can be snoozed, and passes on a signal" {
    prebench run --stall=1h -- bash -c 'trap "exit 0" TERM; touch up; while :; do sleep 0.1; done' 3>&- &
    pid=$!
    await test -e up
    await prebench status "run-$pid"
    prebench snooze "run-$pid" 1h
    await bash -c 'prebench status | grep snoozed'
    kill $pid
    wait $pid
    contains "$(prebench report "run-$pid")" "Outcome:   stopped"
    same "$(prebench status --json | jq -c .jobs)" "[]"
}

@test "a reader that pauses does not make the command stalled" {
    prebench run --stall=2s --action=cancel -- seq 500000 2>err | (sleep 4 && wc -l >count)
    same "$(cat count err)" 500000
}

@test "a child that outlives the command neither holds us up nor loses its output" {
    prebench run -- bash -c '(until [[ -e go ]]; do sleep 0.1; done; echo late) 3>&- & echo early' >out
    touch go
    await grep late out
    same "$(cat out)" $'early\nlate'
}

@test "the CPUs are calibrated once, and the record says how fast they were" {
    prebench run --calibrate=on true
    cache=$(cat store/user-*/host-*/calibration.json)
    same "$(jq '.cores | length' <<<"$cache")" "$(prebench calibrate --json | jq '.per_core | length')"
    same "$(runs 'first.calibration | .time > 0 and (.condition == "fine") == (.core_gflops > 0)')" true
    prebench run --calibrate=fresh true
    refute cmp -s store/user-*/host-*/calibration.json <<<"$cache"
}

@test "on a terminal the command has a terminal" {
    contains "$(script -qec "prebench run -- sh -c 'test -t 1 && echo terminal'" /dev/null </dev/null)" terminal
}

@test "with no policy the store is in the user's state folder; a broken store stops nothing" {
    [[ ! -e /etc/prebench/prebench.conf ]] || skip "this machine has a site policy"
    PREBENCH_CONF='' XDG_STATE_HOME=$PWD/state prebench run --workload=w true
    test -d "state/prebench/user-$EUID/workloads/w"
    touch store
    run -0 prebench run echo fine
    contains "$output" "this run is not recorded"
}

@test "--record hands a run to another store, with where it ran" {
    KUBERNETES_SERVICE_HOST=none prebench run --workload=w --record=- -- printf 'no line end' >log
    prebench run --workload=w --record=runs --environment=cloud --build=avx2 -- sh -c 'test "$PREBENCH_BUILD" = avx2'
    same "$(head -n 1 log)" "no line end"
    rm -r store
    tail -n 1 log | prebench baseline import -
    prebench baseline import runs
    same "$(runs 'map([.outcome, .configuration.environment, .configuration.build])')" \
        '[["finished","kubernetes",""],["finished","cloud","avx2"]]'
    run -2 prebench run --record=missing/runs -- touch ran
    refute test -e ran
}

@test "a trial that is cut short feeds no baseline, even if it exits well, and is extrapolated" {
    run -124 prebench run --workload=w --stop-after=5 --progress='step (\d+) of (\d+)' -- \
        bash -c 'trap "exit 0" TERM; for i in {1..10000}; do echo "step $i of 10000"; sleep 0.1; done'
    contains "$output" "this trial is cut short at progress"
    same "$(runs 'map([.outcome, .exit_status, .trial.cut_short])')" '[["stopped",0,true]]'
    same "$(prebench baseline list --json | jq -c '.baselines | map(.runs)')" "[0]"
    same "$(prebench advise w --json | jq -c '.fastest | [.standing, .total_s > 100, .sbatch]')" '["extrapolated",true,""]'
}

@test "a policy cannot cut runs short" {
    echo 'stop_after = 2' >>"$PREBENCH_CONF"
    prebench run --progress='step (\d+)' -- bash -c 'for i in {1..8}; do echo "step $i"; sleep 0.1; done'
}

@test "a counter to stop after must be some profile's, which may be the user's own" {
    run -2 prebench run --stop-after=stage2:3 -- touch ran
    contains "$output" "no program counts 'stage2'"
    refute test -e ran
    mkdir -p .config/prebench/profiles
    printf '[profile]\nsignature = ^Mine\ncounters = stage2\n' >.config/prebench/profiles/mine.profile
    prebench run --stop-after=stage2:3 true
    prebench run --stop-after=progress:3 true
}

@test "PREBENCH_THREADS is set where no quota is lower than the CPUs too" {
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    same "$(PREBENCH_THREADS=9 taskset -c "$cpu" prebench run printenv PREBENCH_THREADS)" 1
}

@test "the report says where the expected time came from" {
    prebench run --workload=w --expect=1h true
    contains "$(prebench report "$(runs 'last.job')")" "(as given)"
    prebench run --workload=w true
    contains "$(prebench report "$(runs 'last.job')")" "(1 good run)"
    prebench run --workload=w --expect=1h true
    contains "$(prebench report "$(runs 'last.job')")" "(as given)"
}

@test "a forgotten run is no longer said to feed the baseline" {
    prebench run --workload=w true
    job=$(runs 'last.job')
    contains "$(prebench report "$job")" "it feeds the baseline"
    prebench baseline forget w
    prebench report "$job" >text
    prebench report "$job" --html page.html
    grep -qF "<dt>Outcome</dt>" page.html
    refute grep "feeds the baseline" text page.html
}

@test "a fault in the policy does not keep a user from snoozing" {
    prebench run -- bash -c 'until [[ -e go ]]; do sleep 0.1; done' 3>&- &
    pid=$!
    await prebench status "run-$pid"
    echo 'speed = 1' >>"$PREBENCH_CONF"
    run prebench snooze "run-$pid" 1h
    touch go
    wait $pid
    same "$status" 0
    contains "$output" "unknown key 'speed'"
    contains "$output" "will be left alone"
}

@test "a command that is stopped first gets its checkpoint signal, and time to save" {
    run -124 prebench run --stall=1s --action=cancel --checkpoint=USR1@1m -- \
        bash -c 'trap "sleep 1; echo saved; exit" USR1; echo step 1; sleep 1000'
    contains "$output" saved
}
