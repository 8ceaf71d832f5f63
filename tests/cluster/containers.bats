#!/usr/bin/env bats
# Jobs that run Podman: the start-up clock, and containers that end with their job.
# With a private /tmp the daemon removes no container, which two of these tests show in their own way.
# site: contain_spank slurmdbd
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/images.bash
source "$BATS_TEST_DIRNAME/images.bash"

LOOP="sh -c 'while :; do echo 0 new matches; busybox sleep 0.1; done'"

running_are() {
    local names
    names=$(as podman ps --format '{{.Names}}') && same "$names" "$1"
}

@test "a looping job inside Podman is caught and leaves no container behind" {
    use_podman
    make_archive app
    job=$(submit -w n1 --prebench-image=app.tar --prebench-stall=2s --prebench-action=requeue "
        [[ \$SLURM_RESTART_COUNT ]] && exec podman run --name work \$PREBENCH_IMAGE
        podman run --name work \$PREBENCH_IMAGE $LOOP")
    await alerted "$job" looping/act/requeue
    await_record "$job" 2
    same "$(report "$job" 'map(.outcome)')" '["stopped","finished"]'
    grep -x inside "slurm-$job.out"
    await containers_are ""
    await nothing_runs
}

@test "without the option too its containers are stopped, and only those with --rm are removed" {
    use_podman
    make_archive app
    as podman load -q -i app.tar
    as podman run -d --name theirs app:1 busybox sleep 1000
    job=$(submit -w n1 --prebench-stall=2s --prebench-action=cancel "
        podman exec theirs busybox sleep 1000 &
        podman run --name kept app:1 $LOOP &
        podman run --rm app:1 $LOOP")
    await_record "$job"
    same "$(report "$job" 'last | [.outcome, .configuration.environment]')" '["stopped","container"]'
    await containers_are "theirs kept"
    await refute pgrep -f 'new matches'
    await running_are theirs
    as podman rm -f -t 0 theirs
}

@test "a suspension is seen, and a container whose monitor was killed with the job is removed" {
    use_podman
    make_archive app
    as podman load -q -i app.tar
    job=$(submit -w n1 --prebench=on "podman run --rm app:1 $LOOP")
    await alerted "$job" looping/warn
    # Without cgroups, Slurm stops the podman command alone.
    scontrol suspend "$job"
    await reports "$job" 'last.outlook.state == "suspended"'
    scontrol resume "$job"
    kill_podman
    await_record "$job"
    same "$(report "$job" last.configuration.build)" localhost/app:1
    await containers_are ""
}

@test "a container without --rm whose monitor was killed with the job is kept, and no longer listed as running" {
    use_podman
    make_archive app
    as podman load -q -i app.tar
    job=$(submit -w n1 --prebench=on "podman run --name kept app:1 $LOOP")
    await alerted "$job" looping/warn
    kill_podman
    await_record "$job"
    await grep -q '^n1 .*container cleanup' calls
    await refute pgrep -f 'prebench-helper containers'
    running_are ""
    containers_are kept
    as podman start kept
    running_are kept
    as podman rm -f -t 0 kept
}

@test "Podman works again after all of it was killed with a job, with the daemon or without" {
    use_podman
    make_archive app
    for daemon in up down; do
        [[ $daemon == up ]] || stop_daemon n1
        job=$(submit -w n1 --prebench-image=app.tar "podman run \$PREBENCH_IMAGE $LOOP")
        await grep -q "new matches" "slurm-$job.out"
        kill_podman
        await is "$job" FAILED
        [[ $daemon == down ]] || await containers_are ""
    done
    run -0 as srun -w n1 --prebench-image=app.tar sh -c 'podman run --rm $PREBENCH_IMAGE'
    contains "$output" inside
}

@test "the pause process of a clean-up does not stay for later jobs" {
    use_podman
    make_archive app
    job=$(submit -w n1 --prebench-image=app.tar "podman run \$PREBENCH_IMAGE $LOOP")
    await grep -q "new matches" "slurm-$job.out"
    kill_podman
    await grep -q '^n1 rm --force' calls
    await refute pgrep -f 'prebench-helper containers'
    # shellcheck source=/dev/null
    has_gone "$(source n1/environment && cat "$XDG_RUNTIME_DIR/libpod/tmp/pause.pid")"
}

# As under job_container/tmpfs, n1's daemon gets another /tmp than the jobs, without Podman's runtime folder.
hide_tmp_from_daemon() {
    stop_daemon n1
    mkdir apart other-tmp
    cat >apart/prebench-watchdogd <<WRAPPER
#!/usr/bin/env -S unshare --mount bash -e
source "$PWD/n1/environment"
mount -t tmpfs -o mode=700,uid=$(id -u user1) none "\$XDG_RUNTIME_DIR"
mount -t tmpfs none "$PWD/other-tmp"
for kept in "$LAB" "$PREFIX"; do
    [[ \$kept != /tmp/* ]] || mount --rbind --mkdir "\$kept" "$PWD/other-tmp/\${kept#/tmp/}"
done
mount --no-canonicalize --rbind "$PWD/other-tmp" /tmp
exec $(command -v prebench-watchdogd) "\$@"
WRAPPER
    chmod +x apart/prebench-watchdogd
    DAEMON_PATH=$PWD/apart:$PATH start_daemon n1
}

@test "where jobs have a /tmp of their own, the end of a step resets no running container" {
    use_podman
    make_archive app
    hide_tmp_from_daemon
    job=$(submit -w n1 --prebench-image=app.tar 'podman run -d --name server $PREBENCH_IMAGE busybox sleep 1000
        srun true; '"$GATE")
    await grep -Eq 'may be left behind|^n1 ps ' calls "$LAB/watchdogd-n1.log"
    await refute pgrep -f 'prebench-helper containers'
    running_are server
    grep 'may be left behind: the job had a /tmp of its own' "$LAB/watchdogd-n1.log"
    as podman rm -f -t 0 server
}

@test "where jobs have a /tmp of their own, a rerun can use its container's name again" {
    use_podman
    make_archive app
    hide_tmp_from_daemon
    job=$(submit -w n1 --prebench-image=app.tar 'podman run --name work $PREBENCH_IMAGE || exit
        [[ $SLURM_RESTART_COUNT ]] || { touch began; sleep infinity; }')
    await test -e began
    as podman create --name theirs app:1
    scontrol requeue "$job"
    await_record "$job" 2
    same "$(report "$job" last.outcome)" finished
    containers_are "theirs work"
}

@test "a job's Podman is not shown the user's systemd session, unless the user asks for that" {
    use_podman
    make_archive app
    sed -i '2i echo "$DBUS_SESSION_BUS_ADDRESS $*" >>'"$PWD/buses" bin/podman
    DBUS_SESSION_BUS_ADDRESS=unix:path=$PWD/bus with app.tar \
        'podman run --rm $PREBENCH_IMAGE; podman --cgroup-manager systemd version; echo "script: $DBUS_SESSION_BUS_ADDRESS"'
    contains "$output" inside
    contains "$output" "script: unix:path=$PWD/bus"
    same "$(grep "=$PWD/bus " buses)" "unix:path=$PWD/bus --cgroup-manager systemd version"
    grep 'hidden-by-prebench .* run ' buses
    grep -E 'hidden-by-prebench (load|pull) ' buses
}

@test "a container gets the cores that it would get without prebench, and a detached one on another node ends with its step" {
    use_podman
    make_archive app
    # A newer crun gives a container all the cores of its cgroup, also outside Slurm.
    plain=$(as taskset -c 0 podman run --rm docker-archive:app.tar busybox grep Cpus_allowed_list /proc/self/status)
    job=$(submit -N 2 -c "$(nproc)" --prebench-image=app.tar 'srun -N 1 -n 1 -w n2 taskset -c 0 bash -c "
        podman run --rm \$PREBENCH_IMAGE busybox grep Cpus_allowed_list /proc/self/status
        podman run -d --name detached \$PREBENCH_IMAGE busybox sleep 1000; '"$GATE"'"')
    await containers_are n2 detached
    as touch go
    await_record "$job"
    same "$(grep Cpus_allowed_list "slurm-$job.out")" "$plain"
    await containers_are n2 ""
    await nothing_runs
}

@test "a load that takes longer than the work is no stall and no overrun, and the user is told the remedy" {
    needs_real_speed
    use_podman
    make_archive app
    as mkfifo slow
    job=$(submit -w n1 --prebench-workload=w --prebench-stall=2s --prebench-expect=2s --prebench-action=cancel \
        'exec 4<>slow; podman load -q <slow 4>&- & until [[ -e go ]]; do sleep 0.1; done; cat app.tar >&4; exec 4>&-; wait
        podman run --rm app:1 sh -c "busybox sleep 1; echo done"')
    await_elapsed "$job" 6
    as touch go
    await_record "$job"
    same "$(alerts "$job")" costly_startup/warn/none
    reports "$job" 'last | .outcome == "finished" and .load_s > 5 and .compute_s > 0.9 and .compute_s < .load_s'
    grep "starting containers took .* (cold: .*submit with --prebench-image" "slurm-$job.out"
    next=$(submit -w n1 --prebench-workload=w 'podman run --rm app:1 sh -c "busybox sleep 1; echo done"')
    await_record "$next"
    reports "$next" "last | .load_s == 0 and .outlook.baseline_runs == 1 and
        (.outlook.expected_s - .startup_s - $(report "$job" last.compute_s) | fabs < 0.1)"
}

@test "a start-up that hangs is stopped at its own limit" {
    use_podman
    job=$(submit -w n1 --prebench-startup=1s --prebench-action=cancel 'sleep infinity | podman load')
    await_record "$job"
    same "$(alerts "$job")" "startup/act/cancel startup/warn/none"
}

@test "a job that runs no container is on the host, and one that a job submits does not inherit its image" {
    use_podman
    make_archive app
    with app.tar 'sbatch --parsable -o inner.out --prebench=on --wrap "srun env" >inner'
    await_record "$(<inner)"
    same "$(grep -c ^SLURM_JOB_ID= inner.out) $(grep -c PREBENCH_IMAGE inner.out)" "1 0"
    same "$(report "$(<inner)" 'last | [.configuration.environment, .startup_s == 0, .compute_s == .total_s]')" '["host",true,true]'
}
