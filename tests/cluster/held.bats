#!/usr/bin/env bats
# prebench status lists the jobs that were left on hold in the middle of a requeue.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# comment JOB [TEXT]: writes prebench's part of the AdminComment, after an admin's own lines.
comment() {
    scontrol update JobId="$1" \
        AdminComment="ticket 7 | a"$'\n'"b [prebench attempt=1 requeues=1: ${2:-stalled. If it stays held: scontrol release $1}]"
}

# Leaves a running job as a node does that dies between the hold and the release.
strand() {
    await is "$1" RUNNING
    comment "$1"
    scontrol requeuehold "$1"
    await is "$1" PENDING
}

held() {
    "$@" --json | jq -r '[.held[].job] | sort | join(" ")'
}

@test "a job that was left on hold is shown to its user and to root, until it is released" {
    job=$(submit "$GATE")
    strand "$job"

    run -0 as prebench status
    contains "$output" "Job $job of user1 is held"
    contains "$output" "stalled. If it stays held"
    contains "$output" "To release the job, run: scontrol release $job"
    contains "$(as prebench status "$job")" "Job $job of user1 is held"
    same "$(prebench status --json | jq -c '[.jobs, (.held[] | .job, .user, .comment)]')" \
        "[[],\"$job\",\"user1\",\"stalled. If it stays held: scontrol release $job\"]"
    same "$(AS=user2 as prebench status --json | jq -c .held)" "[]"
    AS=user2 run -1 as prebench status "$job"
    run -1 as prebench status "${job}0"

    as scontrol release "$job"
    same "$(as prebench status --json | jq -c .held)" "[]"
}

@test "a hold is not listed unless prebench's part of the comment asks for a release" {
    released=$(submit --hold true)
    comment "$released" "stalled. It was requeued."
    foreign=$(submit --hold true)
    scontrol update JobId="$foreign" AdminComment="scontrol release after the repair [prebench attempt=1 requeues=1: slow]"
    waiting=$(submit --begin=now+1hour true)
    comment "$waiting"
    same "$(prebench status --json | jq -c .held)" "[]"

    scontrol hold "$waiting"
    same "$(prebench status --json | jq -c '.held | map([.job, .reason])')" "[[\"$waiting\",\"JobHeldAdmin\"]]"
}

@test "a held task of an array is found by its own name and by the array's" {
    array=$(submit --array=1-9%1 "$GATE")
    await is "${array}_1" RUNNING
    id=$(field "${array}_1" JobID)
    strand "${array}_1"

    same "$(held as prebench status)" "${array}_1"
    same "$(held as prebench status "$array")" "${array}_1"
    same "$(held as prebench status "${array}_1")" "${array}_1"
    same "$(held as prebench status "$id")" "${array}_1"
    run -1 as prebench status "${array}_9"
}
