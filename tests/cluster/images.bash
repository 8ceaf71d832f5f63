#!/bin/bash
# What the tests of images and of containers share. Podman is real and rootless. The nodes are one machine, so a
# wrapper gives each a storage of its own. It also logs each call, and holds a load while the file "hold" exists.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
# shellcheck source=tests/images.bash
source "$BATS_TEST_DIRNAME/../images.bash"

use_podman() {
    local node
    # Podman keeps its locks there, and other clusters have a user with this id.
    mount -t tmpfs none /dev/shm
    for node in n1 n2; do
        as mkdir "$node"
        make_storage "$PWD/$node"
    done
    as mkdir bin
    as touch calls
    cat >bin/podman <<WRAPPER
#!/bin/bash
source "$PWD/\${SLURMD_NODENAME:-n1}/environment"
echo "\${SLURMD_NODENAME:-n1} \$*" >>"$PWD/calls"
while [[ \$1 == pull && -e $PWD/hold ]]; do sleep 0.1; done
exec /usr/bin/podman "\$@"
WRAPPER
    chmod +x bin/podman
    PATH=$PWD/bin:$PATH
    stop_daemons
    printf '[site]\npodman = %s\n' "$PWD/bin/podman" >>"$PREBENCH_CONF"
    for node in n1 n2; do start_daemon "$node"; done
}

# How many n1 has made.
loads() {
    grep -cE "^n1 (load|pull) " calls || true
}

# The images of n1 that have a name, without ours.
images() {
    as podman images --format '{{.Repository}}' | grep -vE 'prebench-cache|none' | sed 's|.*/||' | sort | xargs
}

# containers_are [NODE] NAMES
containers_are() {
    local names
    names=$(as env SLURMD_NODENAME="${2+$1}" podman ps --all --format '{{.Names}}') || return
    [[ $(xargs <<<"$names") == "${2-$1}" ]]
}

# No process of any container is left. This is the cluster's own PID namespace.
nothing_runs() {
    refute pgrep -x conmon && refute pgrep -f '^(/bin/)?(busybox|sh) '
}

# with IMAGE [OPTIONS...] 'SCRIPT': runs a job on n1 to its end, and sets `job` and `output`.
with() {
    job=$(submit -w n1 --prebench-image="$1" "${@:2}")
    await_record "$job"
    # shellcheck disable=SC2034 # the tests read it
    output=$(<"slurm-$job.out")
}

# As Slurm does where it kills by cgroup: the command, the monitor, the container and Podman's pause process.
kill_podman() {
    local monitor processes
    monitor=$(pgrep -x conmon)
    mapfile -t processes < <(pgrep -f '^/usr/bin/podman .*run ' && pgrep -P "$monitor")
    # shellcheck source=/dev/null
    kill -KILL "$(source n1/environment && cat "$XDG_RUNTIME_DIR/libpod/tmp/pause.pid")" "$monitor" "${processes[@]}"
}
