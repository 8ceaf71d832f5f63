#!/usr/bin/env bats
# prebench calibrate and prebench nodes. Other work may share the machine, so a test that needs an undisturbed
# measurement repeats it until it gets one.
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"

teardown() {
    [[ -z ${rival:-} ]] || kill "$rival"
    no_sanitizer_reports
}

last_cpu() {
    taskset -pc $$ | grep -oE '[0-9]+$'
}

# measures FILTER OPTIONS...: whether one calibration, on one CPU, satisfies a jq filter.
measures() {
    local ahead=()
    # Where that is allowed, it goes before whatever else runs on the machine.
    [[ ${rival:-} ]] || ! chrt -r 1 true 2>/dev/null || ahead=(chrt -r 1)
    "${ahead[@]}" taskset -c "$(last_cpu)" prebench calibrate --json "${@:2}" >result.json 2>errors && echo 0 >status || echo $? >status
    [[ -s result.json ]] && jq -e "$1" result.json
}

# As the service account, the caller may write node records.
own_store() {
    printf '[site]\nservice_user = %s\n' "$(id -un)" >>"$PREBENCH_CONF"
    nodes=$PWD/store/site/nodes
}

@test "it measures the CPUs that it may use" {
    await measures '.memory_gbs != null'
    jq -e --argjson cpu "$(last_cpu)" '.condition == "fine" and .cores == 1 and .per_core[0].cpu == $cpu
        and .gflops == .per_core[0].gflops and .gflops > 1 and .gflops < 500 and .memory_gbs > 0.5 and .memory_gbs < 500
        and .latency_ns > 30 and .seconds > 0.1 and (.isa | IN("avx512", "avx2", "sse2", "neon"))' result.json
}

@test "a memory cap that is too low gives flops and a note" {
    await measures '.condition == "fine"' --memory 1 --isa plain
    same "$(jq -c '[.isa, .gflops > 0, .memory_gbs, .note]' result.json)" \
        '["plain",true,null,"memory was not measured: it needs 2 MB, and may use 1"]'
}

@test "gentle mode leaves the bandwidth of all cores unmeasured" {
    (($(nproc) > 1)) || skip "one CPU is the whole node"
    await measures '.core_gbs != null' --gentle
    same "$(jq -c '[.whole, .memory_gbs]' result.json)" '[false,null]'
}

@test "a busy loop on its core is named, gives no speed, and does not fail the health check" {
    own_store
    taskset -c "$(last_cpu)" sha256sum /dev/zero 3>&- &
    rival=$!
    await measures ".condition == \"taken\" and (.reason | contains(\"process $rival (sha256sum)\"))" --check --node n1
    same "$(jq -c '[.gflops, .memory_gbs, .repeated, .relative < 0.8]' result.json)" '[null,null,true,true]'
    same "$(<status)" 0
    same "$(prebench nodes --json | jq -c '.nodes[] | [.node, .slow, .core_gflops]')" '["n1",true,null]'
}

@test "a node that falls short of its class fails the health check, and is listed" {
    own_store
    await measures '.condition == "fine"' --check --node n2
    jq '(.standing, .history.samples[]) |= (.core_gflops *= 3 | .load = 999)' "$nodes/n2.json" >faster.json
    mv faster.json "$nodes/n2.json"
    await measures '.condition == "slow"' --check --node n1
    same "$(<status)" 1
    jq -e '.repeated and (.reason | test("^its cores reach .* of its class$"))' result.json
    same "$(prebench nodes --json | jq -c '.nodes | map([.node, .slow, .of_class != null and .of_class < 0.8])')" \
        '[["n1",true,true],["n2",false,false]]'
    run -0 prebench nodes
    contains "$output" "$(jq -r .class result.json)"
    contains "$output" "$(jq -r .reason result.json)"
    echo '{"version": 1, "hist' >"$nodes/n2.json"
    run -0 prebench nodes
    contains "$output" "n2.json is damaged"
}

