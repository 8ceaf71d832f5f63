#!/usr/bin/env bats
# prebench run in a real rootless container that is confined as the sample Job is.
# shellcheck disable=SC2016 # the container expands its own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
# shellcheck source=tests/images.bash
source "$BATS_TEST_DIRNAME/../images.bash"

# The words of a list in the sample manifest, one a line.
manifest() {
    sed -n "s/^ *$1: \[\(.*\)\]$/\1/p" "$prefix/share/prebench/kubernetes-job.yaml" | sed 's/, /\n/g'
}

# contain COMMAND...: this machine's programs stand in for an image's. It has no policy, store or passwd.
contain() {
    as mkdir -p image/{usr,etc,work,opt/{melt,prebench}} melt
    as ln -sf usr/{bin,lib,lib64} image
    # Podman keeps its locks there, and other clusters have a user with this id.
    mount -t tmpfs none /dev/shm
    make_storage "$PWD"
    as sh -c '. ./environment && exec "$@"' - podman run --rm \
        --read-only --cap-drop all --security-opt no-new-privileges --no-hosts --tmpfs /work --workdir /work \
        -v /usr:/usr:ro -v /etc/alternatives:/etc/alternatives:ro -v "$prefix:/opt/prebench:ro" -v "$PWD/melt:/opt/melt:ro" \
        -e PATH=/opt/prebench/bin:/usr/bin -e HOME=/work -e TMPDIR=/work "${options[@]}" --rootfs "$PWD/image" "$@"
}

@test "the sample Job's command runs LAMMPS in a container, and its record stands beside the cluster's" {
    prefix=$(dirname "$(command -v prebench)")/..
    options=(-e KUBERNETES_SERVICE_HOST=none)
    as mkdir melt
    printf '%s\n' 'lattice fcc 0.8442' 'region box block 0 4 0 4 0 4' 'create_box 1 box' 'create_atoms 1 box' 'mass 1 1.0' \
        'pair_style lj/cut 2.5' 'pair_coeff 1 1 1.0 1.0' 'fix 1 all nve' 'run 100' >melt/in.melt
    mapfile -t command < <(manifest command && manifest args)
    contain "${command[@]}" >log
    tail -n 1 log | as prebench baseline import -
    job=$(submit --prebench-workload=melt 'lmp -in melt/in.melt')
    await_record "$job"
    same "$(as prebench advise melt --json | jq -c '[.size, (.configurations | map([.environment, .runs, .sbatch > ""]) | sort)]')" \
        '["lammps atoms=256",[["host",1,true],["kubernetes",1,false]]]'
}

@test "as a container's first process, with nowhere to store, it stops a runaway and still gives its record" {
    prefix=$(dirname "$(command -v prebench)")/..
    options=(-e HOME=/)
    run -124 contain prebench run --calibrate=off --stall=0.5s --grace=0 --action=cancel --record=- -- \
        sh -c 'echo "parent $PPID"; exec sleep 999'
    contains "$output" "parent 1"
    same "$(grep '^{' <<<"$output" | jq -c '[.configuration.environment, .outcome]')" '["container","stopped"]'
}
