#!/usr/bin/env bats
# Real affinity masks on 2 sockets x 2 cores x 2 threads without AVX. Each launch is slow here, so tests are few.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/../cluster/cluster.bash"
export QUIET='calibrate = off'
export POLL=5s

MASK=(grep Cpus_allowed_list /proc/self/status)

# From the masks on standard input: the number of CPUs in each, and of the physical cores in all, as sysfs has them.
shape() {
    local label list range cpu count siblings counts=()
    local -A cores=()
    while read -r label list; do
        [[ $label == Cpus_allowed_list: ]] || continue
        count=0
        for range in ${list//,/ }; do
            for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++, count++)); do
                read -r siblings <"/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list"
                cores[$siblings]=1
            done
        done
        counts+=("$count")
    done
    echo "${counts[*]} on ${#cores[@]} cores"
}

# launch COMMAND...: runs it as the user, and shows the output if the test fails.
launch() {
    run as "$@"
    printf '$ %s\n%s\n' "$*" "$output"
}

# batch OPTIONS... 'SCRIPT': `said` is what sbatch printed, and `output` the job's.
batch() {
    said=$(submit -p main "$@" 2>&1)
    job=${said##*$'\n'}
    await has_ended "$job"
    output=$(<"slurm-$job.out")
    printf '$ sbatch %s\n%s\n%s\n' "$*" "$said" "$output"
}

has_ended() {
    [[ $(field "$1" State) =~ COMPLETED|FAILED ]]
}

@test "srun gets a core for each CPU with bind=cores, and is otherwise told what it has" {
    launch srun -c4 "${MASK[@]}"
    same "$(shape <<<"$output")" "4 on 2 cores"
    launch srun -n1 -c4 --exclusive --prebench=on "${MASK[@]}"
    same "$(shape <<<"$output")" "4 on 2 cores"
    contains "$output" "shared_cores: it asked for 4 CPUs on n1, and has 2 physical cores"

    launch srun -c4 --prebench-bind=cores "${MASK[@]}"
    same "$(shape <<<"$output")" "4 on 4 cores"
    contains "$output" "the job holds 8 CPUs for these 4"
    launch srun -n4 --prebench-bind=cores "${MASK[@]}"
    same "$(shape <<<"$output")" "1 1 1 1 on 4 cores"
    launch srun -n2 -c2 --prebench=strict "${MASK[@]}"
    same "$(shape <<<"$output")" "2 2 on 4 cores"
    contains "$output" "[0,2] [4,6]"

    launch srun -c4 --hint=multithread --prebench-bind=cores "${MASK[@]}"
    same "$(shape <<<"$output")" "4 on 2 cores"
    launch salloc -N1 -n4 srun --prebench-bind=cores "${MASK[@]}"
    same "$status $(shape <<<"$output")" "0 1 1 1 1 on 2 cores"
    contains "$output" "and has 2 physical cores for them"
}

@test "a script, its steps and mpirun's ranks get a core for each CPU, and an AVX2 job is refused" {
    batch -c4 --prebench-bind=cores "${MASK[*]}"'; echo "=$PREBENCH_CPUS $OMP_NUM_THREADS $OMP_PLACES $PREBENCH_ISA"; srun '"${MASK[*]} >step"
    same "$(shape <<<"$output") / $(shape <step)" "4 on 4 cores / 4 on 4 cores"
    contains "$output" "=0,2,4,6 4 cores x86-64-v2"
    contains "$said" "bind=cores takes a whole core for each CPU"
    same "$(field "$job" NumCPUs)" 8

    batch -N1 -n4 --prebench-bind=cores "srun ${MASK[*]} >step; mpirun ${MASK[*]} >ranks"
    same "$(shape <step) / $(shape <ranks)" "1 1 1 1 on 4 cores / 1 1 1 1 on 4 cores"
    batch -N1 -n2 -c2 --prebench-bind=cores "mpirun sh -c '${MASK[*]}; printenv OMP_NUM_THREADS' >ranks"
    same "$(shape <ranks), $(grep -cx 2 ranks) with 2 threads" "4 4 on 4 cores, 2 with 2 threads"

    batch --prebench-require=avx2 'echo ran >ran'
    is "$job" FAILED
    contains "$output" "(x86-64-v2) lacks avx2"
    refute test -e ran
    same "$(sinfo -h -p main -t idle -o %D)" 2
}
