#!/bin/bash
#SBATCH --job-name=ethanol
# Optimises ethanol with NWChem. With the argument "runaway", the first attempt may take only tiny steps, so it
# goes on computing and printing but would take hours.
driver='maxiter 100'
if [[ ${1:-} == runaway && ${SLURM_RESTART_COUNT:-0} == 0 ]]; then
    driver='maxiter 100000; trust 0.00001'
fi

mkdir -p "scratch-$SLURM_JOB_ID" && cd "scratch-$SLURM_JOB_ID" || exit
cat >ethanol.nw <<INPUT
start ethanol
geometry units angstrom noautosym
  C  1.22 -0.26  0.00
  C -0.05  0.58  0.00
  O -1.22 -0.24  0.05
  H  2.11  0.38  0.00
  H  1.27 -0.90  0.89
  H  1.27 -0.90 -0.89
  H -0.07  1.23  0.89
  H -0.07  1.23 -0.89
  H -1.99  0.34  0.00
end
basis; * library 6-31g; end
driver; $driver; end
task scf optimize
INPUT
OMP_NUM_THREADS=1 GFORTRAN_UNBUFFERED_PRECONNECTED=y nwchem ethanol.nw
