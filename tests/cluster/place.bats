#!/usr/bin/env bats
# --prebench-place: sbatch fills in what its user left open.
# shellcheck disable=SC2016,SC2030,SC2031 # jobs expand their own variables; `place` sets job
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# stored JSON...: imports runs of the workload w, each of which overrides these values.
stored() {
    printf '%s\n' "$@" | jq -c '{version: 1, id: "\(input_line_number)-\(now)", started: input_line_number, workload: "w",
        named: true, outcome: "finished", cluster: "lab", configuration: {nodes: 1, cpus: 1},
        booking: {partition: "main", sharing: "shared", tasks: 1, cpus_per_task: 1}} * .' | as prebench baseline import -
}

WIDE='{"total_s": 100, "configuration": {"nodes": 2, "cpus": 4, "build": "avx2"},
    "booking": {"partition": "crowd", "tasks": 4, "memory": {"per_node": "100M"}}}'
SMALL='{"total_s": 300, "configuration": {"build": "plain"}}'

# place AIM [OPTIONS...]: submits a held job, and sets `job`, `said` and `got`.
place() {
    job=$(as sbatch --parsable --hold --prebench-workload=w --prebench-place="$1" "${@:2}" --wrap true 2>said)
    said=$(<said)
    got=$(squeue -h -j "$job" -o '%P %D %l')
}

@test "after a LAMMPS sweep, fastest and cheapest give the sweep's choices and a time limit that the job meets" {
    need_pmix
    printf '%s\n' 'units lj' 'lattice fcc 0.8442' 'region box block 0 5 0 5 0 5' 'create_box 1 box' 'create_atoms 1 box' \
        'mass 1 1.0' 'velocity all create 3.0 87287' 'pair_style lj/cut 2.5' 'pair_coeff 1 1 1.0 1.0' 'fix 1 all nve' \
        'thermo 20' 'run 200' >in.melt
    # The nodes are one machine, so a pause on one node stands for the work that a second would take over.
    printf '%s\n' '#!/bin/bash' '#SBATCH --ntasks-per-node=1' 'export OMPI_MCA_btl=self,tcp OMPI_MCA_mpi_yield_when_idle=1' \
        '((SLURM_NNODES > 1)) || sleep 2' 'srun --mpi=pmix --cpu-bind=none lmp -in in.melt' >melt.sh
    as prebench sweep melt.sh --nodes 1,2 --time 5m --json >result
    for aim in fastest cheapest; do
        # The placed job's own run can change the advice.
        as prebench advise melt --json | jq ".$aim" >advised
        [[ $aim == cheapest ]] || same "$(jq .nodes advised)" "$(jq .advice.fastest.nodes result)"
        job=$(as sbatch --parsable --prebench-workload=melt --prebench-place=$aim melt.sh 2>said)
        contains "$(<said)" "place=$aim: chose --partition=main --nodes=$(jq .nodes advised) --time=0:0"
        contains "$(<said)" "this one is the $aim"
        await is "$job" COMPLETED
        same "$(field "$job" TimeLimit)" "$(($(jq .time_limit_s advised) / 60)):00"
        grep "on $(jq .nodes advised) procs for 200 steps" "slurm-$job.out"
        await_record "$job"
    done
}

@test "the partition, nodes, cores, memory, time limit and build reach the job" {
    stored "$WIDE" "$SMALL"
    job=$(as sbatch --parsable --prebench-workload=w --prebench-place=fastest --export=NONE \
        --wrap 'echo "$SLURM_JOB_PARTITION $SLURM_NNODES $SLURM_NTASKS $SLURM_MEM_PER_NODE $PREBENCH_BUILD $(srun /bin/echo x | wc -l)"')
    await_record "$job"
    same "$(<"slurm-$job.out") $(field "$job" TimeLimit)" "crowd 2 4 100 avx2 4 3:00"
    same "$(report "$job" 'last | [.configuration.build, .booking.memory.per_node]')" '["avx2","100M"]'
    as prebench baseline forget w
    stored '{"total_s": 9, "configuration": {"cpus": 2}, "booking": {"cpus_per_task": 2}}'
    job=$(as sbatch --parsable --prebench-workload=w --prebench-place=cheapest --wrap 'echo "$SLURM_CPUS_PER_TASK $(nproc)"')
    await_record "$job"
    same "$(<"slurm-$job.out")" "2 2"
}

