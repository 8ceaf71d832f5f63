#!/usr/bin/env bats
# A job's page in a real browser: its top, its plots, on paper and on a phone. PAGES=FOLDER keeps the screenshots.
# shellcheck disable=SC2016,SC2030,SC2031 # the commands expand their own variables; `watch` sets job
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"
# shellcheck source=tests/browser.bash
source "$BATS_TEST_DIRNAME/../browser.bash"

STEPS='for i in {1..10}; do echo "step $i loss=0.$((99 - i))"; sleep 0.1; done'

# watch [OPTIONS...] 'SCRIPT': runs it to its end, and sets `job`.
watch() {
    prebench run "${@:1:$#-1}" -- bash -c "${*: -1}" >log 2>&1 || true
    job=$(runs 'max_by(.started).job')
}

# Shows the job's page on a wide screen, on a phone and on paper. What the screen shows is left in the file "seen".
# On each, the top has the terminal's words, and nothing is cut off or too small to read.
show() {
    prebench report "$job" >text
    prebench report "$job" --html page.html
    for width in 375 1200; do
        inspect page.html $width >seen <<'JS'
const all = (selector, from = document) => [...from.querySelectorAll(selector)].filter(e => e.getClientRects().length);
const texts = (selector, from) => all(selector, from).map(e => e.textContent);
return {
  width: innerWidth,
  overflow: document.documentElement.scrollWidth - innerWidth,
  smallest: Math.min(...all('.plot > svg').map(svg => 13 * svg.getBoundingClientRect().width / svg.viewBox.baseVal.width)),
  top: all('.summary dt').map(term => `${term.textContent}: ${term.nextElementSibling.textContent}`),
  tones: all('.summary').map(summary => summary.classList[2]),
  rows: all('tr').map(row => texts('td', row).join(' ')),
  cards: texts('.card'),
  plots: all('.plot').map(plot => ({title: plot.firstChild.textContent, texts: texts('text', plot), marks: texts('.mark', plot).map(t => t.trim()),
    at: all('.mark line', plot).map(line => line.x1.baseVal.value)})),
};
JS
        [[ ! ${PAGES:-} ]] || cp page.html.png "$PAGES/$BATS_TEST_NUMBER-$width.png"
        same "$(seen '[.width, .overflow <= 0, .smallest >= 11]')" "[$width,true,true]"
    done
    same "$(jq -r '.top[]' seen)" "$(sed -En 's/^  (Outcome|When|Why|Done|Next): +/\1: /p' text)"
    print_page page.html >paper
    [[ ! ${PAGES:-} ]] || cp page.html.pdf "$PAGES/$BATS_TEST_NUMBER.pdf"
    contains "$(tr -s ' \n' '  ' <paper)" "$(jq -r '.top[-1] | sub("Next: "; "") | .[:30]' seen)"
    contains "$(<paper)" "Workload:"
}

seen() {
    jq -rc "$1" seen
}

# top LABEL
top() {
    seen ".top | map(select(startswith(\"$1\")))[0]"
}

@test "a stalled job: when it stopped, the limit, the warning and the cancel, and not what it printed as it died" {
    watch --stall=2s --grace=1s --action=cancel "trap 'echo Forwarding signal 18; exit' TERM; $STEPS; printf '\e[31mred\e[0m\n'; sleep 1000 & wait"
    show
    contains "$(top Outcome)" "stopped by prebench (cancel)"
    contains "$(top When)" ", at step 10. prebench reported it at"
    contains "$(top Why)" "(stalled): no progress for"
    same "$(top Done)" "Done: It was cancelled."
    contains "$(top Next)" "Read the end of the job's output"
    same "$(seen '.plots[0] | [.title, .marks, .at == (.at | sort), .at[0] < .at[1] and .at[2] < .at[3]]')" \
        '["Progress",["trouble began","stall limit","warning","cancel"],true,true]'
    same "$(seen '.plots[0].texts | map(select(. == "run time" or . == "steps"))')" '["run time","steps"]'
    same "$(runs 'last | .outlook.progress_s == .events[0].onset_s')" true
    refute grep -F '[31m' page.html
}

