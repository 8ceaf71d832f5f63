#!/usr/bin/env bats
# Calibration before a job. Other work may share the machine, so a test that needs an undisturbed measurement
# repeats the job until it gets one.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
export QUIET='exclusive = off'

forget() {
    stop_daemons
    rm -f "$LAB"/run/*/calibration.json
    start_daemon n1
    start_daemon n2
    # The measurement inherits this, and so goes before whatever else runs on the machine.
    [[ ${YIELD:-} ]] || for name in n1 n2; do chrt -r -p 1 "$(<"$LAB/watchdogd-$name.pid")" || true; done
}

# says TEXT OPTIONS...: whether a job on a node with an empty cache is told so.
says() {
    forget
    as srun -p crowd --prebench=on "${@:2}" true >said 2>&1
    grep -F "$1" said
}

node() {
    [[ $(as prebench nodes --json | jq --arg name "$1" ".nodes[] | select(.node == \$name) | $2") == true ]]
}

count_lines() {
    grep -cE "prebench: (the speed of )?node $1" "$2"
}

@test "each daemon describes its node, for all to read" {
    await node n1 '.flags | length > 10'
    await node n2 '.condition == "unknown" and .samples == 0'
}

@test "a job that asks is told once on each node, however many tasks and steps it has, and the next job pays nothing" {
    forget
    job=$(submit -N2 -n4 -O --prebench=on 'srun -O true; srun -O true')
    await_record "$job"
    same "$(count_lines n1 "slurm-$job.out")" 1
    # Without the option, the second node speaks only if it is slow.
    refute grep -E 'prebench: node n2: .* ns$' "slurm-$job.out"
    job=$(submit -N2 -n4 -O --prebench-slow-node=warn 'srun -O true; srun -O true')
    await_record "$job"
    same "$(count_lines n1 "slurm-$job.out") $(count_lines n2 "slurm-$job.out")" "1 1"
    grep -F "the rest of n[1-2] is unchecked" "slurm-$job.out"
    await says GFLOP/s -w n1
    await node n1 '.samples > 0 and .core_gflops > 1'
    # A hit needs no daemon.
    stop_daemon n1
    as srun -p crowd -w n1 --prebench=on true >again 2>&1
    contains "$(<again)" "$(grep -oE 'node n1: [0-9.]+ GFLOP/s' said)"
    contains "$(<again)" "(cached)"
}

@test "a node that a stray process slows by 30% is named, and that is not stored as its speed" {
    # It has its own session, as the measurement does, so that the weights hold with and without autogroups.
    setsid nice -n 3 taskset -c 0 bash -c 'echo 3 >/proc/self/autogroup; exec timeout 100 sha256sum /dev/zero' 3>&- &
    rival=$!
    YIELD=1 await says "node n1 is slow: other work took" -w n1 --exclusive || true
    kill $rival
    cat said
    contains "$(<said)" "(sha256sum), which belongs to no job"
    grep "node n1 is slow" "$LAB/watchdogd-n1.log"
    await node n1 '.slow and .condition == "taken" and .core_gflops == null'
}

@test "a node that is 30% slower than its class is named" {
    outpace_n1
    await says "of its class" -w n1
    contains "$(<said)" "node n1 is slow: its cores reach"
    await node n1 '.slow and .of_class < 0.8'
}

# Makes n2's record, and so the class, 1/0.7 times as fast as this machine is.
outpace_n1() {
    await says GFLOP/s -w n2
    await node n2 '.samples > 0'
    record=$LAB/store/site/nodes/n2.json
    jq '.history.samples[] |= (.core_gflops /= 0.7 | .load = 999)' "$record" >faster.json
    cat faster.json >"$record"
}

# A measurement that is disturbed finds nothing, and then the job just runs.
leaves_n1() {
    forget
    job=$(submit -p main --prebench-slow-node=requeue "$@" 'echo "ran on $SLURMD_NODENAME"')
    await_record "$job"
    alerted "$job" slow_node
}

@test "a job is requeued away from a node that is 30% slow, unless that would strand it" {
    outpace_n1
    await leaves_n1 --exclude=n2
    same "$(field "$job" RestartCnt) $(tail -n 1 "slurm-$job.out")" "0 ran on n1"
    grep "not requeued to another node, because too few other nodes" "slurm-$job.out"
    await leaves_n1
    await_record "$job" 2
    alerted "$job" slow_node/act/requeue
    same "$(grep -c 'ran on' "slurm-$job.out.attempt-1") $(tail -n 1 "slurm-$job.out")" "0 ran on n2"
    contains "$(head -n 1 "slurm-$job.out")" "this is a rerun: attempt 1 on n1 was requeued for slow_node"
}

starts_on_slow_n1() {
    scancel --user=user1
    DAEMON_PATH=$PWD/wrapper:$PATH forget
    job=$(submit -p main --prebench-slow-node=requeue "echo \"ran on \$SLURMD_NODENAME\"; $GATE")
    await grep "ran on" "slurm-$job.out"
    grep "node n1 is slow" "slurm-$job.out"
}

@test "a job that has begun on a slow node is not requeued when the controller answers at last" {
    outpace_n1
    mkdir wrapper
    printf '#!/bin/bash\n[[ -e %s/answers ]] && exec /usr/bin/squeue "$@"\n' "$PWD" >wrapper/squeue
    chmod +x wrapper/squeue
    await starts_on_slow_n1
    touch answers
    await as prebench status "$job"
    await reports "$job" "first | .total_s > $(report "$job" first.total_s) + 3 or .outcome != \"running\""
    same "$(field "$job" State) $(field "$job" RestartCnt)" "RUNNING 0"
}

blames_n1() {
    forget
    job=$(submit -w n1 --prebench-expect=0.5s 'sleep 2')
    await_record "$job"
    as prebench report "$job" | grep "Blame: *the node"
}

@test "after an overrun the report says whether the node was to blame" {
    outpace_n1
    await blames_n1
}

@test "another job on the same cores makes the speed unknown, and the node is not blamed" {
    job=$(submit -w n1 --exclusive 'for cpu in $(seq 0 $(($(nproc --all) - 1))); do taskset -c $cpu sha256sum /dev/zero & done; touch up; wait')
    await test -e up
    YIELD=1 says "the speed of node n1 is unknown: other work took" -w n1
    as srun -p crowd -w n1 --prebench=on true >again 2>&1
    contains "$(<again)" "unknown: its cores could not be measured undisturbed a moment ago (cached)"
    node n1 '.samples == 0 and (.slow | not)'
    run -0 prebench calibrate --check --node n1
    same "$output" "the speed of node n1 is unknown: jobs are running"
}

@test "a damaged cache, a full folder and a missing daemon each give a note, and the job runs" {
    forget
    echo '{"vers' >"$LAB/run/n1/calibration.json"
    mkdir full
    mount -t tmpfs -o size=4k none full
    run -0 as env TMPDIR="$PWD/full" srun -p crowd -w n1 --prebench=on echo ran
    umount full
    contains "$output" "calibration.json is damaged"
    contains "$output" "$PWD/full is full"
    grep -x ran <<<"$output"
    stop_daemon n2
    run -0 as srun -p crowd -w n2 --prebench=on echo ran
    contains "$output" "the speed of node n2 is unknown: no daemon answers"
}

@test "the service account writes the record, even if a user has taken the folder's name" {
    stop_daemons
    rm -rf "$LAB"/store/site*
    as mkdir "$LAB/store/site"
    sed -i 's/^service_user = .*/service_user = user2/' "$PREBENCH_CONF"
    await says GFLOP/s -w n1
    await node n1 '.samples > 0'
    same "$(stat -c '%U %a' "$LAB"/store/site.*/nodes/n1.json)" "user2 644"
    same "$(ls "$LAB/store/site")" ""
}

