; OpenFOAM, from the foundation or from ESI. Each utility and solver in a script is a program of its own.
[profile]
signature = \|? *\\\\ +/ +F ield +\| (?:OpenFOAM|foam-extend)
counters = time_step
tracked = residual, courant

[rule]
match = Build +:
program = begin

[rule]
match = Exec +: +(?:\S*/)?(\S+)
size = solver $1

[rule]
match = nProcs +: +(\d+)
size = ranks $1

[rule]
match = Time = \d
count = time_step
phase = solving

[rule]
match = Courant Number mean: +\S+ max: +(\S+)
set = courant $1

[rule]
match = \w+: +Solving for \S+ Initial residual = \S+ Final residual = ([^\s,]+)
set = residual $1

[rule]
match = End *$
end = finished

[rule]
match = (?:\[\d+\] )?(?:--> FOAM FATAL|#1 +Foam::sig(?:Fpe|Segv))
end = fatal
