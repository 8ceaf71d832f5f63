#!/usr/bin/env bats
# This build carries on from what the previous release left: its store, its state folder, its alerts and its jobs.
# As with a package, the files of one prefix are replaced while Slurm and the jobs go on.
# The previous release watches no job under contain_spank.
# site: slurmdbd
# shellcheck disable=SC2016,SC2030,SC2031 # jobs expand their own variables, and each test sets its own job
# shellcheck source=tests/cluster/faults.bash
source "$BATS_TEST_DIRNAME/faults.bash"
# shellcheck source=tests/cluster/alerts.bash
source "$BATS_TEST_DIRNAME/alerts.bash"

# install_build previous|current [PATH]
install_build() {
    cp -alT --remove-destination "$PREFIX/../$1/${2:-.}" "$PREFIX/${2:-.}"
}

# Starts the previous release, with the lines of policy on standard input.
start_previous() {
    [[ -d $PREFIX/../previous ]] || {
        echo "the previous release is not built: see what tests/upgrade/build-previous has said"
        return 1
    }
    install_build previous
    policy
}

upgrade() {
    stop_daemon n1
    install_build current
    start_daemon n1
}

has_died() {
    [[ -d fired ]] && has_gone "$(daemon_pid)"
}

# Only the previous release's state file is ever read here, to show that a test starts where it says.
left_in() {
    same "$(jq -r .phase "$LAB"/state/n1/runs/*)" "$1"
}

# die_at PATTERN SCRIPT: starts a runaway, and waits until SCRIPT has killed the previous daemon at that scontrol.
die_at() {
    start_previous </dev/null
    wrap_scontrol "$@"
    job=$(runaway)
    await has_died
}

