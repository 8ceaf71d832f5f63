#!/bin/bash
# What the cases' scripts can use. PROGRAMS is the folder of the programs and inputs, and SILENCE is a twin's silent
# time in seconds.
# shellcheck disable=SC2034 # the cases use them
set -o pipefail
ulimit -c 0
PATH=$PROGRAMS:$PATH
export OMP_NUM_THREADS=1 GFORTRAN_UNBUFFERED_PRECONNECTED=y

# The nodes are one machine. So ranks on two of them must not meet in shared memory, and none may bind itself.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=^ucx OMPI_MCA_mtl=^ofi,psm,psm2
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_bindto=none
export SLURM_CPU_BIND=none UCX_TLS=self,sm
if ((${SLURM_JOB_NUM_NODES:-1} > 1)); then
    export OMPI_MCA_btl=self,tcp OMPI_MCA_osc=^ucx,rdma,sm UCX_TLS=self,tcp MPIR_CVAR_NOLOCAL=1
fi

# Debian's Slurm 26.05 is built without PMIx.
ompi_srun() { if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then srun --mpi=pmix rank "$@"; else ompi_mpirun "$@"; fi; }
ompi_mpirun() { mpirun.openmpi rank "$@"; }
mpich_srun() { srun --mpi=pmi2 rank "$@"; }
mpich_mpirun() { mpirun.mpich rank "$@"; }
# By default mpirun ends all ranks when one dies. This one lets the others live on.
ompi_tolerant() { mpirun.openmpi --enable-recovery rank "$@"; }
# gauntlet.bash throttles these ports.
over_slow_link() { OMPI_MCA_btl_tcp_port_min_v4=30000 OMPI_MCA_btl_tcp_port_range_v4=16 "$@"; }

steps() {
    local step
    for step in {1..10}; do
        sleep 0.35
        echo "step $step energy -$((1000 - 100 / step))"
    done
    touch began
}

await_file() {
    until [[ -e $1 ]]; do sleep 0.2; done
    # Its writer may not have closed it yet.
    sleep 0.1
}

silence_is_over() {
    [[ -e began ]] && ((EPOCHSECONDS > $(stat -c %Y began) + SILENCE))
}

# Waits until the job's output has gained a match of the pattern ten times.
await_steps() {
    local seen=0 before=0 count
    while ((seen < 10)); do
        sleep 0.35
        count=$(grep -aoE "$1" job.out 2>/dev/null | wc -l)
        ((count == before)) || seen=$((seen + 1))
        before=$count
    done
}

signal_rank() {
    kill -s "$1" "$(<pid.1)" && touch began
}

hold_in_debugger() {
    gdb -nx -batch -readnever -iex 'set auto-solib-add off' -p "$1" -ex "shell sleep $SILENCE" -ex detach
}

# A workflow's jobs inherit the head job's options. They are watched too, and so they print.
WORKER="for i in \$(seq $((SILENCE + 4))); do echo part \$i; sleep 1; done"

submit_worker() {
    sbatch --parsable -p crowd -o worker.out --wrap "$WORKER"
}

# Snakemake takes long to start, and the steps go on meanwhile, so that no long pause raises the learned limit.
snakemake_workflow() {
    local step=0
    printf 'rule part:\n    output: "part.txt"\n    shell: "touch working; %s; touch {output}"\n' "$WORKER" >Snakefile
    until ((step >= 10)) && [[ -e working ]]; do
        sleep 0.35
        echo "step $((++step))"
    done && touch began &
    snakemake --jobs 1 --cluster 'sbatch -p crowd -o worker.out'
}

# The real programs take their launcher as arguments, and end by the clock. Their ranks exchange many messages and
# share CPUs with other jobs, so a rank that waits yields its CPU. It still spins.
REAL_S=$((SILENCE + 8))
LAMMPS_STEP='^ +[0-9]+ +[0-9]\.[0-9]+ ' GROMACS_STEP='step [0-9]+' QE_STEP='iteration #' NWCHEM_STEP='^ +[0-9]+ +-7[0-9]\.'
yielding() { OMPI_MCA_mpi_yield_when_idle=1 "$@"; }

lammps_melt() {
    yielding "$@" lmp -log none -var seconds "$REAL_S" -in "$PROGRAMS/melt.lammps"
}

# gromacs_water INPUT LAUNCHER...
gromacs_water() {
    yielding "${@:2}" gmx_mpi mdrun -v -stepout 5 -s "$PROGRAMS/$1" -ntomp 1 -pin off -dlb no -noconfout \
        -maxh "$(awk "BEGIN {print $REAL_S / 3600}")"
}

qe_silicon() {
    sed "s/SECONDS/$REAL_S/" "$PROGRAMS/silicon.qe" >silicon.in
    # It ends with status 2 if its time runs out in the middle of an SCF cycle.
    yielding "$@" pw.x -nk 2 -in silicon.in || (($? == 2))
}

# nwchem_water TASKS LAUNCHER...
nwchem_water() {
    { cat "$PROGRAMS/water.nw" && seq "$1" | sed 's/.*/scf; vectors input atomic; end; task scf gradient/'; } >water.nw
    yielding "${@:2}" nwchem.openmpi water.nw
}
