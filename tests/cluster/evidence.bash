#!/bin/bash
# What the tests of profiles share.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# shellcheck disable=SC2034 # policy reads it
QUIET=$'calibrate = off\nexclusive = off\nbind = off'
STUCK=$LAB/stuck
# A profile lasts five polls, and in an emulated machine its first second passes before the first sample.
[[ ! ${EMULATED:-} ]] || export POLL=1s

setup_file() {
    gcc -O2 -g -fomit-frame-pointer -pthread "$BATS_TEST_DIRNAME/../profiled/stuck.c" -o "$STUCK"
}

# Submits a job that is cancelled once it has stalled, and waits for its record. Sets `job`.
stall() {
    job=$(submit --prebench-stall="${STALL:-1s}" --prebench-action=cancel "$@")
    await_record "$job"
}

diagnosis() {
    report "$1" 'last.diagnosis | "\(.cause): \(.text)"'
}

folded() {
    as prebench report "$1" --folded
}

# stored JOB FILTER OPTIONS...: applies a jq filter to the job's stored profile.
stored() {
    as prebench profile "$1" --stored --json "${@:3}" | jq -rc "$2"
}

# The record has the survey's diagnosis instead, if all threads wait.
profile_diagnosis() {
    stored "$1" '.diagnoses | last | "\(.cause): \(.text)"'
}

await_start() {
    await grep -qs 'step 1' "slurm-$1.out"
    await reports "$1" 'last.outcome == "running"'
}