@test "a process outside any job cannot have the node measured" {
    forget
    run -0 as /usr/bin/python3 -c 'import socket, sys
s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
s.connect(sys.argv[1])
s.send(b"""{"version": 1, "type": "calibrate", "job_id": 1, "fresh": true}""")
print(len(s.recv(4096)))' "$LAB/run/n1/socket"
    same "$output" 0
    [[ ! -e $LAB/run/n1/calibration.json ]]
}

@test "srun -N2 prebench calibrate --network" {
    as srun -p crowd -N2 -n4 -O prebench calibrate --network --json >result.json
    same "$(jq -c '[.node, (.peers[] | .node, .latency_us > 0.5, .gbits > 0.01)]' result.json)" '["n1","n2",true,true]'
    same "$(ls -A)" result.json
}

@test "a script cannot change a locked calibrate for its steps through their environment" {
    policy <<<$'[partition crowd]\ncalibrate = off\nlocked = calibrate'
    job=$(submit -N2 --prebench=on 'SLURM_PREBENCH_CALIBRATE=2 srun echo ran')
    await_record "$job"
    same "$(<"slurm-$job.out")" $'ran\nran'
    policy <<<$'[partition crowd]\ncalibrate = on\nlocked = calibrate'
    job=$(submit -N2 --prebench=on 'SLURM_PREBENCH_CALIBRATE=0 srun true')
    await_record "$job"
    same "$(count_lines n2 "slurm-$job.out")" 1
}
