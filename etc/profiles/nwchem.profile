; NWChem 6 and 7.
[profile]
signature = Northwest Computational Chemistry Package
counters = opt_step, md_step / md_steps, scf_done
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
match = Northwest Computational Chemistry Package
program = begin

[rule]
match = NWChem (SCF|DFT|MCSCF) Module
size = method $1

[rule]
match = (?:No\. of atoms +:|atoms +=) +(\d+)
size = atoms $1

[rule]
match = (?:AO basis - number of functions:|functions +=) +(\d+)
size = basis $1

[rule]
match = Total (?:DFT|SCF) energy += *(\S+)
set = energy $1
count = scf_done

[rule]
match = Calculation failed to converge|Failed to converge in maximum number of steps
mark = nonconverging
reset = optimisation

[rule]
match = NWChem Geometry Optimization
reset = optimisation
set = saddle 0
set = printed -1
phase = optimisation

[rule]
match = Transition State Search
set = saddle 1

[rule]
match = maximum gradient threshold +\(gmax\) = +(\S+)
set = force_limit $1

[rule]
match = maximum number of steps +\(nptopt\) = +(\d+)
set = step_limit $1

[rule]
match = Step +\d+ *$
count = opt_step

; Step, energy, its change, largest and RMS gradient, RMS and largest move. The last row is printed twice.
[rule]
match = @ +(\d+) +(\S+) +\S+ +(\S+) +(\S+) +\S+ +(\S+)
when = $1 != printed
set = printed $1
set = energy $2
set = force $3
set = rms_force $4
set = move $5
iterate = optimisation

[rule]
match = Optimization converged
reset = optimisation

[rule]
match = No\. of nuclear steps: +(\d+)
set = md_steps $1

[rule]
match = QMD Run Information
count = md_step
phase = dynamics

[rule]
match = NWChem (?:Nuclear Hessian|Analytic Hessian|Finite-difference Hessian)
phase = frequencies

[rule]
match = Total times +cpu:
end = finished

[rule]
match = For further details see manual section|For more information see the NWChem manual
end = fatal
