#!/usr/bin/env bats
# Moving a job off its node, where only n1 has a GPU.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# Before 23.11, Slurm learns of a new kind of GRES only when it starts.
setup_file() {
    local name
    stop_slurm slurmd-n1 slurmd-n2 slurmctld
    sed -i -e '/^NodeName=n1 /s/$/ Gres=gpu:1/' -e '$a GresTypes=gpu' "$SLURM_CONF"
    echo "NodeName=n1 Name=gpu File=/dev/full" >"$LAB/gres.conf"
    slurmctld 3>&-
    for name in n1 n2; do SLURMD_NODENAME=$name slurmd -N $name 3>&-; done
    await as srun -p crowd --immediate -N2 true
}

@test "a job is not moved away from the only node that has its GPU, however it asked for that" {
    feature=$([[ $(uname -m) == x86_64 ]] && echo sve || echo avx2)
    record=$LAB/store/site/nodes/n2.json
    await test -s "$record"
    stop_daemon n2
    jq --arg feature "$feature" '.description.flags += " " + $feature' "$record" >able.json
    cat able.json >"$record"
    for request in --gres=gpu:1 --gpus=1 "--gpus-per-task=1 -n1" "--gpus-per-socket=1 --sockets-per-node=1"; do
        # shellcheck disable=SC2086 # a request can be two options
        job=$(submit -p main $request --prebench-require="$feature" true)
        await_record "$job"
        grep "not requeued to another node, because too few other nodes" "slurm-$job.out"
    done
    job=$(submit -p main --cpus-per-task=1 --prebench-require="$feature" true)
    await alerted "$job" cpu_features/act/requeue
}
