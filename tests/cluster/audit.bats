#!/usr/bin/env bats
# The daemon's part in placement: the audit of a running job's threads, and what is done about its CPU.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

@test "four busy threads on one CPU are told once, with the fix, and the job is left running" {
    job=$(submit -c2 --prebench-action=requeue 'taskset -c 0 bash -c "for i in 1 2 3 4; do nice sha256sum /dev/zero & done; wait"')
    await grep "4 busy threads share 1 CPU.*--cpus-per-task" "slurm-$job.out"
    await_elapsed "$job" "$(report "$job" 'last.total_s + 4')"
    same "$(grep -c "busy threads" "slurm-$job.out") $(field "$job" RestartCnt)" "1 0"
    same "$(alerts "$job")" pinned_threads/warn/none
    is "$job" RUNNING
}

@test "threads that are pinned to one CPU after launch are noticed" {
    job=$(submit -c2 --prebench-bind=cores "$GATE"'; taskset -pc 0 $$; nice sha256sum /dev/zero & nice sha256sum /dev/zero & wait')
    await_elapsed "$job" 1
    same "$(alerts "$job")" ""
    as touch go
    await alerted "$job" pinned_threads/warn/none
    await grep "2 busy threads share 1 CPU (0), to which they are pinned" "slurm-$job.out"
}

# A feature that this machine lacks.
absent_feature() {
    if [[ $(uname -m) == x86_64 ]]; then echo sve; else echo avx2; fi
}

# give_feature NODE FEATURE: makes the node's record say that it has it.
give_feature() {
    local record=$LAB/store/site/nodes/$1.json
    await test -s "$record"
    jq --arg feature "$2" '.description.flags += " " + $feature' "$record" >record.json
    cat record.json >"$record"
}

@test "a batch job is requeued onto the nodes that have a feature it needs, and refused where there are none" {
    feature=$(absent_feature)
    job=$(submit -p main --prebench-require="$feature" 'echo ran')
    await is "$job" FAILED
    grep "not requeued to another node, because too few other nodes" "slurm-$job.out"
    same "$(field "$job" RestartCnt)" 0
    give_feature n2 "$feature"
    job=$(submit -p main --prebench-require="$feature" 'echo ran')
    await_record "$job" 2
    # n2 is this machine too, so there the job is refused after all.
    same "$(report "$job" 'map([.node, .outcome])')" '[["n1","stopped"],["n2","failed"]]'
    alerted "$job" cpu_features/act/requeue
    same "$(squeue -h -t all -j "$job" -o %x)" n1
    refute grep -x ran slurm-*
}

@test "after a SIGILL, the next run on such a node is told where the workload did run" {
    feature=$(absent_feature)
    good=$(submit -w n2 --prebench-workload=w true)
    await_record "$good"
    as prebench baseline export | jq -c --arg feature "$feature" '.id += "b" | .features += "," + $feature' >better.jsonl
    as prebench baseline import better.jsonl
    died=$(submit -w n1 --prebench-workload=w 'srun sh -c "kill -ILL \$\$" 2>/dev/null; true')
    await_record "$died"
    same "$(report "$died" 'last | [.outcome, .exit_status]')" '["failed",0]'
    grep "illegal_instruction: .* on n1.*it did run on n2, where the CPU also has $feature" "slurm-$died.out"
    next=$(submit -w n1 --prebench-workload=w "$GATE")
    await grep "cpu_history: in job $died .*it did run on n2" "slurm-$next.out"
}
