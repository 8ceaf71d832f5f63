#!/usr/bin/env bats
# --prebench-image: loading, reuse, eviction and bad images.
# With a private /tmp the daemon removes no container.
# site: contain_spank slurmdbd
# shellcheck disable=SC2016,SC2030,SC2031 # jobs expand their own variables, and `with` sets `job`
# shellcheck source=tests/cluster/images.bash
source "$BATS_TEST_DIRNAME/images.bash"

@test "an archive is loaded once, reused by its digest, and loaded again when it has changed" {
    use_podman
    first=$(make_archive app)
    with app.tar 'echo "id $PREBENCH_IMAGE"; podman run $PREBENCH_IMAGE'
    contains "$output" "image app.tar (${first:0:12}, 2 MiB) was loaded on n1"
    contains "$output" "id $first"$'\ninside'
    same "$(report "$job" 'last | [.outcome, .image, .configuration.environment, .configuration.build, .load_s > 0,
        .startup_s >= .load_s, (.total_s - .startup_s - .compute_s | fabs < 0.001)]')" \
        "[\"finished\",\"$PWD/app.tar\",\"container\",\"app.tar\",true,true,true]"
    XDG_RUNTIME_DIR=/run/user/elsewhere with app.tar 'echo "runtime ${XDG_RUNTIME_DIR-unset}"'
    contains "$output" "was found on n1"
    contains "$output" "runtime unset"
    same "$(report "$job" 'last | [.load_s == 0, .startup_s > 0]')" '[true,true]'
    gzip -1 <app.tar >copy.tgz
    with copy.tgz true
    same "$(loads)" 1
    touch -r app.tar stamp
    second=$(make_archive app)
    touch -r stamp app.tar
    with app.tar 'echo "id $PREBENCH_IMAGE"'
    contains "$output" "id $second"
    same "$(loads)" 2
}

@test "jobs and tasks that start together load it once, and one that is cancelled in its load holds up nobody" {
    use_podman
    make_archive app
    touch hold
    doomed=$(submit -w n1 --prebench-image=app.tar true)
    await grep -q 'n1 pull' calls
    one=$(submit -w n1 --prebench-image=app.tar 'podman run --rm $PREBENCH_IMAGE')
    as srun -p crowd -w n1 -n 2 -O --prebench-image=app.tar sh -c 'podman run --rm $PREBENCH_IMAGE' >srun.out 2>&1 &
    await bash -c '(($(grep -c GRAPHROOT calls) == 3))'
    scancel "$doomed"
    await is "$doomed" CANCELLED
    rm hold
    wait $!
    await_record "$one"
    same "$(cat srun.out "slurm-$one.out" | grep -c ^inside) $(loads)" "3 2"
}

