; ORCA 3 to 6. It prints "TERMINATED NORMALLY" after failing to converge, too.
[profile]
signature = \* O   R   C   A \*
counters = scan_point / scan_points, opt_step, md_step, scf_done
tracked = energy, force

[minimiser optimisation]
objective = energy
measures = force, rms_force, move
threshold = force_limit
move = move
step_limit = step_limit
climbs = saddle
acts = on

[rule]
match = \* O   R   C   A \*
program = begin

[rule]
match = \| *\d+> *! *(\S.*)
size = keywords $1

[rule]
match = Number of atoms +\.+ +(\d+)
size = atoms $1

[rule]
match = Basis Dimension +Dim +\.+ +(\d+)
size = basis $1

[rule]
match = \* +SCF (?:NOT )?CONVERGED AFTER
count = scf_done

; ORCA may try again with another converger.
[rule]
match = \* +SCF NOT CONVERGED AFTER
mark = nonconverging
set = scf_failed 1

[rule]
match = \* +SCF CONVERGED AFTER
when = scf_failed
mark = none
set = scf_failed 0

[rule]
match = FINAL SINGLE POINT ENERGY +(\S+)
set = energy $1

; An energy was taken from an SCF that failed, and no later success mends that.
[rule]
match = FINAL SINGLE POINT ENERGY
when = scf_failed, !opt_step
set = scf_failed 0

[rule]
match = Max\. no of cycles +MaxIter +\.+ +(\d+)
set = step_limit $1

[rule]
match = Following TS mode number
set = saddle 1

[rule]
match = \* +GEOMETRY OPTIMIZATION CYCLE +1 +\*
reset = optimisation

[rule]
match = \* +GEOMETRY OPTIMIZATION CYCLE
count = opt_step
phase = optimisation

[rule]
match = RMS gradient +(\S+) +\S+ +(?:YES|NO)
set = rms_force $1

[rule]
match = MAX gradient +(\S+) +(\S+) +(?:YES|NO)
set = force $1
set = force_limit $2

[rule]
match = MAX step +(\S+) +\S+ +(?:YES|NO)
set = move $1
iterate = optimisation

[rule]
match = \*+HURRAY
reset = optimisation

[rule]
match = The optimization did not converge
mark = nonconverging
set = scf_failed 0
reset = optimisation

[rule]
match = There will be +(\d+) (?:energy evaluations|constrained geometry)
set = scan_points $1

[rule]
match = \* +(?:RELAXED SURFACE SCAN|TRAJECTORY) STEP +(\d+)
set = scan_point $1
phase = scan

[rule]
match = (\d+) \| +[\d.]+ \|
set = md_step $1
phase = dynamics

[rule]
match = ORCA (?:SCF HESSIAN|NUMERICAL FREQUENCIES)|VIBRATIONAL FREQUENCIES
phase = frequencies

[rule]
match = \*+ORCA TERMINATED NORMALLY
end = finished

[rule]
match = ORCA finished by error termination|\.+ aborting the run|INPUT ERROR
end = fatal
