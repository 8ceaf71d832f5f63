#!/usr/bin/env bats
# Arrays, workflows, and how little a healthy job hears.
# nodes: 4
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

ended() {
    reports "$1" "map(select(.outcome != \"running\")) | length >= $2"
}

@test "a healthy array of 100 tasks on shared nodes sends no alert, and each task gets at most one line" {
    QUIET='' POLL=10s policy </dev/null
    job=$(submit --array=1-100%25 --prebench=on 'sleep 1')
    PATIENCE=$((2 * ${PATIENCE:-90})) await ended "$job" 100
    same "$(<"$LAB/alerts")" ""
    same "$(grep -c '' slurm-*.out | grep -vc ':[01]$')" 0
    reports "$job" 'map(select(.events | any(.kind == "shared_node" and .level == "warn"))) | length > 20'
    reports "$job" 'any(.calibration.time > 0)'
    contains "$(as prebench report "$job" | head -n 1)" "Of the 100 tasks that have started, 100 have finished."
}

@test "with three hung tasks of 100, the status, the report and the page open with those three" {
    POLL=2s policy </dev/null
    job=$(submit --array=1-100%25 --prebench-stall=10s 'echo step 1; case $SLURM_ARRAY_TASK_ID in 17 | 52 | 90) sleep 1000 ;; esac')
    PATIENCE=$((2 * ${PATIENCE:-90})) await ended "$job" 97
    await reports "$job" 'map(select(.outlook.state == "stalled")) | length == 3'
    for command in status report; do
        as prebench "$command" "$job" >text
        same "$(awk '/^[0-9]+_/ {print $1, $3}' text | head -n 3 | xargs)" "${job}_17 stalled ${job}_52 stalled ${job}_90 stalled"
        same "$(grep -c '^[0-9]*_' text)" 100
    done
    same "$(awk '/^Job / {print $2}' text | head -n 3 | xargs)" "${job}_17 ${job}_52 ${job}_90"
    as prebench report "$job" --html page.html
    same "$(grep -oE '^<tr><td>[0-9_]+' page.html | head -n 3 | cut -d_ -f2 | xargs)" "17 52 90"
}

@test "a shared node is an alert only where the user or the policy has set that option" {
    QUIET='calibrate = off' policy <<<$'[user user2]\nexclusive = warn'
    other=$(submit -w n1 "$GATE")
    await is "$other" RUNNING
    quiet=$(submit -w n1 --prebench=on true)
    asked=$(submit -w n1 --prebench-exclusive=warn true)
    site=$(AS=user2 submit -w n1 -D / -o /dev/null --prebench=on true)
    await_record "$quiet"
    await alerted "$asked" shared_node/warn
    await alerted "$site" shared_node/warn
    grep 'warning: shared_node' "slurm-$asked.out"
    same "$(alerts "$quiet")$(<"slurm-$quiet.out")" ""
    same "$(report "$quiet" 'last.events | map(.kind)')" '["shared_node"]'
}

@test "a job on several nodes gets one line of calibration, unless it asks for the calibration" {
    QUIET='exclusive = off' policy </dev/null
    job=$(submit -N 2 --prebench=on 'srun true')
    await_record "$job"
    same "$(grep -vc slow "slurm-$job.out")" "$(head -n 1 "slurm-$job.out" | grep -vc slow)"
    job=$(submit -N 2 --prebench-calibrate=on 'srun true')
    await_record "$job"
    same "$(grep -c '^prebench: ' "slurm-$job.out")" 2
}

@test "a Snakemake workflow's second run catches the rule that runs away, with no option" {
    MIN_LIMIT=2s policy <<<$'[defaults]\nenabled = on'
    cat >Snakefile <<'SNAKEFILE'
rule all:
    input: "a.summary"
rule align:
    output: "{sample}.aligned"
    shell: "i=0; while test -e runaway; do echo pass $((++i)); sleep 0.2; done; touch {output}"
rule summarise:
    input: "{sample}.aligned"
    output: "{sample}.summary"
    shell: "touch {output}"
SNAKEFILE
    # With CI=true, Snakemake looks for ended jobs each second.
    CI=true as snakemake --jobs 1 --cluster 'sbatch -p crowd'
    await eval '[[ $(as prebench baseline export | wc -l) == 2 ]]'
    same "$(as prebench baseline export | jq -r '.workload | sub("~.*"; "")' | sort | xargs)" "snakemake:align snakemake:summarise"
    same "$(<"$LAB/alerts")" ""
    touch runaway
    CI=true as snakemake --jobs 1 --cluster 'sbatch -p crowd' b.aligned >log 2>&1 &
    await grep -q overrun "$LAB/alerts"
    rm runaway
    wait $!
    same "$(jq -r 'select(.kind == "overrun") | "\(.workload | sub("~.*"; "")) \(.level)"' "$LAB/alerts")" "snakemake:align warn"
}