reran_once() {
    await is "$1" COMPLETED
    await_record "$1" 2
    same "$(field "$1" RestartCnt)" 1
    same "$(report "$1" 'map([.outcome, (.events | map(select(.level == "act").action))])')" \
        '[["stopped",["requeue"]],["finished",[]]]'
    same "$(echo "slurm-$1.out".*)" "slurm-$1.out.attempt-1"
    same "$(report "$1" 'first.kept[].text')" "$PWD/slurm-$1.out.attempt-1"
    grep -x "${2:-step 0}" "slurm-$1.out.attempt-1"
    contains "$(head -n 1 "slurm-$1.out")" "this is a rerun: attempt 1"
    await alerted "$1" act/requeue
    [[ $(alerts "$1") != *act/*act/* ]]
}

@test "a requeue that was decided but not yet sent is finished" {
    die_at 'requeuehold*' 'kill -KILL $PPID; exit 1'
    left_in acting
    upgrade
    reran_once "$job"
}

@test "a requeue that was sent but not yet noted is finished, and not sent again" {
    die_at 'requeuehold*' '/usr/bin/scontrol "$@"; kill -KILL $PPID; exit'
    left_in acting
    upgrade
    reran_once "$job"
}

@test "a requeue whose job was still ending is finished" {
    start_previous </dev/null
    # The attempt cannot end while its slurmstepd is stopped.
    wrap_scontrol 'requeuehold*' "jq '.roots[0].pid' $LAB/state/n1/runs/* >$PWD/stepd; kill -STOP \$(<$PWD/stepd)"
    job=$(runaway)
    await left_in draining
    stop_daemon n1 KILL
    kill -CONT "$(<stepd)"
    left_in draining
    upgrade
    reran_once "$job"
}

@test "a requeue whose output was half saved is finished, and leaves one copy" {
    die_at 'requeuehold*' '/usr/bin/scontrol "$@"; kill -KILL $PPID; exit'
    stop_daemon n1
    strace -f -qq -o /dev/null -e trace=fchown -e inject=fchown:signal=STOP \
        prebench-watchdogd --config "$PREBENCH_CONF" --node n1 2>/dev/null 3>&- &
    tracer=$!
    await compgen -G "slurm-$job.out.*"
    kill -KILL "$(pgrep -P $tracer)"
    wait $tracer || true
    left_in keeping
    upgrade
    reran_once "$job"
}

@test "a requeue that lacked only its release is finished" {
    die_at 'release*' 'kill -KILL $PPID; exit 1'
    left_in releasing
    is_held "$job"
    upgrade
    reran_once "$job"
}

@test "a running job stays watched, and when it hangs it is requeued" {
    start_previous </dev/null
    job=$(submit -w n1 --prebench-workload=w --prebench-stall=8s --prebench-action=requeue '
        [[ $SLURM_RESTART_COUNT ]] && exit
        for ((i = 0; ; i++)); do echo "step $i"; [[ -e go ]] && break; sleep 0.1; done
        srun echo "a step of the new plugin"; sleep infinity')
    calm=$(submit -w n1 --prebench-workload=calm "$GATE; exit 3")
    await_elapsed "$job" 1
    await_elapsed "$calm" 1
    started=$(report "$job" first.started)
    upgrade
    as touch go
    reran_once "$job" "a step of the new plugin"
    same "$(report "$job" first.started)" "$started"
    await_record "$calm"
    same "$(report "$calm" 'map([.outcome, .exit_status])')" '[["failed",3]]'
}

@test "the previous plugin has a hung job requeued by this daemon" {
    start_previous </dev/null
    upgrade
    install_build previous lib
    job=$(submit -w n1 --prebench-workload=w --prebench-stall=8s --prebench-action=requeue "srun bash -c '$HANG'")
    reran_once "$job" begun
}

# Succeeds if every value of the first JSON file is in the second, at the same place. New keys are allowed.
keeps_values() {
    same "$(jq -nc --slurpfile old "$1" --slurpfile new "$2" \
        '[$old | tostream | select(length == 2) | . as [$path, $value] | select($new | getpath($path) != $value)]')" "[]"
}

read_store() {
    as prebench baseline list --json >"$1.baselines"
    as prebench baseline export >"$1.runs"
    as prebench report "$good" --json >"$1.good"
    as prebench report "$job" --json >"$1.stopped"
    prebench summary --json | jq 'del(.since, .until)' >"$1.incidents"
}

@test "records, baselines and incidents read the same, the baseline is used, and queued alerts arrive once" {
    echo 451 >"$GOT/mail.answer"
    echo 503 >"$GOT/http.answer"
    MIN_LIMIT=3s start_previous <<POLICY
[alerts]
mail = $SMTP
mail_level = act
webhook = $WEB/hook
retry_after = 0.1s
POLICY
    good=$(submit -w n1 --prebench-workload=w 'for i in {1..10}; do echo "step $i"; sleep 0.1; done')
    await_record "$good"
    job=$(submit -w n1 --prebench-workload=w --prebench-action=cancel "$RUNAWAY")
    await_record "$job"
    await arrived mail.tries 'length > 0'
    await arrived http.tries 'length > 0'
    has_incident() { [[ $(prebench summary --json) == *overrun* ]]; }
    await has_incident
    stop_daemon n1
    refute outboxes_are_empty
    read_store old

    rm "$GOT"/{mail,http}.answer
    upgrade
    await outboxes_are_empty
    same "$(got http 'map(.body | [.job_id, .level, .action]) | sort')" "[[$job,\"act\",\"cancel\"],[$job,\"warn\",\"none\"]]"
    same "$(got mail 'map(.to)')" '[["user1"]]'
    contains "$(got mail '.[].headers.Subject')" "Job $job on lab was cancelled"
    read_store new
    for part in baselines runs good stopped incidents; do
        [[ -s old.$part ]]
        keeps_values "old.$part" "new.$part"
    done
    same "$(wc -l <new.runs)" 2

    job=$(submit -w n1 --prebench-workload=w --prebench-action=cancel "$RUNAWAY")
    await_record "$job"
    same "$(report "$job" 'map([.outcome, .outlook.baseline_runs])')" '[["stopped",1]]'
}
