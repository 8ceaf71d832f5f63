#!/usr/bin/env bats
# Saving a requeued job's output must not fill a disk that other jobs write to.
# shellcheck source=tests/cluster/faults.bash
source "$BATS_TEST_DIRNAME/faults.bash"

# requeue_on_small_disk SCRIPT: the job has a disk of 10 MiB, where SCRIPT writes the watched file "data".
requeue_on_small_disk() {
    mkdir disk
    mount -t tmpfs -o size=10m,mode=1777 none disk
    (cd disk && as bash -c "$1")
    job=$(submit -w n1 -D disk --prebench-watch=data --prebench-expect=1s --prebench-action=requeue "echo new >>data; $RUNAWAY")
}

@test "a copy that would nearly fill the disk is not begun, and the job stays held and is told why" {
    requeue_on_small_disk 'yes | head -c 4800k >data'
    await alerted "$job" keep_failed/act/hold
    await_record "$job"
    is_held "$job"
    contains "$(as prebench report "$job" | xargs -d '\n')" "too little free space"
    same "$(ls disk)" "data"$'\n'"slurm-$job.out"$'\n'"slurm-$job.out.attempt-1"
}

@test "a sparse file that is larger than the disk is saved with its holes" {
    requeue_on_small_disk 'echo first >data; truncate -s 100m data'
    await_record "$job" 2
    cmp -n $((100 * 1024 * 1024 + 4)) disk/data disk/data.attempt-1
    (($(stat -c %b disk/data.attempt-1) < 100))
}
