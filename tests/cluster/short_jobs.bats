#!/usr/bin/env bats
# Jobs that end within seconds, with the shipped poll.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
export POLL=10s NODES=n1

# Like `policy`. Each of Slurm's commands that the daemon or the plugin runs is named in the file "calls".
counting_policy() {
    local command
    mkdir -p counting
    for command in squeue scontrol sinfo; do
        printf '#!/bin/sh\necho %s >>%s\nexec %s "$@"\n' $command "$PWD/calls" "$(command -v $command)" >counting/$command
    done
    chmod +x counting/*
    install -m 666 /dev/null calls
    DAEMON_PATH=$PWD/counting:$PATH policy
}

# Runs a script, an array's task and a lone srun, and prints their records without what differs from run to run.
records_of_short_jobs() {
    local job jobs=()
    jobs+=("$(submit -w n1 -n1 -J one --export=NONE --prebench-workload=w 'echo done')")
    jobs+=("$(submit -w n1 -c1 -p main --array=3 --prebench=on 'exit 3')_3")
    jobs+=("$(as srun -w n1 -p crowd --prebench=on printenv SLURM_JOB_ID)")
    for job in "${jobs[@]}"; do
        await_record "$job"
        report "$job" "last | [.job == \"$job\", .cluster, .user, .job_name, .restart, .workload, .action, .outcome,
            .exit_status, .configuration, .booking, .features]"
    done
}

@test "a short job makes no call to the controller, and gets the record that the controller would give it" {
    (($(sinfo -h -n n1 -p main -o '%X * %Y') > 1)) || skip "it needs two cores"
    counting_policy </dev/null
    records_of_short_jobs >outlined
    same "$(<calls)" ""
    counting_policy <<<$'[qos other]\naction = cancel'
    records_of_short_jobs >asked
    same "$(xargs <calls)" "squeue squeue squeue"
    same "$(<outlined)" "$(<asked)"
    same "$(jq -r '.[7]' asked | xargs)" "finished failed finished"
}

@test "the record says whether the job had its node to itself" {
    for option in --exclusive --exclusive=user -n1; do
        job=$(submit -w n1 -p main "$option" --prebench=on true)
        await_record "$job"
        report "$job" last.booking.sharing >>sharing
    done
    same "$(xargs <sharing)" "exclusive shared shared"
}

@test "a short job's follower files its record, or hands it back if the store refuses" {
    strace -f -e trace=execveat -o trace -p "$(<"$LAB/watchdogd-n1.pid")" 2>attached 3>&- &
    await grep attached attached
    job=$(submit -w n1 -n1 --prebench=on true)
    await_record "$job"
    kill $!
    wait $! || true
    same "$(grep -o '"prebench-helper", "\(follow\|file\)"' trace)" '"prebench-helper", "follow"'
    chmod 0 "$LAB/store"
    job=$(submit -w n1 -n1 --prebench=on true)
    await grep "job $job: its record waits in the state folder" "$LAB/watchdogd-n1.log"
    chmod 1777 "$LAB/store"
    stop_daemon n1
    start_daemon n1
    await_record "$job"
}

@test "a script can snooze itself in its first line" {
    job=$(submit -w n1 --prebench=on 'prebench snooze $SLURM_JOB_ID 1h && touch snoozed')
    await_record "$job"
    [[ -e snoozed ]]
}

@test "sbatch asks the controller nothing to tell what whole cores cost" {
    counting_policy </dev/null
    PATH=$PWD/counting:$PATH run -0 submit --hold --prebench-bind=cores true
    contains "$output" "the job is charged for all of them"
    same "$(<calls)" ""
}
