#!/usr/bin/env bats
# prebench run under a real CPU quota, seen as from inside a container.
# shellcheck disable=SC2016 # the commands expand their own variables
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/../cli/cli.bash"

# Runs a command with 2.5 of the 8 CPUs, in a cgroup namespace of its own.
limited() {
    mkdir -p /sys/fs/cgroup/pod
    echo "250000 100000" >/sys/fs/cgroup/pod/cpu.max
    sh -c 'echo $$ >/sys/fs/cgroup/pod/cgroup.procs && exec "$@"' - unshare --cgroup --mount \
        sh -c 'umount -l /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"' - "$@"
}

@test "a quota is warned of, sets the threads when asked, narrows the calibration and is recorded" {
    run -0 limited prebench run -- sh -c 'echo "threads $PREBENCH_THREADS ${OMP_NUM_THREADS-unset}"'
    contains "$output" "oversubscribed: it sees 8 CPUs and has a quota of 2.5"
    contains "$output" "threads 2 unset"
    run -0 limited prebench run --bind=cores -- sh -c 'echo "threads $OMP_NUM_THREADS"; grep Cpus_allowed_list /proc/self/status'
    contains "$output" $'threads 2\nCpus_allowed_list:\t0-7'
    same "$(runs 'map([.configuration.cpus, .booking.cpu_quota]) | unique')" "[[3,2.5]]"
    same "$(limited prebench calibrate --json --memory 16 | jq -c '.per_core | map(.cpu)')" "[0,2]"
}
