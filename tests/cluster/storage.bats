#!/usr/bin/env bats
# The store, or a job's own files, fail. No job is stopped for it, and no record is lost.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/faults.bash
source "$BATS_TEST_DIRNAME/faults.bash"

# The cluster has a mount namespace of its own.
hang() {
    [[ -c /dev/fuse ]] || skip "this machine has no FUSE"
    dead-mount "$1" 3>&- &
    server=$!
    await grep "^dead $1 " /proc/self/mounts
}

unhang() {
    umount --lazy --no-canonicalize "$1"
    kill "$server"
}

repair_storage() {
    local folder
    [[ ! ${server-} ]] || kill "$server" 2>/dev/null || true
    for folder in "$LAB"/{store,state,disk,work/dead}; do umount --lazy --no-canonicalize "$folder" 2>/dev/null || true; done
}
# shellcheck disable=SC2034 # teardown runs it
REPAIR=repair_storage

working_job() {
    submit -w n1 --prebench-workload=w --prebench-action=requeue "$@" \
        'for ((i = 0; ; i++)); do echo "step $i"; [[ -e go ]] && break; sleep 0.1; done'
}

was_flagged_and_finished() {
    await_record "$1"
    same "$(report "$1" 'map([.outcome, (.events | map(.action))])') $(field "$1" RestartCnt)" \
        '[["finished",["none","flag"]]] 0'
    same "$(as prebench baseline list --json | jq '.baselines[0].runs')" 1
}

@test "the store and the state folder share a full disk: the record waits in memory" {
    stop_daemon n1
    mkdir -p "$LAB/disk"
    mount -t tmpfs -o size=1m none "$LAB/disk"
    for folder in store state; do
        mkdir -p "$LAB/$folder"
        mkdir -m 1777 "$LAB/disk/$folder"
        mount --bind "$LAB/disk/$folder" "$LAB/$folder"
    done
    start_daemon n1
    refute cp /dev/zero "$LAB/disk/filler"
    job=$(working_job --prebench-expect=0.3s)
    await alerted "$job" act/flag
    as touch go
    await logged "job $job: its record waits in memory: .*No space left"
    grep "the store cannot be used.*No space left" "slurm-$job.out"
    rm "$LAB/disk/filler"
    was_flagged_and_finished "$job"
}

@test "the store turns read-only: the record waits in the state folder, across a restart" {
    await test -d "$LAB/store"
    mount --bind -o ro "$LAB/store" "$LAB/store"
    job=$(working_job --prebench-expect=0.3s)
    await alerted "$job" act/flag
    as touch go
    await logged "job $job: its record waits in the state folder: .*Read-only"
    grep "the store cannot be used" "slurm-$job.out"
    stop_daemon n1 KILL
    start_daemon n1
    umount --lazy "$LAB/store"
    was_flagged_and_finished "$job"
}

@test "the store hangs: jobs start, are followed and only flagged, and their records arrive" {
    job=$(working_job --prebench-expect=2s)
    await as prebench status "$job"
    hang "$LAB/store"
    later=$(submit -w n1 --prebench-calibrate=on 'echo ran')
    await alerted "$job" act/flag
    await grep "flagged and left running, because the store cannot be used" "slurm-$job.out"
    as touch go
    await logged "job $job: its record waits"
    await logged "job $later: its record waits"
    grep -x ran "slurm-$later.out"
    unhang "$LAB/store"
    await_record "$job"
    await_record "$later"
    same "$(report "$job" 'map([.outcome, .restart])') $(report "$later" 'map(.outcome)')" '[["finished",0]] ["finished"]'
}

@test "a watched file never answers: that job is only flagged, and its user's other jobs are judged" {
    mkdir -p "$LAB/work/dead"
    hang "$LAB/work/dead"
    stuck=$(working_job --prebench-watch="$LAB/work/dead/log" --prebench-expect=0.3s)
    job=$(runaway)
    was_requeued_once "$job"
    await alerted "$stuck" act/flag
    contains "$(field "$stuck" admin_comment)" "its files do not answer"
    as touch go
    await_record "$stuck"
    # What the file held is not known, so the run feeds no baseline.
    same "$(report "$stuck" 'map(.outcome)') $(field "$stuck" State)" '["unknown"] COMPLETED'
}

@test "damaged and newer records are passed over and left as they are" {
    good=$(submit -w n1 --prebench-workload=w true)
    await_record "$good"
    folder=$LAB/store/user-$(id -u user1)
    for file in "$folder"/{workloads/w,jobs}/*; do
        jq '.version = 2' "$file" | as tee "${file%.json}1.json" >/dev/null
        head -c 200 "$file" | as tee "${file%.json}2.json" >/dev/null
    done
    sha256sum "$folder"/{workloads/w,jobs}/* >sums
    job=$(runaway)
    was_requeued_once "$job"
    same "$(report "$job" first.outlook.baseline_runs)" 1
    sha256sum --check --quiet sums
}

@test "a request that cannot be read may be a snooze, so the job is only flagged" {
    job=$(working_job --prebench-expect=2s)
    await as prebench status "$job"
    status=$(echo "$LAB"/store/user-*/running/*)
    as mkdir "${status%/running/*}/requests"
    as tee "${status/running/requests}" <<<'{"version": 2}'
    await alerted "$job" /act/
    same "$(alerts "$job")" "overrun/act/flag overrun/warn/none"
    await grep "the store cannot be used.*format version 2" "slurm-$job.out"
}

@test "a workload whose folder is damaged holds up neither its report nor other records" {
    await test -d "$LAB/store"
    folder=$LAB/store/user-$(id -u user1)
    as mkdir -p "$folder/workloads"
    as touch "$folder/workloads/damaged"
    first=$(submit -w n1 --prebench-workload=damaged true)
    await_record "$first"
    chmod 500 "$folder/jobs"
    jobs=()
    for _ in 1 2 3; do jobs+=("$(submit -w n1 --prebench-workload=w true)"); done
    for job in "${jobs[@]}"; do await logged "job $job: its record waits"; done
    chmod 700 "$folder/jobs"
    for job in "${jobs[@]}"; do await_record "$job"; done
}

@test "50 jobs of one workload end at once, into a store that has no folder for them yet" {
    POLL=10s policy </dev/null
    await test -d "$LAB/store"
    mount --bind -o ro "$LAB/store" "$LAB/store"
    exec {gate}>gate
    flock $gate
    job=$(submit -w n1 --array=1-50 --prebench-workload=w 'touch "up-$SLURM_JOB_ID"; flock --shared gate true')
    await bash -c '(($(compgen -G "up-*" | wc -l) == 50))'
    umount --lazy "$LAB/store"
    flock --unlock $gate
    await_record "$job" 50
    same "$(jq -s 'map(.job) | unique | length' "$LAB"/store/user-*/workloads/w/*)" 50
    same "$(find "$LAB/store" -maxdepth 1 -name 'user-*' | wc -l) $(find "$LAB"/store/user-* -name '.draft*' | wc -l)" "1 0"
}
