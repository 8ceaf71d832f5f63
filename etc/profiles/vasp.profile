; VASP 5 and 6: its standard output, or OSZICAR. Neither has an end marker, except after a relaxation.
[profile]
signature = vasp\.\d+\.\d
signature = N +E +dE +d eps +ncg
counters = ionic_step, scf_cycle
tracked = energy

; With one measure and no threshold, a cycle is only warned of.
[minimiser relaxation]
objective = energy
measures = gradient
resolution = 1e-5
patience = 60

[rule]
match = vasp\.\d+\.\d
program = begin

[rule]
match = (?:\d+/)?POSCAR found *: +\d+ types and +(\d+) ions
size = atoms $1

[rule]
match = (?:DAV|RMM|CG |SDA|CGA|DMP|EDD): +(\d+) +(\S+)
set = cycles $1
set = energy $2
count = scf_cycle
program = resume

; NELM is not printed, and VASP goes on silently when it is reached. A long loop that is exactly as long as the
; longest so far has almost surely been cut off there.
[rule]
match = \d+ (?:T= .*)?F= 
when = cycles >= 40, cycles == longest
count = cut_off

[rule]
match = \d+ (?:T= .*)?F= 
when = cycles < longest
set = cut_off 0
warn = none

[rule]
match = \d+ (?:T= .*)?F= 
when = cycles > longest
set = longest cycles
set = cut_off 0

[rule]
match = \d+ (?:T= .*)?F= 
when = cut_off >= 2
warn = its electronic loops keep stopping at NELM, unconverged
mark = nonconverging

[rule]
match = \d+ (?:T= .*)?F= *(\S+)
set = energy $1
count = ionic_step

[rule]
match = \d+ (?:T= .*)?F= 
when = !relaxing
end = quietly

[rule]
match = (?:trial: gam= *\S+|BRION:|quench:) +g\(F\)= *(\S+)
set = gradient $1
set = relaxing 1
iterate = relaxation
phase = relaxation
program = resume

; VASP 6 says so, and it matters only if this stays the last loop.
[rule]
match = \| +The electronic self-consistency was not achieved
when = !relaxing
mark = nonconverging

[rule]
match = reached required accuracy
mark = none
end = finished

; The loops before a crash are its symptom, not the outcome.
[rule]
match = ZBRENT: fatal error|\w+: internal error|Error EDDDAV|ERROR FEXCP|LAPACK: Routine \w+ failed|\|.*I REFUSE TO CONTINUE
mark = none
end = fatal