@test "tasks for each node are multiplied by the nodes that were chosen" {
    stored "$WIDE"
    job=$(as sbatch --parsable --prebench-workload=w --prebench-place=fastest --ntasks-per-node=2 \
        --wrap 'echo "$SLURM_NTASKS $(srun echo x | wc -l)"')
    await_record "$job"
    same "$(<"slurm-$job.out")" "4 4"
}

@test "it never overrides the user, whether on the command line, in the script or in a variable" {
    stored "$WIDE" "$SMALL"
    place cheapest
    same "$got" "main 1 8:00"
    for option in --nodes=1 --partition=main --prebench-build=plain --ntasks=1; do
        place fastest "$option"
        same "$got" "main 1 8:00"
    done
    SBATCH_TIMELIMIT=77 place fastest --mem=50M
    same "$got $(field "$job" MinMemory)" "crowd 2 1:17:00 50M"
    place cheapest --time=4
    same "$got" "crowd 2 4:00"
    job=$(printf '#!/bin/bash\n#SBATCH -t 9 -N 1 --prebench-place=fastest --prebench-workload=w\n' | as sbatch --parsable --hold)
    same "$(squeue -h -j "$job" -o '%P %D %l')" "main 1 9:00"
    place fastest --nodes=2 --partition=main
    same "$got" "main 2 UNLIMITED"
    contains "$said" "submitted unchanged: no good run of 'w' fits"
}

@test "what the cluster would refuse is not chosen, and the limit is not above the partition's" {
    REPAIR='scontrol update partition=main MaxTime=UNLIMITED'
    scontrol update partition=main MaxTime=6
    stored "$SMALL" '{"total_s": 1, "booking": {"partition": "gone"}}' '{"total_s": 2, "cluster": "other"}' \
        '{"total_s": 3, "configuration": {"nodes": 3}}'
    place fastest
    same "$got" "main 1 6:00"
    stored '{"id": "a", "total_s": 5, "configuration": {"size": "atoms=1"}}' '{"id": "b", "total_s": 500, "configuration": {"size": "atoms=9"}}'
    place fastest
    contains "$said" "several problem sizes, so no time limit"
    refute grep -e --time said
}

@test "soonest takes a slower configuration that starts at once" {
    stored '{"total_s": 100, "configuration": {"nodes": 2, "cpus": 2}, "booking": {"tasks": 2}}' "$SMALL"
    place soonest
    same "$got" "main 2 3:00"
    busy=$(as sbatch --parsable -w n1 --exclusive --time=60 --wrap "$GATE")
    await is "$busy" RUNNING
    place soonest
    same "$got" "main 1 8:00"
    contains "$said" "Slurm expects it to start at once"
}

@test "with no runs, no name, or a store that does not answer, the job goes in unchanged and says so" {
    place fastest
    same "$got" "main 1 UNLIMITED"
    contains "$said" "submitted unchanged: no run of the workload 'w'"
    contains "$(as sbatch --hold --prebench-place=fastest --wrap true 2>&1)" "it has no --prebench-workload"
    run ! as sbatch --prebench-place=best --wrap true
    contains "$output" "expected fastest, cheapest, soonest or off"
    stored "$WIDE"
    stop_daemons
    dead-mount "$LAB/store" 3>&- &
    REPAIR="eval kill $!; umount --lazy $LAB/store"
    await grep -q "$LAB/store" /proc/self/mounts
    place fastest
    same "$got" "main 1 UNLIMITED"
    contains "$said" "submitted unchanged: the store did not answer within 1s"
}
