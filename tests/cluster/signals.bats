#!/usr/bin/env bats
# The action signal:NAME.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

SIGNALS=(HUP INT QUIT ABRT ALRM TERM USR1 USR2 URG CONT XCPU)

# `listen NAME` notes each signal that it gets in a file, which is named after the job, NAME and its rank.
setup_file() {
    cc -x c - -o "$LAB/listen" <<'C'
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK") ? getenv("OMPI_COMM_WORLD_RANK") : getenv("SLURM_PROCID");
    char name[64];
    sigset_t all;

    sigfillset(&all);
    sigdelset(&all, SIGCHLD);
    sigprocmask(SIG_BLOCK, &all, NULL);
    snprintf(name, sizeof(name), "%s.%s%s", getenv("SLURM_JOB_NAME"), argv[1], rank);
    int notes = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);

    for (int got; sigwait(&all, &got) == 0;)
        dprintf(notes, "%d\n", got);
}
C
}

count_is() {
    (($(compgen -G "$2" | wc -l) == $1))
}

all_have_heard() {
    local file
    for file in "$@"; do [[ -s $file ]] || return 1; done
}

# held_back OPTIONS... 'SCRIPT': submits a job that is due for its action, once the policy has a short grace period.
held_back() {
    submit --prebench-expect=0.3s -o '%x-%j.out' "$@"
}

all_are_told() {
    (($(jq -s 'map(select(.action == "signal")) | length' "$LAB/alerts") == $1))
}

# heard_once SIGNAL FILE...
heard_once() {
    local file
    for file in "${@:2}"; do same "$file: $(<"$file")" "$file: $(kill -l "$1")"; done
}

# all_reached_by SIGNAL...: a job for each.
all_reached_by() {
    GRACE=1h policy </dev/null
    for signal in "$@"; do
        held_back -N2 -J "$signal" --prebench-action="signal:$signal" \
            "$LAB/listen child & setsid $LAB/listen session & ($LAB/listen orphan &)
            srun $LAB/listen task &
            exec $LAB/listen script"
    done
    await count_is $((6 * $#)) '*[01]'
    policy </dev/null
    await all_have_heard ./*[01]
    await all_are_told $#
    for signal in "$@"; do
        heard_once "$signal" "$signal".*[01]
    done
    same "$(squeue -hs -o %j | grep -c listen)" $#
}

@test "each signal reaches the script, its children and srun's tasks on all nodes as that signal, and once" {
    # All of them at once, or a faster poll, would starve an emulated machine.
    local POLL=1s
    for ((first = 0; first < ${#SIGNALS[@]}; first += 4)); do
        all_reached_by "${SIGNALS[@]:first:4}"
        scancel --user=user1
        await queue_is_empty
        rm ./*[01]
        : >"$LAB/alerts"
    done
}

@test "the signal reaches a heterogeneous job's tasks, mpirun's ranks and one task of an array, each once" {
    GRACE=1h policy </dev/null
    held_back -J het --prebench-action=signal:TERM -w n1 : -p crowd -w n2 \
        "trap : TERM; srun $LAB/listen task : $LAB/listen task & until wait; do :; done"
    held_back -J mpi -N2 --prebench-action=signal:USR1 \
        "trap : USR1; mpirun.openmpi --bind-to none -n 2 --map-by node $LAB/listen rank & until wait; do :; done"
    array=$(held_back -J array --array=1-2 --prebench-action=signal:TERM \
        "trap : TERM; srun $LAB/listen task\$SLURM_ARRAY_TASK_ID- & until wait; do :; done")
    await count_is 6 '*[01]'
    await as prebench snooze "${array}_1" 1h
    policy </dev/null
    await all_have_heard het.task[01] mpi.rank[01] array.task2-0
    await all_are_told 3
    heard_once TERM het.task[01] array.task2-0
    heard_once USR1 mpi.rank[01]
    refute test -s array.task1-0
}

@test "KILL ends the script and its tasks" {
    job=$(submit --prebench-stall=1s --prebench-action=signal:KILL 'trap : TERM; srun sleep infinity; sleep infinity')
    await_record "$job"
    await queue_is_empty
    same "$(alerts "$job") $(report "$job" last.outcome)" "stalled/act/signal stalled/warn/none stopped"
}

@test "a script runs its trap though the signal kills its tasks, and a step of that trap gets no signal" {
    job=$(submit --prebench-stall=1s --prebench-action=signal:USR1 \
        "trap 'srun --overlap sh -c \"sleep 1; echo saved\"; exit' USR1; srun sh -c 'echo up; exec sleep infinity' & wait; echo went on")
    await_record "$job"
    grep -x saved "slurm-$job.out"
    refute grep -x "went on" "slurm-$job.out"
}

@test "a user is told if only the script has got the signal" {
    mkdir wrapper
    install <(printf '#!/bin/sh\necho Socket timed out >&2; exit 1\n') wrapper/scancel
    mv wrapper "$LAB"
    DAEMON_PATH=$LAB/wrapper:$PATH policy </dev/null
    job=$(submit --prebench-stall=1s --prebench-action=signal:USR1 "trap : USR1; srun sh -c 'echo up; exec sleep infinity'")
    await alerted "$job" stalled/act/signal
    await grep "tasks of its steps may not have: scancel: Socket timed out" "slurm-$job.out"
}

@test "a script that scrontab wrote gets TERM and then KILL in place of a requeue, and its next run is no rerun" {
    job=$(as sbatch --parsable -p crowd --open-mode=append --prebench-stall=1s --prebench-action=requeue <<'SCRIPT'
#!/bin/sh
# This job was submitted through scrontab
[ "$SLURM_RESTART_COUNT" ] && exit
trap 'echo got TERM' TERM
echo up
while :; do sleep infinity; done
SCRIPT
    )
    await_record "$job"
    await is "$job" FAILED
    grep -x "got TERM" "slurm-$job.out"
    same "$(alerts "$job") $(field "$job" admin_comment)" "stalled/act/cancel stalled/warn/none (null)"
    scontrol requeue "$job"
    await_record "$job" 2
    same "$(report "$job" 'map([.outcome, .start])')" '[["stopped","afresh"],["finished","afresh"]]'
    refute grep "this is a rerun" "slurm-$job.out"
}
