#!/bin/bash
# Helpers for tests of the command alone: no Slurm, daemon or root.
# shellcheck source=tests/wait.bash
source "$BATS_TEST_DIRNAME/../wait.bash"
SANITIZER_REPORTS=$(dirname "$(command -v prebench)")/../sanitizer-reports

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$PWD PATH=$BATS_TEST_DIRNAME/no-slurm:$PATH:$BATS_TEST_DIRNAME/..
    export PREBENCH_CONF=$PWD/prebench.conf
    printf '[site]\nstore = %s\nruntime_dir = %s\n[defaults]\npoll = 0.1s\ngrace = 0.2s\ncalibrate = off\n' "$PWD/store" "$PWD/run" >"$PREBENCH_CONF"
}

teardown() {
    no_sanitizer_reports
}

# runs FILTER: applies a jq filter to the list of stored runs.
runs() {
    prebench baseline export | jq -src "$1"
}
