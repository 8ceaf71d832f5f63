#!/usr/bin/env bats
# Real application logs and the paper's run times, from the folder of samples beside the project.
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"
SHARED=${SAMPLES:-$BATS_TEST_DIRNAME/../../../shared}

# One JSON line for each log: what its manifest says, and under "got" what replay does.
setup_file() {
    [[ -d $SHARED/logs ]] || return 0
    tail -n +2 "$SHARED/logs/MANIFEST.tsv" | while IFS=$'\t' read -r file app outcome unit steps _; do
        HOME=$BATS_FILE_TMPDIR prebench replay --config /dev/null --json "$SHARED/logs/$file" |
            jq -c --arg file "$file" --arg app "$app" --arg outcome "$outcome" --arg unit "$unit" --argjson steps "$steps" \
                --argjson lines "$(gzip -dc "$SHARED/logs/$file" | wc -l)" '{$file, $app, $outcome, $unit, $steps, $lines, got: .}'
    done >"$BATS_FILE_TMPDIR/results"
}

need_samples() {
    [[ -d $SHARED/logs ]] || skip "there is no folder of samples"
}

results() {
    jq -src "$1" "$BATS_FILE_TMPDIR/results"
}

@test "each sample's application, outcome and count are right" {
    need_samples
    same "$(results length)" "$(tail -n +2 "$SHARED/logs/MANIFEST.tsv" | wc -l)"
    same "$(results 'map(select([.app, .outcome, .steps] != [.got.app, .got.outcome, .got.counts[.unit]]).file)')" "[]"
}

@test "no finished sample reaches act, and at most one in five is warned" {
    need_samples
    same "$(results 'map(select(.outcome == "finished" and any(.got.findings[]; .level == "act")).file)')" "[]"
    same "$(results 'map(select(.outcome == "finished")) | 5 * (map(select(.got.findings != [])) | length) <= length')" true
}

@test "every optimisation that failed after 20 steps or more is warned of before its last tenth" {
    need_samples
    failed='map(select(.unit == "opt_step" and .steps >= 20 and (.outcome | IN("failed", "nonconverging"))))'
    same "$(results "$failed | length >= 5")" true
    same "$(results "$failed | map(select((.got.findings[0].line // .lines) >= 0.9 * .lines).file)")" "[]"
}

# The rule to beat, written apart from prebench's: the maximum force, the RMS force and the maximum displacement
# repeat within 2%, with a period of 1 to 6, for 8 steps, while the force is above its threshold. Prints the step.
plain_rule() {
    awk 'function near(a, b) { return (a - b) ^ 2 <= (0.02 * (a > b ? a : b)) ^ 2 }
        /^ Step number/ { step++ }
        /^ Maximum Force +[0-9]/ { force[++n] = $3; high = $3 > $4 }
        /^ RMS +Force +[0-9]/ { rms[n] = $3 }
        /^ Maximum Displacement/ {
            move[n] = $3
            for (p = 1; p <= 6 && p < n; p++) {
                repeats[p] = near(force[n], force[n - p]) && near(rms[n], rms[n - p]) && near(move[n], move[n - p]) ? repeats[p] + 1 : 0
                if (high && repeats[p] >= 8 && !found)
                    found = step
            }
        }
        END { print found + 0 }'
}

@test "true cycles reach act no later than the rule to beat" {
    need_samples
    for name in g16_o2_ts_frozen g09_p_tight_period4 g16_cation_oscillating; do
        file=gaussian/$name.log.gz
        line=$(results ".[] | select(.file == \"$file\").got.findings | map(select(.level == \"act\"))[0].line")
        gzip -dc "$SHARED/logs/$file" | head -n "$line" >start
        (($(grep -c '^ Step number' start) <= $(gzip -dc "$SHARED/logs/$file" | plain_rule)))
        # Nothing later in the log was needed.
        same "$(prebench replay --json start | jq -c '.findings | last | [.kind, .level, .line]')" "[\"looping\",\"act\",$line]"
    done
}

@test "CRLF, colours, rank labels, NULs and stray bytes change nothing" {
    need_samples
    gzip -dc "$SHARED/logs/gaussian/g09_p_tight_period4.log.gz" >plain
    prebench replay --json plain >expected
    for change in 's/$/\r/' 's/.*/\x1b[1;32m&\x1b[0m/' 's/^/ 12: /' 's/^/\x00\x00/' '/Copyright/s/$/\xff\xc3/'; do
        LC_ALL=C sed "$change" plain | prebench replay --json - | diff - expected
    done
}

printing_until() {
    awk -v end="$1" 'BEGIN {for (t = 20; t <= end; t += 20) print t, "iteration", t / 20, "residual", 1 / t}'
}

@test "the paper's runaway is caught by its one good run, and no good repeat by the other" {
    need_samples
    prebench baseline import "$SHARED/paper-runs.csv"
    prebench baseline forget long
    grep -E '^workload|^long,container,avx2,4' "$SHARED/paper-runs.csv" | prebench baseline import -
    same "$(printing_until 35487 | prebench replay --json --timed --workload=long --nodes=4 - |
        jq -c '.findings | map([.kind, .level, .seconds])')" '[["overrun","warn",14043],["overrun","act",18724]]'
    pairs=$(awk -F, '$7 == "finished" {key = $1 $2 $3 $4; if (key in time) print time[key], $6 "\n" $6, time[key]; time[key] = $6}' \
        "$SHARED/paper-runs.csv")
    same "$(wc -l <<<"$pairs")" 16
    while read -r good other; do
        same "$(printing_until "$other" | prebench replay --json --timed --history="${good}s" --until="${other}s" - | jq -c .findings)" "[]"
    done <<<"$pairs"
}
