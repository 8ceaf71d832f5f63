; tqdm's progress bars, as PyTorch, Hugging Face and most Python training scripts draw them. A log mixes many
; bars, and the longest is taken for the work. Any program may draw one, so the signature is weak.
[profile]
signature = (?:[^|]{0,80}: +)?\d{1,3}%\|[^|]*\| *\d+/\d+ \[
weak = on
counters = train_step / train_steps

[rule]
match = (?:[^|]{0,80}: +)?\d{1,3}%\|[^|]*\| *(\d+)/(\d+) \[
when = $2 >= train_steps
set = train_step $1
set = train_steps $2
program = resume

; Training may stop early by design, so a bar need not fill.
[rule]
match = (?:[^|]{0,80}: +)?\d{1,3}%\|
when = train_step < train_steps
program = resume
end = quietly

[rule]
match = (?:[^|]{0,80}: +)?100%\|
when = train_step == train_steps
end = finished

; Scripts also print exceptions that they survive, so this is not fatal, and a later bar takes it back.
[rule]
match = (?:\[rank\d+\]: )?Traceback \(most recent call last\)
end = failed
