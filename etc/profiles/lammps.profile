; LAMMPS, with thermo output as columns, as several lines, or as YAML. md_step adds up the steps of all its runs.
[profile]
signature = LAMMPS \(\d+ \w+ \d{4}
counters = md_step / md_steps
tracked = thermo

[rule]
match = LAMMPS \(\d+ \w+ \d{4}
program = begin

[rule]
match = (?:Created )?(\d+) atoms *$
size = atoms $1

; Only the log file echoes the input, so only there is the length of a run known.
[rule]
match = run\s+(\d+)\s*(?:#|$)
set = md_steps done + $1

[rule]
match = Step(?:\s|$)|keywords: \['Step'|Per MPI rank memory|Memory usage per processor
set = first -1
set = in_run 0

[rule]
match = Step(?:\s|$)|keywords: \['Step'
set = in_run 1
phase = run

[rule]
match = (?:- \[)?(\d+)[\s,]+[-\dni]
when = in_run, first < 0
set = first $1

[rule]
match = -+ Step +(\d+) -
when = first < 0
set = first $1

[rule]
match = (?:- \[)?(\d+)[\s,]+[-\dni]
when = in_run
set = md_step done + $1 - first

[rule]
match = -+ Step +(\d+) -
set = md_step done + $1 - first

; Which columns there are is the user's choice, and one of them may be NaN by design. A blow-up spoils the first
; or second after the step, or the total energy.
[rule]
match = (?:- \[)?\d+[\s,]+(?|(-?(?:nan|inf))\b|[^\s,]+[\s,]+([^\s,]+))
when = in_run
set = thermo $1

[rule]
match = TotEng += +(\S+)
set = thermo $1

[rule]
match = Loop time of \S+ on \d+ procs for (\d+) steps
set = done done + $1
set = md_step done
set = md_steps 0
set = in_run 0

[rule]
match = Stopping criterion = max (?:iterations|force evaluations)
phase = minimisation at its limit

[rule]
match = Total wall time:
end = finished

[rule]
match = ERROR(?: on proc \d+)?:
end = fatal
