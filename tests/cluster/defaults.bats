#!/usr/bin/env bats
# The requeue with the shipped defaults for calibrate, exclusive and profile, which most other files turn off.
# shellcheck disable=SC2016 # the wrapper expands its own variables
# shellcheck source=tests/cluster/faults.bash
source "$BATS_TEST_DIRNAME/faults.bash"
export QUIET=

# The grace leaves time for the stacks, which are sampled at the warning.
export GRACE=5s

share_node() {
    AS=user2 submit -w n1 -D / -o /dev/null 'sleep infinity'
    await pgrep -u user2 sleep
}

reran_with_defaults() {
    was_requeued_once "$1"
    await_record "$1" 2
    same "$(report "$1" 'map(.outcome)')" '["stopped","finished"]'
    contains "$(head -n 1 "slurm-$1.out")" "this is a rerun"
    grep -E "^prebench: (the speed of )?node n1" "slurm-$1.out.attempt-1"
    contains "$(report "$1" 'first.events[0].reason')" "n1 is shared with 1 other job"
    same "$(as prebench profile "$1" --occasion=incident --json | jq '.parts | length')" 1
}

@test "a runaway is calibrated, profiled, requeued once and finished" {
    share_node
    reran_with_defaults "$(runaway)"
}

@test "a new daemon finishes such a requeue" {
    share_node
    wrap_scontrol 'requeuehold*' '/usr/bin/scontrol "$@"; kill -KILL $PPID; exit'
    job=$(runaway)
    await has_gone "$(daemon_pid)"
    [[ -d fired ]]
    start_daemon n1
    reran_with_defaults "$job"
}