@test "the folder probe leaves nothing behind, and says when a folder is full or missing" {
    mkdir scratch
    measures '.folders[0] | .path == "scratch" and .fsync_ms >= 0 and .note == null' --folder scratch
    same "$(ls -A scratch)" ""
    measures '.folders[0].note == "cannot write in gone: No such file or directory"' --folder gone
    unshare -rm true || skip "this user cannot mount a small file system"
    run -0 unshare -rm bash -c 'mount -t tmpfs -o size=4k none scratch && prebench calibrate --folder scratch'
    contains "$output" "scratch is full: No space left on device"
}

@test "a store and a folder that never answer each give a note" {
    mkdir store
    # shellcheck disable=SC2016 # the inner shell expands it
    hung='exec 9<>/dev/fuse && mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 none "$PWD/store"'
    unshare -rm bash -c "$hung" || skip "this user cannot mount a FUSE file system"
    run -0 unshare -rm bash -c "$hung && prebench calibrate --folder store --memory 64 --json"
    same "$(jq -r '.folders[0].note' <<<"$output")" "store did not take a small file within 1s"
    contains "$(jq -r .note <<<"$output")" "not compared with the store's records: no answer came in time"
}

@test "a benchmark that is killed or hangs does not fail the health check" {
    mkdir -p prefix/bin prefix/libexec/prebench
    cp "$(command -v prebench)" prefix/bin
    cc -o prefix/libexec/prebench/prebench-calibrate -x c - <<<$'#include <signal.h>\nint main(void) { return raise(SIGNAL); }' -DSIGNAL=SIGKILL
    run -1 prefix/bin/prebench calibrate
    contains "$output" "cannot calibrate: the process was killed by signal 9"
    cc -o prefix/libexec/prebench/prebench-calibrate -x c - <<<$'#include <signal.h>\nint main(void) { return raise(SIGNAL); }' -DSIGNAL=SIGSTOP
    run -0 prefix/bin/prebench calibrate --check --node n1
    same "$output" "the speed of node n1 is unknown: no answer came in time"
}

@test "a faulty policy is named, and does not fail the health check" {
    echo 'speed = 1' >>"$PREBENCH_CONF"
    run -2 prebench calibrate
    run -0 taskset -c "$(last_cpu)" prebench calibrate --check --node n1
    contains "$output" "unknown key 'speed'"
}

# task NODE_ID: one of three tasks of a step, on loopback.
task() {
    SLURM_STEP_NUM_NODES=3 SLURM_NODEID=$1 SLURM_LOCALID=0 SLURM_JOB_ID=7 SLURM_STEP_ID=0 \
        SLURM_LAUNCH_NODE_IPADDR=127.0.0.1 SLURMD_NODENAME=127.0.0.$(($1 + 1)) prebench calibrate --network --json 3>&-
}

@test "--network measures from the first node to each other, and admits nobody else" {
    task 0 >result.json &
    first=$!
    await test -e .prebench-network-7.0.-1
    same "$(stat -c %a .prebench-network-*)" 600
    head -c 200 /dev/zero >"/dev/tcp/127.0.0.1/$(jq -r .port .prebench-network-*)"
    task 1 &
    second=$!
    task 2
    wait $first
    wait $second
    same "$(jq -c '[.interface, (.peers | sort_by(.node)[] | .node, .latency_us > 0.5, .gbits > 0.01)]' result.json)" \
        '["lo","127.0.0.2",true,true,"127.0.0.3",true,true]'
    refute compgen -G '.prebench-network-*'
}

@test "bad usage names its cause" {
    run -2 prebench calibrate --isa mmx
    contains "$output" "--isa: this CPU cannot run 'mmx'; it can run:"
    run -2 prebench calibrate --memory lots
    contains "$output" "--memory: bad value 'lots'"
    run -2 env -u SLURM_STEP_NUM_NODES prebench calibrate --network
    contains "$output" "srun -N2"
    same "$(prebench nodes --json | jq -c .)" '{"nodes":[]}'
}
