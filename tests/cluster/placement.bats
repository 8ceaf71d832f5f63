#!/usr/bin/env bats
# Whole nodes, binding and CPU features, as far as they need no hyper-threads. tests/guest has the rest.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
export QUIET='calibrate = off'

# A feature of the other architecture, which this machine is sure to lack.
if [[ $(uname -m) == x86_64 ]]; then ABSENT=sve; else ABSENT=avx2; fi
# Prints NO for a job with whole nodes, and else OK. From Slurm 26.05 on, that takes two fields.
SHARING_RULE='s/^ *OverSubscribe=(YES|NO Exclusive=NO) / OverSubscribe=OK /'
SHARING="scontrol show job \$SLURM_JOB_ID | sed -E '$SHARING_RULE' | grep -m 1 -o 'OverSubscribe=[A-Z]*'"

# output_of OPTIONS... 'SCRIPT': runs a batch job to its end.
output_of() {
    local job
    job=$(submit -p main "$@")
    await is "$job" COMPLETED >&2
    cat "slurm-$job.out"
}

need_two_cores() {
    (($(sinfo -h -n n1 -p main -o '%X * %Y') > 1)) || skip "it needs two cores"
}

@test "exclusive=require gets whole nodes from each command, and only then" {
    same "$(output_of --prebench-exclusive=require "$SHARING")" OverSubscribe=NO
    same "$(output_of --export=NONE $'#SBATCH --prebench-exclusive=require\n'"$SHARING")" OverSubscribe=NO
    same "$(as srun --prebench-exclusive=require bash -c "$SHARING" 2>&1)" OverSubscribe=NO
    same "$(as salloc -Q --prebench-exclusive=require srun bash -c "$SHARING" 2>&1)" OverSubscribe=NO
    same "$(output_of --prebench=on "$SHARING")" OverSubscribe=OK
    same "$(output_of --prebench=off $'#SBATCH --prebench=strict\n'"$SHARING")" OverSubscribe=OK
    policy <<<$'[partition main]\nenabled = on\nexclusive = require\nlocked = enabled, exclusive'
    contains "$(output_of --oversubscribe --prebench=off "$SHARING")" OverSubscribe=NO
}

@test "steps keep their size, and a nested job inherits nothing" {
    need_two_cores
    same "$(as srun -N2 -c1 --prebench-exclusive=require printenv SLURMD_NODENAME | sort | xargs)" "n1 n2"
    same "$(as salloc -Q --prebench-exclusive=require srun -n1 nproc)" "$(as salloc -Q --exclusive srun -n1 nproc)"
    same "$(output_of --prebench-exclusive=require 'srun -n1 nproc')" "$(output_of --exclusive 'srun -n1 nproc')"
    nested=$(INNER="$SHARING; env | grep -E '^OMP_|^PREBENCH_CPUS|^SLURM_PREBENCH_BIND'; true" output_of --prebench=strict 'sbatch --parsable --wrap "$INNER"' | tail -n 1)
    await is "$nested" COMPLETED
    same "$(cat "slurm-$nested.out")" OverSubscribe=OK
}

@test "a shared node is refused or warned of, but a suspended neighbour does not count" {
    other=$(AS=user2 submit -w n1 -D / -o /dev/null 'sleep infinity')
    await pgrep -u user2 sleep
    run -0 as srun -p crowd -w n1 --prebench-exclusive=warn true
    contains "$output" "warning: shared_node: n1 is shared with 1 other job."
    same "$(as srun -p crowd -w n2 --prebench-exclusive=warn true 2>&1)" ""
    same "$(as srun -p crowd -w n1 --prebench-exclusive=off true 2>&1)" ""
    job=$(submit -w n1 --prebench-exclusive=require 'touch ran')
    await is "$job" FAILED
    grep "error: shared_node: n1 is shared with 1 other job.*OverSubscribe=FORCE" "slurm-$job.out"
    refute test -e ran
    scontrol suspend "$other"
    run -0 as srun -p crowd -w n1 --prebench-exclusive=require echo ran
    same "$output" ran
}

@test "job_submit gives whole nodes to jobs that bypass the plugin" {
    cat >"$LAB/job_submit.lua" <<LUA
local prebench = dofile("$(dirname "$(command -v prebench)")/../share/prebench/job_submit_prebench.lua")
local rules = {exclusive = {"main"}, cores = {"main"}}
function slurm_job_submit(job, partitions, uid) return prebench.submit(job, partitions, rules) end
function slurm_job_modify(change, job, partitions, uid) return prebench.modify(change, job, uid, rules) end
LUA
    echo JobSubmitPlugins=lua >>"$SLURM_CONF"
    scontrol reconfigure
    bare() { as sbatch --parsable --hold "$@" --wrap true; }
    shown() { scontrol show job "$1" | sed -E "$SHARING_RULE" | grep -oE 'OverSubscribe=\w+|C:T=\S+' | xargs; }
    job=$(bare --oversubscribe)
    free=$(bare -p crowd)
    got="$(shown "$job") / $(shown "$(bare -p crowd,main)") / $(shown "$free")"
    run as scontrol update job "$job" OverSubscribe=YES
    run as scontrol update job "$free" Partition=main
    got+=" / $(shown "$job") / $(field "$free" Partition)"
    sed -i /^JobSubmitPlugins/d "$SLURM_CONF"
    scontrol reconfigure
    whole='C:T=0:0:*:1 OverSubscribe=NO'
    same "$got" "$whole / $whole / C:T=0:0:*:* OverSubscribe=OK / $whole / crowd"
    ((status != 0))
}

