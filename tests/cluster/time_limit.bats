#!/usr/bin/env bats
# The warning that a job will miss its time limit, and the checkpoint signal before that limit.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# steps COUNT: a script that makes four steps a second.
steps() {
    echo 'for ((i = 1; i <= '"$1"'; i++)); do echo "step $i/'"$1"'"; sleep 0.25; done'
}

@test "with the shipped poll, a job that needs four times its limit is told in its first quarter, and one that fits is not" {
    POLL=10s policy </dev/null
    late=$(submit --time=2 --prebench=on "$(steps 1920)")
    fits=$(submit --time=2 --prebench=on "$(steps 160)")
    await alerted "$late" time_limit/warn/none
    await reports "$late" 'last.events[0].seconds < 30'
    line=$(jq -r .message "$LAB/alerts")
    contains "$line" "its time limit is 2m. Submit it with --time=0:"
    [[ $line =~ --time=0:([0-9]+):00 ]]
    ((10#${BASH_REMATCH[1]} >= 8))
    await grep -F "$line" "slurm-$late.out"
    await_record "$fits"
    same "$(alerts "$fits") $(alerts "$late") $(field "$late" State)" " time_limit/warn/none RUNNING"
}

@test "the checkpoint signal reaches srun's tasks before the limit, but not if the limit was raised or the policy set it" {
    policy <<<$'[defaults]\ncheckpoint = USR1@30s'
    script='trap : USR1; srun bash -c "trap \"touch saved-\$SLURM_JOB_ID; exit 0\" USR1; '"$GATE"'"'
    site=$(submit --time=1 --prebench=on "$script")
    raised=$(submit --time=1 --prebench-checkpoint=USR1@30s "$script")
    await_elapsed "$raised" 3
    scontrol update "job=$raised" TimeLimit=10
    job=$(submit --time=1 --prebench-checkpoint=USR1@30s "$script")
    await_record "$job"
    same "$(echo saved-*)" "saved-$job"
    reports "$job" 'last | .total_s > 25 and .total_s < 60 and .to_be_continued'
    grep 'so the job was sent SIGUSR1 to save its state' "slurm-$job.out"
    same "$(field "$site" State) $(field "$raised" State)" "RUNNING RUNNING"
}
