#!/usr/bin/env bats
# prebench sweep through real Slurm.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/images.bash
source "$BATS_TEST_DIRNAME/images.bash"

script() {
    printf '#!/bin/bash\n%s\n' "$1" | as tee job.sh >/dev/null
}

# sweep OPTIONS...: leaves its JSON in the file "result", and what it said in "log".
sweep() {
    as prebench sweep job.sh --json "$@" >result 2>log || {
        tail -n 20 log prebench-sweep-*/*.out
        return 1
    }
    tail -n 20 log prebench-sweep-*/*.out || true
}

result() {
    jq -c "$1" result
}

# Starts a sweep in a process group of its own, as a terminal does, and sets `sweeper`.
sweep_aside() {
    as touch pid
    as setsid --wait bash -c 'echo $$ >pid; exec env --default-signal=INT prebench sweep job.sh "$@"' - "$@" >log 2>&1 3>&- &
    waited=$!
    await test -s pid
    sweeper=$(<pid)
    rm pid
}

good_runs() {
    as prebench baseline list --json | jq '.baselines | map(.runs) | add'
}

# lammps STEPS [OPTIONS]: a melt, with one MPI rank on each node.
lammps() {
    need_pmix
    printf '%s\n' 'units lj' 'lattice fcc 0.8442' 'region box block 0 5 0 5 0 5' 'create_box 1 box' \
        'create_atoms 1 box' 'mass 1 1.0' 'velocity all create 3.0 87287' 'pair_style lj/cut 2.5' \
        'pair_coeff 1 1 1.0 1.0' 'fix 1 all nve' 'thermo 20' 'thermo_modify flush yes' "run $1" | as tee in.melt >/dev/null
    # The nodes are one machine, whose CPUs other tests use too, so the ranks must not spin or share memory.
    script '#SBATCH --ntasks-per-node=1
export OMPI_MCA_btl=self,tcp OMPI_MCA_mpi_yield_when_idle=1
srun --mpi=pmix --cpu-bind=none lmp -in in.melt '"$2"
}

@test "LAMMPS is swept over 1 and 2 nodes, advise ranks the results, and its options can be submitted" {
    lammps 200
    sweep --nodes 1,2 --workload melt --time 5m
    contains "$(head -n 4 log)" "Budget: at most 0.600 node-hours for 4 trials of up to 5m"
    same "$(result '.trials | map(.fate) | unique')" '["finished"]'
    grep "on 2 procs for 200 steps" log.lammps
    as prebench advise melt --json >result
    same "$(result '[.size, (.configurations | map([.nodes, .runs, .standing]) | sort)]')" \
        '["lammps atoms=500",[[1,2,"measured"],[2,2,"measured"]]]'
    # Two runs' median is their mean.
    expected=$(as prebench baseline export melt |
        jq -sc 'group_by(.configuration.nodes) | sort_by(map(.total_s) | add) | map(.[0].configuration.nodes)')
    same "$(result '.configurations | map(.nodes)')" "$expected"
    same "$(result '[.fastest.nodes == .configurations[0].nodes, (.scaling[0].configurations | length)]')" '[true,2]'
    job=$(as sh -c "sbatch --parsable $(jq -r .fastest.sbatch result) job.sh")
    await_record "$job"
    same "$(as prebench advise melt --json | jq -c '.configurations | map(.runs) | sort')" '[2,3]'
}

@test "a long LAMMPS run is cut short and extrapolated, and feeds no baseline" {
    lammps 100000000 "-screen none"
    sweep --repeats 1 --stop-after md_step:200
    same "$(result '[.trials[0].fate, .advice.fastest.standing, .advice.fastest.total_s > 100 * .trials[0].total_s]')" \
        '["cut_short","extrapolated",true]'
    same "$(good_runs)" 0
    same "$(<"$LAB/alerts")" ""
}

@test "builds, sharing and partitions are told apart, and what cannot run is a result" {
    script '[[ $PREBENCH_BUILD != new ]] || kill -ILL $$; echo "$1 $SLURM_JOB_ACCOUNT"'
    sweep --build old,new --partition main,nowhere --sharing exclusive --sbatch "-A 'a b'" --parallel 2 -- 'x y'
    same "$(result '.trials | map(.fate)')" \
        '["finished","cannot_run","refused","refused","finished","skipped","skipped","skipped"]'
    contains "$(result '.trials[2].remark')" "invalid partition"
    same "$(cat prebench-sweep-*/trial-1.out)" "x y a b"
    same "$(result '.advice.configurations | map([.build, .standing])')" '[["old","measured"],["new","cannot_run"]]'
    same "$(jq -r .advice.fastest.sbatch result)" \
        "-A 'a b' --nodes=1 --partition=main --exclusive --time=0:01:00 --prebench-workload=job --prebench-build=old"
    sweep --build old --partition main,crowd --sharing shared,exclusive --repeats 1 --parallel 4 --workload sharing
    same "$(result '.advice.configurations | map([.partition, .sharing]) | sort')" \
        '[["crowd","shared"],["crowd","shared"],["main","exclusive"],["main","shared"]]'
    contains "$(result '.trials[3].remark')" "Slurm made it shared"
}

@test "the host is set against images, cold and warm, and one for another CPU cannot run" {
    use_podman
    make_archive app
    make_archive foreign 0 '.architecture = "s390x"'
    script '${PREBENCH_IMAGE:+podman run --rm $PREBENCH_IMAGE} /bin/busybox true'
    sweep --image host,app.tar,foreign.tar --sbatch --nodelist=n1
    same "$(result '.advice.configurations | map([.environment, .build, .standing, .runs, .cold_s > .warm_s])')" \
        '[["host","","measured",2,false],["container","app.tar","measured",2,true],["container","foreign.tar","cannot_run",0,false]]'
    contains "$(result '.advice.configurations[1].sbatch')" "--prebench-image=$PWD/app.tar\""
    same "$(loads n1)" 1
}

@test "a trial that Slurm would never start is not waited for, and a failed one is not advised" {
    script 'exit 3'
    run -1 as prebench sweep job.sh --nodes 1,3 --repeats 1
    contains "$output" "exit status 3); see prebench-sweep-"
    contains "$output" "1 failed, 1 refused"
    await queue_is_empty
}

@test "a sweep stays on this cluster, and asks the controller only for its user's jobs" {
    script true
    mkdir wrapper
    printf '#!/bin/bash\necho "$*" >>%s/asked\nexec /usr/bin/squeue "$@"\n' "$PWD" >wrapper/squeue
    chmod +x wrapper/squeue
    PATH=$PWD/wrapper:$PATH SLURM_CLUSTERS=other sweep --nodes 1,2 --repeats 1
    grep -e --jobs asked
    refute grep -v -e "--user=$(id -u user1)" asked
}

@test "Ctrl-C cancels the sweep's trials and no other job, and the same command resumes" {
    other=$(submit "$GATE")
    script 'echo "$PREBENCH_BUILD" >>ran; trap "exit 0" TERM; [[ $PREBENCH_BUILD == a ]] || '"$GATE"
    options=(--partition crowd --build 'a,b,c' --repeats 1 --parallel 2)
    sweep_aside "${options[@]}"
    await grep -q c ran
    await grep -q b ran
    run -1 as prebench sweep job.sh "${options[@]}"
    contains "$output" "running already"
    kill -INT -- "-$sweeper"
    wait "$waited" || status=$?
    same "$status" 130
    await eval '[[ $(squeue -h -o %i) == "$other" ]]'
    await eval '[[ $(as prebench baseline export | wc -l) == 3 ]]'
    same "$(good_runs)" 1
    as touch go
    sweep "${options[@]}"
    contains "$(<log)" "Resuming: 1 done"
    same "$(sort ran | xargs)" "a b b c c"
    sweep "${options[@]}"
    same "$(wc -l <ran)" 5
}

@test "Ctrl-C cancels every trial when the sweep writes to a pipe, and an edit of the script changes no trial" {
    script 'echo old >>ran; '"$GATE"
    as touch pid
    as setsid --wait bash -c 'echo $$ >pid; trap : INT; env --default-signal=INT prebench sweep job.sh "$@" |
        env --default-signal=INT tee said' - --partition crowd --repeats 4 --parallel 3 >log 2>&1 3>&- &
    await eval '[[ $(wc -l <ran) == 3 ]]'
    script 'echo new >>ran'
    scancel "$(squeue -h -o %i | head -n 1)"
    await eval '[[ $(wc -l <ran) == 4 ]]'
    kill -INT -- "-$(<pid)"
    wait $! || true
    await queue_is_empty
    same "$(sort -u ran) $(squeue -h -t all -o %j | sort -u | grep -c '^job.sh$')" "old 1"
}

@test "a sweep waits for a slot when its user has too many jobs, and for a node that is drained" {
    script 'sleep 1'
    mkdir bin
    # Such limits need the accounting database, so this gives Slurm's words for them.
    printf '%s\n' '#!/bin/bash' '(($(squeue -h | wc -l) >= 2)) || exec /usr/bin/sbatch "$@"' \
        'echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1' >bin/sbatch
    chmod +x bin/sbatch
    PATH=$PWD/bin:$PATH sweep --partition crowd --repeats 4 --parallel 3
    same "$(result '.trials | map([.fate, .attempts]) | unique')" '[["finished",1]]'
    grep 'waits for a free slot' log
    scontrol update nodename=n2 state=drain reason=test
    REPAIR='eval scontrol update nodename=n2 state=resume || true'
    sweep_aside --nodes 2 --repeats 1
    await eval '[[ $(squeue -h -o %r) =~ Partition|Node|Resources ]]'
    polls() { sdiag | awk '/REQUEST_JOB_INFO_SINGLE/ {print $4}' | tr -dc 0-9; }
    await eval "((\$(polls) > $(polls) + 2))"
    scontrol update nodename=n2 state=resume
    wait "$waited"
}

@test "cores, threads and memory are swept, and a total that any program states is used" {
    script 'echo "$SLURM_NTASKS $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE" >>ran
        for ((i = 1; i <= 10000; i++)); do echo "step $i/10000"; sleep 0.05; done'
    sweep --cores 2 --threads 1,2 --memory 50M,100M --repeats 1 --partition crowd --parallel 4 --stop-after 40
    same "$(sort ran | xargs -d '\n')" "1 2 100 1 2 50 2 1 100 2 1 50"
    same "$(result '.advice.configurations | map([.standing, .total_s > 400]) | [length, unique]')" '[4,[["extrapolated",true]]]'
    contains "$(result '.advice.configurations | map(.sbatch)')" "--nodes=1 --cpus-per-task=2 --mem=50M --partition=crowd"
}

@test "a sweep that is killed while it submits takes that trial over, and more repeats add to it" {
    script "echo run >>ran; $GATE"
    mkdir bin
    printf '#!/bin/bash\n%s "$@" >/dev/null; exec sleep 99\n' "$(command -v sbatch)" >bin/sbatch
    chmod +x bin/sbatch
    PATH=$PWD/bin:$PATH sweep_aside --repeats 1
    await test -e ran
    kill -KILL -- "-$sweeper"
    wait "$waited" || true
    as touch go
    SQUEUE_PARTITION=crowd sweep --repeats 2
    same "$(result '.trials | map([.fate, .attempts])') $(wc -l <ran)" '[["finished",1],["finished",1]] 2'
    sweep --repeats 1 --fresh
    same "$(wc -l <ran)" 3
}

@test "a sweep that resumes leaves alone a job that has come to bear its trial's id" {
    script true
    sweep --repeats 1
    other=$(submit "$GATE")
    jq ".trials[0] += {fate: \"running\", job_id: $other}" prebench-sweep-*/sweep.json >journal
    cp journal prebench-sweep-*/sweep.json
    sweep --repeats 1 --fresh
    is "$other" RUNNING
}

@test "no trial starts that could overrun the budget, until that is raised" {
    script 'sleep 2'
    sweep --time 1m --budget 0.0335 --parallel 2
    same "$(result '.trials | map(.fate)')" '["finished","skipped"]'
    sweep --time 1m --budget 0.1
    same "$(result '.trials | map([.fate, .attempts])')" '[["finished",1],["finished",1]]'
}

@test "a sweep never has the controller list the jobs of all users" {
    listings() { sdiag | awk '$1 == "REQUEST_JOB_INFO" {print $4}'; }
    script 'touch "up-$SLURM_JOB_ID"; until [[ $(echo up-*) == *" "* ]]; do sleep 0.1; done'
    before=$(listings)
    sweep --repeats 2 --parallel 2 --nodes 1
    same "$(listings) $(result '.trials | map(.fate)')" "$before"' ["finished","finished"]'
}

@test "without a watchdog, the sweep stops at its first trial and says why" {
    stop_daemons
    script 'echo run >>ran'
    run -1 as prebench sweep job.sh
    contains "$output" "prebench-watchdogd must run on its node"
    same "$(wc -l <ran)" 1
}

@test "an advised build still reaches its script with prebench off" {
    same "$(as srun --prebench=off --prebench-build=avx2 printenv PREBENCH_BUILD)" avx2
}