@test "a job with NaN: the step at which LAMMPS went wrong, in words and on its plot of the energy" {
    watch --action=cancel 'echo "LAMMPS (29 Sep 2021)"; echo "Created 500 atoms"; echo "Step Temp E_pair E_mol TotEng Press"
        for ((i = 0; ; i += 100)); do ((i < 1200)) && echo "$i 1.5 -4.$i 0 -2.$((9000 - i)) 5" || echo "$i nan nan 0 nan nan"; sleep 0.1; done'
    show
    contains "$(top When)" ", at MD step 1200."
    contains "$(top Why)" "has become NaN"
    contains "$(top Next)" "the time step"
    same "$(seen '.plots[1] | [.title, .marks]')" '["Energy",["NaN or infinite from here"]]'
    same "$(seen '.plots[1].texts | map(select(test("^(MD steps|energy)")))')" "[\"MD steps\",\"energy (program's unit)\"]"
}

@test "a crashed job: its exit status and its signal, and its convergence with the threshold" {
    watch 'fake-gaussian crash 3 7 0.15 | grep --line-buffered -v Error; kill -SEGV $$'
    show
    contains "$(top Outcome)" "failed, exit status 139"
    contains "$(top When)" "after optimisation step 7"
    contains "$(top Why)" "signal 11 (Segmentation fault)"
    same "$(seen '[.tones, .plots[1].marks, .plots[2].marks]')" '[["bad"],["threshold"],[]]'
    contains "$(seen '.plots[0].texts')" '"optimisation steps"'
    refute grep -E '_step|_done' <<<"$(seen .cards)"
}

@test "a job that recovered has finished, and is threatened with nothing" {
    watch --stall=1s --grace=1h --action=cancel "$STEPS; until grep -q stalled log; do sleep 0.1; done; echo step 11; sleep 0.3"
    show
    contains "$(top Outcome)" "finished after"
    contains "$(top Outcome)" "with a pause"
    same "$(top Done) $(seen .tones)" 'Done: prebench warned. The job went on to its end. ["good"]'
    refute grep 'will be' <<<"$(seen .top)"
}

@test "a requeued job begins with one table of its attempts" {
    watch --stall=1s --action=cancel "$STEPS; sleep 1000"
    watch "$STEPS"
    # Only Slurm can requeue, so the two runs are relabelled as the attempts of one job.
    prebench baseline export | jq -sc 'sort_by(.started) | to_entries[] | .value + {job: "7", job_id: 7, restart: .key} |
        .events |= map(if .action == "cancel" then . + {action: "requeue", response: "It was requeued."} else . end)' >attempts
    for restart in 0 1; do
        jq "select(.restart == $restart)" attempts >"store/user-$UID/jobs/$restart.7.7.0.json"
    done
    job=7
    show
    same "$(seen '.rows[1:] | map(split(" ")[:3] | join(" "))')" '["7 1 requeued","7 2 finished"]'
    contains "$(head -n 1 text)" "The state of the last one is: finished."
    contains "$(top Next)" "Nothing, if attempt 2 ends well."
    same "$(seen '[.tones, .plots[0].marks[-1]]')" '[["bad","good"],"requeue"]'
}

@test "a healthy job: nothing to do, and the axis shows its own counter beside its good runs" {
    for _ in 1 2; do
        watch --workload=w '--progress=step (\d+)' 'for i in {9000..9010}; do echo "step $i"; sleep 0.1; done'
    done
    show
    same "$(seen '[.tones, .top[1], .plots[0].marks]')" '[["good"],"Next: Nothing. prebench has found nothing wrong.",["expected end"]]'
    same "$(seen '.plots[0].texts | map(tonumber? // empty | select(. > 0)) | [min >= 8990, max >= 9010, max <= 9020]')" '[true,true,true]'
    contains "$(seen .cards)" "Last step9010"
}

@test "an optimisation of 5,000 steps is drawn from its start to its end, as one line" {
    watch 'for _ in {1..10}; do sleep 0.15; head -n 2500; done < <(fake-gaussian converge 3 5000)'
    prebench report "$job" --html page.html
    same "$(inspect page.html <<<'const path = document.querySelectorAll(".plot")[1].querySelector(".wide path");
        return [path.getAttribute("d").split("M").length, path.getBBox().width > 300];')" '[2,true]'
}

@test "a run whose watcher was killed has no news, on the page as in the terminal" {
    prebench run -- bash -c "$STEPS; until [[ -e go ]]; do sleep 0.1; done" >log &
    await eval '[[ $(prebench status --json | jq ".jobs | length") == 1 ]]'
    kill -KILL $!
    touch go
    job=run-$!
    status=$(find store -path '*/running/*' -name '*.json')
    jq '.updated -= 3600' "$status" >old
    mv old "$status"
    contains "$(prebench report "$job")" "no news from its node since"
    contains "$(prebench report "$job" --html -)" '<dl class="callout summary warn"><dt>Outcome</dt><dd>no news from its node since'
}
