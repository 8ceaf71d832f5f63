#!/usr/bin/env bats
# What prebench summary counts as saved.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# signalled WORKLOAD STATUS: a job that hangs until it is signalled, works on for a while, and exits with that status.
signalled() {
    submit -t 2:00:00 --prebench-workload="$1" --prebench-stall=1s --prebench-action=signal:USR1 \
        "trap : USR1; echo begun; sleep 600 & wait; for i in {1..20}; do echo step \$i; sleep 0.1; done; exit $2"
}

both_are_logged() {
    [[ $(jq -s 'map(select(.outcome != "running")) | length' "$LAB"/store/site/incidents/*/*.json) == 2 ]]
}

@test "a signalled job saves node-hours only if it does not end well" {
    signalled ends-well 0
    signalled gives-up 3
    await both_are_logged

    same "$(prebench summary --json | jq -c '.by_workload | map([.workload, .saved_node_hours > 0, .stopped_unknown])')" \
        '[["ends-well",false,0],["gives-up",true,0]]'
}