@test "every node has the image before the script starts, and srun's steps use it without asking" {
    use_podman
    id=$(make_archive app)
    job=$(submit -N 2 --ntasks-per-node=1 --prebench-image=app.tar 'cp calls before; cd /
        srun sh -c "podman run \$PREBENCH_IMAGE"')
    await_record "$job"
    same "$(grep ' pull ' before | cut -c 1-2 | sort | xargs)" "n1 n2"
    same "$(grep -c ^inside "slurm-$job.out") $(grep -c GRAPHROOT calls)" "2 2"
    grep "(${id:0:12}, 2 MiB) was loaded on all of the job's nodes" "slurm-$job.out"
    await containers_are n2 ""
}

@test "the least recently used image goes at the limit, and never one in use or one of the user's own" {
    policy <<<$'[defaults]\nimage_cache = 9M'
    use_podman
    for name in own named busy old new newest; do make_archive $name; done
    as podman load -q -i own.tar
    with own.tar true
    with named.tar true
    as podman tag named:1 mine
    busy=$(submit -w n1 --prebench-image=busy.tar "touch began; $GATE")
    await test -e began
    make_archive kept
    with kept.tar true
    as podman create --name made kept:1
    with old.tar true
    with new.tar true
    # As if the daemon had been down when that job ended.
    as podman create --label "prebench.step=$job.0" \
        --label "prebench.image=$(as podman image inspect --format '{{.Id}}' new:1)" new:1
    with old.tar true
    same "$(images)" "busy kept mine named new old own"
    with newest.tar true
    same "$(images)" "busy kept mine named newest old own"
    as touch go
    await_record "$busy"
    await queue_is_empty
    with new.tar true
    same "$(images)" "kept mine named new newest old own"
}

@test "an archive does not take a name from one of the user's own images" {
    use_podman
    own=$(make_archive app)
    as podman load -q -i app.tar
    other=$(make_archive app)
    mv app.tar 'My App:2.tar'
    with 'My App:2.tar' 'echo "id $PREBENCH_IMAGE"'
    contains "$output" "id $other"
    same "$(as podman image inspect --format '{{.Id}}' app:1)" "$own"
}

@test "a bad image fails its job with the reason, and leaves the cache whole" {
    policy <<<$'[defaults]\nimage_cache = 4M'
    use_podman
    make_archive good
    with good.tar true
    make_archive large 3
    make_archive foreign 0 '.architecture = "s390x"'
    make_archive corrupt
    printf rubbish | dd of=corrupt.tar bs=1 seek=900000 conv=notrunc
    head -c 900000 good.tar >cut.tar
    declare -A reasons=(
        [missing.tar]="No such file" [cut.tar]="it is truncated" [large.tar]="image_cache allows 4.0 MiB"
        [foreign.tar]="cpu_features: foreign.tar is built for s390x" [corrupt.tar]='Digest did not match'
        [127.0.0.1:5000/none]='connection refused')
    declare -A jobs
    for image in "${!reasons[@]}"; do jobs[$image]=$(submit -w n1 --prebench-image="$image" 'touch ran'); done
    for image in "${!reasons[@]}"; do
        await_record "${jobs[$image]}"
        contains "$(cat "slurm-${jobs[$image]}.out")" "${reasons[$image]}"
        reports "${jobs[$image]}" 'last | .outcome == "failed" and
            (.events | map(.kind) | . == ["bad_image"] or . == ["cpu_features"])'
    done
    refute test -e ran
    same "$(images) $(cd n1/graph/prebench && echo *)" "good archives images leases load.lock use.lock"
    with good.tar 'podman run --rm $PREBENCH_IMAGE'
    contains "$output" "was found on n1"
    contains "$output" inside
}

@test "an image that needs more than the node's CPU has is refused before it is loaded" {
    use_podman
    make_archive wide 0 '.config.Labels["prebench.require"] = "sve2,avx2"'
    run ! as srun -w n1 -n 2 -O --prebench-image=wide.tar touch ran
    with wide.tar 'touch ran'
    contains "$output" "the job was refused"
    [[ $output =~ error:\ cpu_features:\ n1\ .*\ lacks\ (sve2|avx2) ]]
    refute test -e ran
    same "$(loads)" 0
}

@test "a load that passes the start-up limit fails the job" {
    use_podman
    make_archive app
    touch hold
    with app.tar --prebench-startup=1s 'touch ran'
    contains "$output" "error: startup: app.tar was not ready on n1 within the start-up limit of 1s"
    refute test -e ran
}

@test "a reference is pulled once, and OCI's archives are read too" {
    use_podman
    printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: %s}}\nhttp: {addr: "127.0.0.1:5000"}\n' \
        "$PWD/registry" >registry.yml
    docker-registry serve registry.yml >/dev/null 2>&1 3>&- &
    registry=$!
    id=$(make_archive app)
    export SLURMD_NODENAME=n2
    as podman load -q -i app.tar
    await as podman push -q app:1 127.0.0.1:5000/app:1
    as podman save -q --format oci-archive -o oci.tar app:1
    unset SLURMD_NODENAME
    with docker://127.0.0.1:5000/app:1 'podman run --rm $PREBENCH_IMAGE'
    contains "$output" "(${id:0:12}, 2 MiB) was loaded"
    kill $registry
    with 127.0.0.1:5000/app:1 'podman run --rm $PREBENCH_IMAGE'
    contains "$output" inside
    same "$(loads)" 1
    with oci.tar 'podman run --rm $PREBENCH_IMAGE'
    contains "$output" inside
    cp oci.tar again.tar
    with again.tar true
    same "$(loads)" 2
}

@test "with prebench off, the job still gets a name by which Podman finds its image" {
    use_podman
    make_archive app
    run -0 as srun -w n1 --prebench=off --prebench-image=app.tar sh -c 'podman run -q --rm $PREBENCH_IMAGE'
    contains "$output" inside
    same "$(loads)" 0
}
