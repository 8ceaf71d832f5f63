#!/usr/bin/env bats
# Jobs with stand-in GPUs, which Slurm allocates.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
GPUS=$LAB/gpus
REPAIR=repair

nodes_have_gpus() {
    [[ $(sinfo -h -p main -t idle -o '%D %G') == "2 gpu:2" ]]
}

setup_file() {
    "$BATS_TEST_DIRNAME/../gpu/stand-in" "$GPUS"
    stop_slurm slurmctld slurmd-n1 slurmd-n2
    sed -i 's/^NodeName=.*/& Gres=gpu:2/; $a GresTypes=gpu' "$SLURM_CONF"
    echo 'Name=gpu File=/dev/nvidia[0-1]' >"$LAB/gres.conf"
    slurmctld -c 3>&-
    slurmd -N n1 3>&-
    slurmd -N n2 3>&-
    await nodes_have_gpus
}

repair() {
    echo fine >"$GPUS/driver"
    echo 0 | tee "$GPUS"/nvidia{0,1}/use >/dev/null
    : >"$GPUS/starts"
}

# The site's limit stops a job only if the job is idle.
stop_idle_jobs() {
    policy <<<$'[defaults]\nstall = 2s\naction = cancel'
}

# sleeper DEVICE [OPTION...]
sleeper() {
    submit --prebench=on "${@:2}" "exec 9<$1; echo started; exec sleep infinity"
}

@test "a job whose CPU sleeps is left alone while its GPU works or cannot be asked, and is stopped when the GPU rests" {
    stop_idle_jobs
    echo 90 >"$GPUS/nvidia0/use"
    echo unsupported >"$GPUS/nvidia1/use"
    working=$(sleeper /dev/nvidia0)
    unknown=$(sleeper /dev/nvidia1)
    await_elapsed "$working" 7
    await_elapsed "$unknown" 7
    same "$(alerts "$working"), $(alerts "$unknown")" "stalled/warn/none, stalled/warn/none"
    same "$(cut -d ' ' -f 2 "$GPUS/starts" | xargs)" "$(id -u user1) $(id -u user1)"
    contains "$(as prebench report "$working")" "1 of 1 seen at work (Stand-in GPU); mean use 90%"
    contains "$(as prebench report "$unknown")" "use unknown, since the driver gives no figure of use for nvidia1"
    echo 0 >"$GPUS/nvidia0/use"
    await is "$working" CANCELLED
    is "$unknown" RUNNING
    scancel "$unknown"
    while read -r pid _; do await has_gone "$pid"; done <"$GPUS/starts"
}

@test "a hung driver is named, is asked by one process, and holds up neither the job's end nor another job" {
    stop_idle_jobs
    echo hung >"$GPUS/driver"
    stuck=$(sleeper /dev/nvidia0 -w n1)
    other=$(sleeper /dev/null -w n1)
    await is "$other" CANCELLED
    await_elapsed "$stuck" 8
    same "$(alerts "$stuck") $(wc -l <"$GPUS/starts")" "stalled/warn/none 1"
    contains "$(<"slurm-$stuck.out")" "whether its GPU works is unknown, since the GPU's driver does not answer"
    scancel "$stuck"
    await_record "$stuck"
    contains "$(report "$stuck" last.gpus.cause)" "does not answer"
}

@test "an allocated GPU that stays unused is a warning" {
    MIN_LIMIT=2s policy <<<$'[defaults]\nstall = 1h'
    echo 90 >"$GPUS/nvidia0/use"
    half=$(sleeper /dev/nvidia0 -w n1 --gres=gpu:2)
    whole=$(sleeper /dev/nvidia0 -w n2 --gres=gpu:1)
    unopened=$(sleeper /dev/null -w n2 --gres=gpu:1)
    await grep "idle_gpus: it has used 1 of its 2 GPUs" "slurm-$half.out"
    await grep "idle_gpus: it has used 0 of its 1 GPU " "slurm-$unopened.out"
    await_elapsed "$whole" 4
    same "$(alerts "$half"),$(alerts "$whole"),$(wc -l <"$GPUS/starts")" "idle_gpus/warn/none,,2"
}
