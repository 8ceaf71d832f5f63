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

; Only the partitions' own logs get the last line.
[rule]
match = Running on \d+ partitions
set = partitions 1
end = quietly

; Only the log file echoes the input, so only there is the length of a run known.
[rule]
match = run\s+(\d+)\s*(?:#|$)
set = md_steps done + $1

[rule]
match = run\s+(\d+)\s+upto
set = upto $1

[rule]
match = Step(?:\s|$)|keywords: \['Step'|Per MPI rank memory|Memory usage per processor
when = !partitions
program = resume

[also]
set = first -1
set = in_run 0

[rule]
match = Step(?:\s|$)|keywords: \['Step'
set = in_run 1
set = has_energy 0
phase = run

; `fix print` writes between the rows, so a row must have as many columns as the first. Which columns there are is the
; user's choice, and one may be NaN by design. A blow-up spoils the first or second after the step, or the total energy.
[rule]
match = (?:- \[)?(\d+)[\s,]+(?=[-\dni])(?|(-?(?:nan|inf))\b|[^\s,]+[\s,]+([^\s,]+)|)
when = in_run, first < 0
set = first $1
set = columns $#

[also]
when = in_run, $# == columns
set = md_step done + $1 - first
set = thermo $2

[also]
when = in_run, first > 0, !done
mark = resumed

[also]
when = in_run, upto
set = md_steps done + upto - first
set = upto 0

; For the report's plot. The total energy is the fifth column of the default output.
[rule]
match = Step\s+\S+\s+\S+\s+\S+\s+TotEng
set = has_energy 1

[rule]
match = \d+\s+\S+\s+\S+\s+\S+\s+([-\dni]\S*)
when = in_run, has_energy, $# == columns
set = energy $1

[rule]
match = -+ Step +(\d+) -
when = first < 0
set = first $1

[also]
set = md_step done + $1 - first

[also]
when = first > 0, !done
mark = resumed

[rule]
match = TotEng += +(\S+)
set = thermo $1
set = energy $1

; After `quit`, nothing more is printed.
[rule]
match = Loop time of \S+ on \d+ procs for (\d+) steps
set = done done + $1
set = md_step done
set = md_steps 0
set = in_run 0
end = quietly

[rule]
match = Stopping criterion = max (?:iterations|force evaluations)
phase = minimisation at its limit

; `timer timeout` cuts the run short, and the usual end follows.
[rule]
match = WARNING: Wall time limit reached
mark = to_be_continued

[rule]
match = Total wall time:
end = finished

[rule]
match = ERROR(?: on proc \d+)?: \S
end = fatal
