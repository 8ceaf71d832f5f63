#!/usr/bin/env bats
# Silent jobs that must be left alone, and what looking at them costs.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; `start` sets job
# shellcheck source=tests/cluster/hangs.bash
source "$BATS_TEST_DIRNAME/hangs.bash"

# The survey begins long before the warning, so that the warning can give its result on a busy machine too.
# shellcheck disable=SC2034 # policy reads them
MIN_LIMIT=12s QUIET+=$'\ndeadlock_limit = 2s'

setup_file() {
    gauntlet_programs exchange.ompi threads.static
}

@test "a job that makes progress gets no survey, no step and no call to the controller" {
    mkdir "$LAB/counting"
    for command in squeue srun scontrol; do
        printf '#!/bin/sh\necho %s >>%s\nexec %s "$@"\n' $command "$PWD/calls" "$(command -v $command)" >"$LAB/counting/$command"
    done
    chmod +x "$LAB/counting"/*
    install -m 666 /dev/null calls
    QUIET=${QUIET/2s/20s} MIN_LIMIT=20s DAEMON_PATH=$LAB/counting:$PATH policy </dev/null
    start -N2 --prebench-action=cancel 'srun sh -c "for i in \$(seq 60); do echo step \$i; sleep 0.25; done"'
    await_record "$job"
    same "$(cat calls)" squeue
    refute grep surveying "$LAB/watchdogd-n1.log"
}

@test "a serial phase on another node gets one step, which ends well when the job moves on" {
    start -N2 --prebench-action=cancel "steps; srun -N1 -n1 -w n2 sh -c 'until [ -e go ]; do :; done'
        for ((i = 11; ; i++)); do echo step \$i; [ -e done ] && exit; sleep 0.1; done"
    is_left_alone "$job" 'it is busy'
    same "$(squeue -hs -j "$job" -o %j | grep -c prebench)" 1
    as touch go
    await eval '! squeue -hs -j "$job" -o %j | grep prebench'
    as touch "done"
    await_record "$job"
    contains "$(scontrol -d show job "$job")" DerivedExitCode=0:0
    same "$(report "$job" last.outcome)" finished
}

@test "a script that polls for a job that it has submitted is left alone until that job has gone" {
    # An emulated machine needs so long to start squeue that the script would be busy.
    start --prebench-action=cancel 'sbatch --parsable --hold -p crowd --wrap true >child; steps
        while sleep '$((EMULATED ? 40 : 2))'; do squeue -hj "$(<child)" >/dev/null; done'
    is_left_alone "$job" 'it waits for jobs that it has submitted'
    start --prebench-action=cancel 'sbatch -p crowd --dependency=afterany:$SLURM_JOB_ID --wrap true; steps; sleep infinity'
    was_cancelled_for "$job" 'it is idle'
}

@test "a node whose daemon does not answer, or that no step can reach, is named" {
    NODES=n1 policy </dev/null
    start -N2 --prebench-action=cancel 'steps; srun sleep infinity'
    is_left_alone "$job" "on node n2, prebench's daemon does not answer"
    scancel "$job"
    REPAIR="eval sed -i /^MaxStepCount/d $SLURM_CONF; scontrol reconfigure"
    echo MaxStepCount=1 >>"$SLURM_CONF"
    scontrol reconfigure
    policy </dev/null
    start -N2 --prebench-action=cancel 'steps; srun sleep infinity'
    is_left_alone "$job" 'node n2 has not answered (Unable to create step'
}

@test "a thread that is blocked on storage on another node holds even its user's own limit back" {
    mkdir "$LAB/work/dead"
    dead-mount "$LAB/work/dead" 3>&- &
    REPAIR="eval kill $!; umount --lazy $LAB/work/dead"
    await grep -q "$LAB/work/dead" /proc/self/mounts
    # With a name, the job's inputs are not read, so only the other node meets the dead mount. The nodes share their
    # processes, so the reader drops the variable by which the first node could take it for an orphan of its own.
    start -N2 --prebench-workload=w --prebench-stall=2s --prebench-action=cancel \
        "srun -N1 -n1 -w n2 sh -c 'echo step 1; exec env -u SLURM_PREBENCH_RUN cat $LAB/work/dead/data'"
    await alerted "$job" act/flag
    contains "$(alert "$job" act response)" 'it is waiting for storage'
    contains "$(alert "$job" act reason)" 'on node n2'
    is "$job" RUNNING
}

@test "without stacks a deadlock cannot be proven, and the warning says so" {
    start -N1 -n2 --prebench-profile=off --prebench-action=cancel 'ompi_srun exchange.ompi wrong-tag'
    is_left_alone "$job" 'a deadlock cannot be proven while profiles are off'
}

@test "debug registers that are in use, and a static program without symbols, are named as the cause" {
    # Debian's own kernel lets no user take a debug register. Only a machine of our own is changed.
    [[ ! ${EMULATED:-} ]] || echo 2 >/proc/sys/kernel/perf_event_paranoid
    start -N1 -n2 --prebench-action=cancel 'ompi_srun exchange.ompi no-registers'
    is_left_alone "$job" 'cannot be proven, because its debug registers are in use'
    scancel "$job"
    start -N1 -n2 --prebench-action=cancel 'threads.static spin-lock-order'
    is_left_alone "$job" 'cannot be proven, because it is static and has no symbols'
}