@test "a script keeps all its cores, its steps are bound too, and an explicit --cpu-bind wins" {
    need_two_cores
    for export in ALL NONE; do
        output=$(output_of --export=$export -N1 -n2 --prebench-bind=cores 'echo "script $(nproc) ${OMP_PLACES-}"
            srun /bin/bash -c "echo rank \$PREBENCH_CPUS \$OMP_NUM_THREADS \$(grep -Po \"Cpus_allowed_list:\s*\K.*\" /proc/self/status)" | sort >ranks
            srun --cpu-bind=none /bin/bash -c "echo free \${PREBENCH_CPUS-unset}"')
        contains "$output" $'script 2 \n'
        contains "$output" $'free unset\nfree unset'
        same "$(awk '$2 == $4 && $3 == 1 {print $2}' ranks | sort -u | wc -l)" 2
    done
    contains "$(output_of -c2 --prebench-bind=cores 'echo "=$OMP_NUM_THREADS $OMP_PLACES"; srun true')" $'=2 cores\nprebench: bound to 2 cores'
    contains "$(OMP_NUM_THREADS=5 output_of -c2 --prebench-bind=cores 'srun printenv OMP_NUM_THREADS')" $'\n5'
    contains "$(as srun -c2 --hint=multithread --prebench-bind=cores true 2>&1)" "its own --hint, which wins"
}

@test "tasks that outnumber the cores are left alone and told" {
    run -0 as srun -N1 -n40 --overcommit --prebench-bind=cores bash -c 'echo "ran${PREBENCH_CPUS-}"'
    same "$(grep -cx ran <<<"$output") $(grep -c 'shared_cores: it asked for 40 CPUs' <<<"$output")" "40 1"
}

@test "the topology is cached, but not where others can write" {
    bound() { as srun -w n1 --prebench-bind=cores printenv PREBENCH_CPUS 2>/dev/null; }
    cache=$LAB/run/n1/topology.json
    right=$(bound)
    jq '.threads = "8000 0 0 0 0\nend\n"' "$cache" >forged
    cat forged >"$cache"
    same "$(bound)" ""
    chown user1 "$cache"
    same "$(bound)" "$right"
    echo '{"version"' >"$cache"
    same "$(bound)" "$right"
}

@test "an unmet CPU need refuses the job on every node, with an optional and with a required plugin" {
    for need in required optional; do
        sed -i "s/^[a-z]* /$need /" "$LAB/plugstack.conf"
        job=$(submit --prebench-require=$ABSENT 'touch ran')
        await is "$job" FAILED
        grep "error: cpu_features: .* lacks $ABSENT" "slurm-$job.out"
        run ! as srun -N2 -n4 --overcommit --prebench-require=$ABSENT touch ran
        same "$(grep -o 'cpu_features: n.' <<<"$output" | sort | xargs)" "cpu_features: n1 cpu_features: n2"
        run ! submit --prebench-require=avx3 true
        contains "$output" "--prebench-require: unknown CPU feature 'avx3' (nearest: avx, avx2)"
    done
    stop_daemons
    job=$(submit --prebench-require=$ABSENT 'touch ran')
    await is "$job" FAILED
    refute test -e ran
}

@test "a job that waits for the daemon's word on a missing feature can be requeued" {
    kill -STOP "$(cat "$LAB/watchdogd-n1.pid")"
    job=$(submit -w n1 --prebench-require=$ABSENT 'touch ran')
    await grep "lacks $ABSENT" "slurm-$job.out"
    scontrol requeuehold "$job"
    await is "$job" PENDING || true
    kill -CONT "$(cat "$LAB/watchdogd-n1.pid")"
    is "$job" PENDING
    refute grep "was refused" "slurm-$job.out"
    refute test -e ran
}

@test "a need that is met reaches the script's steps, and a program's own note is read" {
    level=$(as srun --prebench=on printenv PREBENCH_ISA)
    same "$(output_of --prebench-require="$level" 'srun printenv PREBENCH_ISA SLURM_PREBENCH_REQUIRE')" "$level"$'\n'"$level"
    [[ $level == x86-64-v[23] ]] || skip "it needs an x86-64 CPU without AVX-512"
    cc -x c - -Wl,-z,x86-64-v4 -o wide <<<'int main(void) { return 0; }'
    contains "$(output_of --prebench=on 'srun ./wide; echo "status $?"')" "wide needs x86-64-v4"
}
