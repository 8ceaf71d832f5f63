#!/usr/bin/env bats
# --prebench-checkpoint: a signal, and time to save, before a requeue or a cancel.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# A program that hangs on its first attempt. On USR1 it takes a second to save, and ends well.
make_saver() {
    as tee saver >/dev/null <<'SAVER'
#!/usr/bin/python3
import os, signal, sys, time
name = "state-" + os.environ["SLURMD_NODENAME"]
def save(*_):
    time.sleep(1)
    print("saving", flush=True)
    open(name, "a").write("saved\n")
    sys.exit(0)
signal.signal(signal.SIGUSR1, save)
if os.path.exists(name):
    print("resumed")
else:
    print("step 1", flush=True)
    time.sleep(1000)
SAVER
    chmod +x saver
}

SAVES=(--prebench-stall=4s --prebench-checkpoint=USR1@10m)

@test "srun's tasks on both nodes save before the requeue, and a script without a trap neither dies early nor goes on" {
    make_saver
    job=$(submit -N 2 "${SAVES[@]}" --prebench-action=requeue 'srun ./saver | cat; echo "after $SLURM_RESTART_COUNT" >>went-on')
    await_record "$job" 2
    same "$(cat state-n1 state-n2 went-on | xargs)" "saved saved after 1"
    same "$(report "$job" 'map(.outcome)')" '["stopped","finished"]'
    same "$(grep -c ^saving "slurm-$job.out.attempt-1") $(grep -c ^resumed "slurm-$job.out")" "2 2"
    grep 'sent SIGUSR1, and has 10m to save its state before the requeue' "slurm-$job.out.attempt-1"
}

@test "a script that saves and exits with 0 is still requeued or cancelled, and starts no job that depends on it" {
    for action in requeue cancel; do
        job=$(submit "${SAVES[@]}" --prebench-action=$action '[[ ! $SLURM_RESTART_COUNT ]] || { touch rerun; exit; }
            trap "touch saved-$SLURM_JOB_ID; exit 0" USR1; echo step 1; sleep 1000')
        next=$(submit --dependency="afterok:$job" 'test -e rerun')
        await alerted "$job" "act/$action"
        test -e "saved-$job"
        [[ $action == cancel ]] || { await is "$next" COMPLETED && rm rerun; }
    done
    await is "$job" CANCELLED
    await eval '[[ $(field "$next" Reason) == DependencyNeverSatisfied ]]'
    await_record "$job"
    same "$(report "$job" last.outcome)" stopped
}

@test "a job that does not exit is stopped when its time to save is over" {
    job=$(submit --prebench-stall=2s --prebench-checkpoint=SIGUSR1@3s --prebench-action=cancel \
        'trap "date +%s.%N >got" USR1; echo step 1; while :; do sleep 0.1; done')
    await_record "$job"
    reports "$job" "last | .outcome == \"stopped\" and .events[-1].time - $(<got) > 2"
}

@test "a script that requeues itself on the signal is not requeued twice" {
    job=$(submit "${SAVES[@]}" --prebench-action=requeue '[[ ! $SLURM_RESTART_COUNT ]] || exit 0
        trap "scontrol requeue $SLURM_JOB_ID; exit" USR1; echo step 1; sleep 1000')
    await_record "$job" 2
    await is "$job" COMPLETED
    same "$(field "$job" RestartCnt)" 1
}

@test "a new daemon sends no second signal, and finishes the requeue" {
    job=$(submit -w n1 "${SAVES[@]}" --prebench-action=requeue '[[ ! $SLURM_RESTART_COUNT ]] || exit 0
        trap "echo signal >>got" USR1; echo step 1; '"$GATE")
    await grep -q 'sent SIGUSR1' "slurm-$job.out"
    stop_daemon n1 KILL
    start_daemon n1
    as touch go
    await_record "$job" 2
    same "$(<got) $(report "$job" 'map(.outcome)')" 'signal ["stopped","finished"]'
}

@test "a state with NaN is not saved over the last good one" {
    job=$(submit --prebench-checkpoint=USR1 --prebench-action=cancel 'trap "touch got" USR1
        for ((i = 1; ; i++)); do echo "step $i loss=$( ((i < 9)) && echo "0.$((99 - i))" || echo nan)"; sleep 0.05; done')
    await_record "$job"
    refute test -e got
    contains "$(as prebench report "$job")" "the checkpoint signal is not sent"
}

@test "a bad checkpoint is refused at submission" {
    for value in USR3 KILL USR1@ USR1@soon USR1@120 @5m; do
        run ! as sbatch --prebench-checkpoint=$value --wrap true
        contains "$output" "--prebench-checkpoint: bad value '$value': expected"
    done
}

@test "GROMACS, stopped with a checkpoint signal and requeued, resumes from its checkpoint and ends" {
    cp "$BATS_TEST_DIRNAME"/../gauntlet/inputs/water.{mdp,top} .
    as gmx -quiet solvate -cs spc216 -box 2.2 -o water.gro >made 2>&1
    { cat water.top && echo "SOL $(grep -c OW water.gro)"; } >filled.top
    as gmx -quiet grompp -f water.mdp -c water.gro -p filled.top -o water.tpr >made 2>&1
    # The first attempt has steps for days, and the rerun only 200 more.
    job=$(submit --prebench-expect=3s --prebench-checkpoint=TERM@2m --prebench-action=requeue \
        'srun gmx mdrun -v -nt 1 -pin off -deffnm water -cpi ${SLURM_RESTART_COUNT:+-nsteps 200}')
    await_record "$job" 2
    saved=$(sed -n 's/^Writing checkpoint, step \([0-9]*\).*/\1/p' water.log.attempt-1)
    ((saved > 0))
    grep "continuing from step $saved," "slurm-$job.out"
    same "$(sed -n 's/^Writing checkpoint, step \([0-9]*\).*/\1/p' water.log | tail -n 1)" $((saved + 200))
    same "$(report "$job" 'map([.outcome, .start])')" '[["stopped","afresh"],["finished","resumed"]]'
    await is "$job" COMPLETED
}
