#!/usr/bin/env bats
# The admins' commands, where there is no daemon.
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"

@test "the summary counts the incidents of prebench run, since a time or a date" {
    same "$(prebench summary --json | jq .total.runs)" 0
    run -124 prebench run --workload=w --stall=0.3s --action=cancel -- sh -c 'echo begun; exec sleep 600'
    prebench run --workload=w -- true

    same "$(prebench summary --json | jq -c '[.total.runs, .total.stopped, .by_workload[].workload, .by_kind[].kind]')" \
        '[1,1,"w","stalled"]'
    same "$(prebench summary --since "$(date -d yesterday +%F)" --json | jq .total.runs)" 1
    same "$(prebench summary --since "$(date -d '2 days' +%F)" --json | jq .total.runs)" 0
    same "$(prebench summary --since 1h --by kind | grep -A1 RUNS | tr -s ' ')" \
        $'KIND RUNS WARNED FLAGGED FINISHED STOPPED SAVED WOULD SAVE\nstalled 1 0 0 0 1 0.0 0.0'
}

@test "bad input to summary, off and check --send is named" {
    run -2 prebench summary --since 2026-02-30
    contains "$output" "--since: bad value '2026-02-30'"
    run -2 prebench summary --by colour
    contains "$output" "expected node, user, workload or kind"
    run -2 prebench off "$(printf '%0200d' 0)"
    contains "$output" "longer than 199 bytes"
    run -1 prebench off
    contains "$output" "$PWD/store"
    run -1 prebench check --send me
    contains "$output" "the policy has no mail, webhook or slack"
}

@test "the off switch works while the policy has a fault" {
    mkdir store
    printf '[defaults]\nstal = 1h\n' >>"$PREBENCH_CONF"
    run -0 prebench off
    contains "$output" "the policy has a fault"
    same "$(jq .version store/site/off.json)" 1
}
