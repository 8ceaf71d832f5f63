#!/usr/bin/env bats
# prebench advise, and what prebench sweep does before it needs Slurm.
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"
# shellcheck source=tests/browser.bash
source "$BATS_TEST_DIRNAME/../browser.bash"

# Gaussian 16 as measured by M. Macernis, "Performance vs Portability in Heterogeneous HPC Environments: Why
# Pre-execution Benchmarking is Required", arXiv:2609.33847.
import_paper() {
    printf '%s\n' workload,outcome,environment,build,nodes,compute_s,total_s \
        short,finished,container,legacy,1,392.0,472 \
        short,finished,container,avx2,{'1,354.8,727','2,308.4,691','4,217.2,609','8,175.3,580'} \
        short,finished,host,avx2,{'1,348.6,351','2,289.0,295','4,220.6,227','8,174.9,181'} \
        long,finished,container,legacy,1,{'14329.7,14435',',15759'} \
        long,finished,container,avx2,{'1,11498.9,11915','1,,10975','2,10465.3,11246','2,,11441'} \
        long,finished,container,avx2,{'4,,9362','8,7614.0,8520','8,,7645'} \
        long,unfinished,container,avx2,4,,35487 \
        long,finished,host,avx2,{'1,10390.6,10420','1,,12171','2,10215.6,10568','2,,11142'} \
        long,finished,host,avx2,{'4,9253.4,9634','4,,7678','8,6613.7,6988','8,,6800'} | prebench baseline import -
}

# rows HEADER ROW...: imports them as runs of the workload w.
rows() {
    { echo "workload,$1" && printf 'w,%s\n' "${@:2}"; } | prebench baseline import -
}

# advice FILTER ARGUMENT...
advice() {
    prebench advise --json "${@:2}" | jq -c "$1"
}

# stored JSON...: imports records of the workload w, each of which overrides these values.
stored() {
    printf '%s\n' "$@" | jq -c '{version: 1, id: "\(input_line_number)", started: input_line_number, workload: "w",
        named: true, outcome: "finished"} * .' | prebench baseline import -
}

@test "the paper's runs: the fastest, the cheapest, and the build for each length of job" {
    import_paper
    same "$(advice '[.fastest, .cheapest] | map([.environment, .build, .nodes, .total_s])' short)" \
        '[["host","avx2",8,181],["host","avx2",1,351]]'
    same "$(advice .fastest.build short --environment container --nodes 1)" '"legacy"'
    same "$(advice .fastest.build long --environment Container --nodes 1)" '"avx2"'
    same "$(advice '.fastest | [.total_s, .runs, .left_out]' long --environment container --nodes 4)" '[9362,1,1]'
    same "$(advice '.fastest | [.speedup, .efficiency] | map(. * 1000 | round)' short --nodes 8)" '[1939,242]'
    # 80 s + (372.2 s - 80 s) / (1 - 354.8 / 392)
    same "$(advice '.break_even | map(.length_s | round)' short)" '[3159]'
    run -0 prebench advise long
    contains "$output" "sbatch --nodes=8 --time=2:55:00 --prebench-workload=long --prebench-build=avx2"
    contains "$output" "Left out: 1 run of container, avx2, 4 nodes (unfinished after 9h51m)"
    contains "$output" "Within the noise of it: container, avx2, 1 node (+1%)"
}

@test "200 jobs of 3 + 5 minutes come to 26 h 40 min, and to 10 h 5 min with one load" {
    rows environment,compute_s,total_s container,0:03:00,0:08:00
    same "$(advice '.campaign | [.compute_s, .per_job.startup_s, .per_job.total_s, .per_node.total_s]' w --jobs 200)" \
        '[36000,60000,96000,36300]'
    same "$(advice .campaign.per_node.startup_s w --jobs 200 --parallel 10)" 3000
    same "$(advice .campaign.per_node.startup_s w --jobs 2 --parallel 10)" 600
    [[ $(prebench advise w --jobs 200) =~ 10h\ +16h40m\ +26h40m\ .*5m\ +10h5m ]]
}

@test "a cached image is ranked by its warm starts, and its time limit allows for a cold one" {
    stored '{"image": "/i/a b.tar", "total_s": 402, "compute_s": 100, "startup_s": 302, "load_s": 300}' \
        '{"image": "/i/a b.tar", "total_s": 102, "compute_s": 100, "startup_s": 2, "load_s": 0}'
    same "$(advice '.fastest | [.total_s, .cold_s, .warm_s, .time_limit_s, .campaign.per_node.total_s]' w --jobs 10)" \
        '[102,302,2,660,1320]'
    contains "$(prebench advise w)" "--prebench-image='/i/a b.tar'"
}

@test "a difference is within the noise or not, as the repeats show" {
    rows build,total_s a,{100,101,99} b,{104,105,103}
    same "$(advice '.fastest | [.build, .within_noise]' w)" '["a",false]'
    prebench baseline forget w
    rows build,total_s a,{100,110,90} b,{104,114,94}
    same "$(advice '.fastest | [.build, .within_noise, .ties]' w)" '["a",true,[1]]'
    prebench baseline forget w
    rows build,total_s a,100 b,110 c,200
    same "$(advice '[.noise, .fastest.ties]' w)" '[null,[1]]'
    contains "$(prebench advise w)" "Noise: not measured"
}

@test "scaling stops where more nodes gain little, and not at a pause" {
    rows build,nodes,total_s flat,{'1,100','2,52','4,30','8,29','16,35'}{,.2} pause,{'1,100','2,99','4,50'}{,.5} worse,{'2,100','4,130'}{,.1}
    same "$(advice '.scaling | map([.label, .stops_at]) | sort' w)" '[["flat",4],["pause",null],["worse",2]]'
    contains "$(prebench advise w)" "worse stops scaling at 2 nodes: on 4 nodes it takes 30% more time"
}

# scaling ROW...: prints what is said of these nodes and times.
scaling() {
    rows nodes,total_s "$@" >/dev/null
    prebench advise w | grep -A1 ^Scaling | tail -n 1
    prebench baseline forget w >/dev/null
}

@test "a gain that is not proven is no limit, an outlier hides no gain, and each ratio has an interval" {
    contains "$(scaling 1,{1000,1150} 2,520 4,270)" "still gains at 4 nodes"
    contains "$(scaling 1,{1000,1200} 2,{600,720})" "still gains at 2 nodes"
    contains "$(scaling 1,{1000,1400} 2,{800,1100})" "probably gains beyond 1 node"
    contains "$(scaling 1,{990,1000,1010} 4,{300,305,3000})" "it is 3.28x (3."
    contains "$(scaling 1,100 2,300)" "may gain little beyond 1 node"
    rows nodes,total_s 1,{100,104} 2,{60,62}
    same "$(advice '[(.fastest | .speedup_low < .speedup and .speedup < .speedup_high),
        (.configurations[1] | .time_ratio_low > 1 and .time_ratio_high < 2)]' w)" '[true,true]'
}

@test "on shared nodes the cost is in core-hours, and nodes that are used differently make no scaling" {
    rows nodes,cpus,sharing,total_s 1,64,shared,900 1,4,shared,1000 2,128,shared,500
    same "$(advice '[.cost_unit, .cheapest.cpus, .cheapest.core_s, .cheapest.node_s, (.scaling | map(.configurations | length))]' w)" \
        '["core-hours",4,4000,1000,[2]]'
    contains "$(prebench advise w)" "1.11 core-hours"
    contains "$(advice .cheapest.sbatch w)" "--nodes=1 --mincpus=4"
    same "$(advice '.fastest.efficiency * 100 | round' w)" 90
    prebench baseline forget w
    rows nodes,cpus,sharing,total_s 1,64,exclusive,900 1,4,exclusive,1000
    same "$(advice '[.cost_unit, .cheapest.cpus]' w)" '["node-hours",64]'
}

@test "a run that states no size joins no other, and --size takes whole words" {
    rows problem_size,nodes,total_s 'lammps atoms=10000,'{'1,1000','2,500'} ,4,2 'lammps atoms=100,1,5'
    same "$(advice '[.fastest.total_s, .other_sizes]' w)" '[500,2]'
    same "$(advice .size w --size atoms=100)" '"lammps atoms=100"'
}

@test "a configuration that mostly runs away is not advised, and its time limit does not hide that" {
    rows build,outcome,total_s a,finished,100 a,{stopped,failed,stopped},5000 b,finished,200 b,failed,1
    same "$(advice '[.fastest.build, .cheapest.build, (.configurations[1] | .doubtful, .time_limit_s > 5000)]' w)" '["b","b",true,true]'
    stored '{"id": "t", "outcome": "stopped", "trial": {"cut_short": true}, "total_s": 1800, "configuration": {"build": "b"}}'
    contains "$(prebench advise w)" "Left out: 2 runs of b, 1 node"
    rows build,outcome,total_s b,stopped,2000
    contains "$(prebench advise w)" "Do not count on this time"
}

@test "lines are not carried from one build to another, and --total-steps also scales whole runs" {
    curve='"curve": {"points": [{"steps": 5, "seconds": 1}, {"steps": 10, "seconds": 2}, {"steps": 15, "seconds": 3}, {"steps": 20, "seconds": 4}]}'
    stored '{"total_s": 4.1, "configuration": {"build": "a"}, "position": {"counter": "new_line", "step": 40}}' \
        '{"total_s": 4, "outcome": "stopped", "trial": {"cut_short": true}, "configuration": {"build": "b"},
        "position": {"counter": "new_line", "step": 20}, '"$curve}"
    same "$(advice '.configurations | map(.standing)' w)" '["measured","no_time"]'
    prebench baseline forget w
    stored '{"total_s": 14, "position": {"counter": "md_step", "step": 20}, '"$curve}"
    same "$(advice '.fastest | [.standing, (.total_s | round)]' w --total-steps 1020)" '["extrapolated",214]'
    same "$(advice '.fastest | [.standing, .total_s]' w --total-steps 20)" '["measured",14]'
}

@test "on paper the ranking keeps all its columns, and a start-up that is not known says so" {
    rows environment,build,nodes,cpus,partition,constraint,total_s host,a,'1,64,standard,icelake,55080' \
        container,b,'2,128,largemem,genoa,30000' host,a,'2,128,standard,icelake,'{31000,32000}
    prebench advise w --jobs 2 --html page.html
    print_page page.html >paper
    for part in Efficiency Note 15h18m cheapest unknown; do contains "$(<paper)" "$part"; done
    same "$(grep -o '<th[^>]*>Total[^<]*' page.html | sort | uniq -d)" ""
}

@test "runs of another problem size are not compared" {
    rows problem_size,nodes,total_s atoms=30,1,900 atoms=30,2,500 atoms=3,1,5 atoms=3,1,6 atoms=3,1,7
    same "$(advice '[.size, .other_sizes, .fastest.total_s]' w)" '["atoms=30",3,500]'
    same "$(advice '[.size, .other_sizes, .fastest.total_s]' w --size atoms=3)" '["atoms=3",2,6]'
    run -1 prebench advise w --size basis
}

@test "a trial is extrapolated to the last step that is known, and gives way to a whole run" {
    trial='"outcome": "stopped", "trial": {"cut_short": true}, "total_s": 35, "position": {"counter": "opt_step", "step": 3},
        "curve": {"points": [{"steps": 20, "seconds": 12}, {"steps": 21, "seconds": 13}, {"steps": 22, "seconds": 23},
        {"steps": 23, "seconds": 33}]}'
    stored "{\"id\": \"t\", $trial}"
    run -1 prebench advise w
    contains "$output" "cut short at opt_step 3 of an unknown number; give --total-steps"
    same "$(advice '.fastest | [.standing, .total_s]' w --total-steps 13)" '["extrapolated",133]'
    whole='"total_s": 50, "position": {"counter": "opt_step", "step": 8}'
    stored "{\"id\": \"a\", \"configuration\": {\"nodes\": 2}, $whole}"
    same "$(advice '.configurations | map([.standing, .total_s])' w)" '[["measured",50],["extrapolated",83]]'
    contains "$(prebench advise w --nodes 1)" "83s (extrapolated)"
    stored "{\"id\": \"b\", $whole}"
    same "$(advice '.cheapest | [.standing, .total_s, .runs]' w)" '["measured",50,1]'
}

@test "failed runs are never advised, and options from an imported file are only ever words" {
    stored '{"outcome": "failed", "illegal_instruction": true, "total_s": 1, "configuration": {"build": "avx2"}}' \
        '{"outcome": "nonconverging", "total_s": 2, "configuration": {"build": "fast"}}' \
        '{"total_s": 60, "booking": {"constraint": "a&b", "sharing": "exclusive"}, "trial": {"sweep": "s", "options": "-Ax;reboot"}}'
    same "$(advice '.configurations | map(.standing)' w)" '["measured","cannot_run","no_time"]'
    same "$(prebench advise w --json | jq -r .fastest.sbatch)" \
        "'-Ax;reboot' --nodes=1 --constraint='a&b' --exclusive --time=0:02:00 --prebench-workload=w"
}

@test "a build is advised even if its image's name ends with it, and not if it is only that name" {
    stored '{"image": "solver:avx2", "total_s": 10, "configuration": {"build": "avx2"}}' \
        '{"image": "/i/solver.tar", "total_s": 20, "configuration": {"build": "solver.tar"}}'
    same "$(advice '.configurations | map(.sbatch | sub(".*=w "; ""))' w)" \
        '["--prebench-image=solver:avx2 --prebench-build=avx2","--prebench-image=/i/solver.tar"]'
}

@test "bad questions are named" {
    run -1 prebench advise w
    contains "$output" "no run of the workload 'w'"
    rows environment,nodes,total_s host,2,10
    run -1 prebench advise w --nodes 3
    contains "$output" "it has run as: host on 2 nodes"
    for option in --nodes=0 --jobs=many --jobs=-1 --parallel=2 --total-steps=1.5; do
        run -2 prebench advise w $option
        contains "$output" "${option%=*}"
    done
    run -1 prebench advise w --html missing/page.html
}

@test "the page shows its plots in a browser, and a name stays text" {
    import_paper
    prebench baseline import - <<<$'workload,build,total_s\nlong,<img src=x onerror=alert(1)>,1'
    prebench advise long --jobs 200 --html page.html
    browse page.html >dom
    same "$(grep -o '<figure class="plot">' dom | wc -l)" 4
    grep -F '<td>&lt;img src=x onerror=alert(1)&gt;</td>' dom
    grep -F 'pays from 21m21s' dom
    refute grep -E '<img|\bnan\b' dom
}

@test "a sweep states its trials and its budget, and a dry run leaves nothing" {
    printf '#!/bin/bash\n#SBATCH -N 4 --prebench-workload="my run" # -N 9\ntrue\n#SBATCH --array=1-9\n' >job.sh
    run -0 prebench sweep job.sh --dry-run --nodes 1,2,1 --sharing shared,exclusive --build a --repeats 3 --time 20m
    contains "$output" "Sweep of my run: 4 variants, 3 trials of each"
    contains "$output" "a, exclusive, 2 nodes"
    contains "$output" "at most 6.30 node-hours for 12 trials of up to 20m"
    contains "$output" "does not mention \$PREBENCH_BUILD"
    contains "$(prebench sweep job.sh --dry-run --budget 2)" "at most 2.00 node-hours for 2 trials of up to 14m"
    contains "$(prebench sweep job.sh --dry-run --budget 5 --time 1h)" "they would take 8.13"
    refute compgen -G 'prebench-sweep-*'
}

@test "a sweep shows its script's arguments, and the earlier runs that its advice will draw on" {
    printf '#!/bin/bash\n' >w.sh
    refute grep -E 'earlier|arguments' <<<"$(prebench sweep w.sh --dry-run)"
    rows total_s,outcome 10,finished 11,finished 1,failed
    run -0 prebench sweep w.sh --dry-run --nodes 1 2 'a b'
    contains "$output" "The script gets the arguments: 2 'a b'"
    contains "$output" "2 earlier runs of the workload 'w'"
}

@test "a user's default cluster does not take the trials to where their ids mean other jobs" {
    printf '#!/bin/bash\n' >job.sh
    mkdir bin
    printf '#!/bin/sh\nenv >seen; exit 1\n' >bin/sbatch
    printf '#!/bin/sh\n' >bin/squeue
    chmod +x bin/*
    run -1 env PATH="$PWD/bin:$PATH" SBATCH_CLUSTERS=other SBATCH_ACCOUNT=mine prebench sweep job.sh
    same "$(grep ^SBATCH_ seen)" SBATCH_ACCOUNT=mine
}

@test "a sweep that could not be what it says is refused before it starts" {
    printf '#!/bin/bash\n#SBATCH --exclusive\n' >job.sh
    for case in '--nodes=1,,2|none empty' '--nodes=1-4|node counts' '--sharing=both|shared, exclusive' \
        '--sharing=shared|asks for whole nodes' '--budget=2x|node-hours' '--time=0|--time' '--stop-after=a|--stop-after' \
        '--sbatch=-a1-9|--array' '--sbatch=--arr=1-9|--array' '--sbatch=-QH|--hold' \
        '--sbatch=job.sh|expected options' "--sbatch=-J'x|never closed" '--repeats=0|--repeats' \
        '--budget=0.001|one trial of 60s' '--workload=|--workload' '--stop-after=opt_steps:3|opt_step,' \
        '--cores=0|expected counts' '--threads=x|expected counts' '--memory=4GB|such as 500M' '--sbatch=-n256|give --nodes' \
        '--total-steps=9000000000000000000|--total-steps'; do
        run -2 prebench sweep job.sh --dry-run "${case%|*}"
        contains "$output" "${case#*|}"
    done
    run -2 prebench sweep job.sh --dry-run --cores 4,6 --threads 4
    contains "$output" "6 cores cannot be divided into tasks of 4 threads"
    run -2 prebench sweep missing.sh --dry-run
    run -2 prebench sweep "$PREBENCH_CONF" --dry-run
    refute compgen -G 'prebench-sweep-*'
    run -1 env PATH=/nowhere "$(command -v prebench)" sweep job.sh
    contains "$output" "cannot find Slurm's sbatch"
}

@test "a run that ended well only after prebench signalled it gives no time, also by way of CSV" {
    rows total_s 100 10
    prebench baseline export | jq -c 'if .total_s == 10 then .events = [{kind: "stalled", level: "act", action: "signal"}] else . end' >runs.json
    prebench baseline forget w
    prebench baseline import runs.json
    same "$(advice '.fastest | [.total_s == 100, .runs, .left_out]' w)" "[true,1,1]"
    same "$(prebench baseline export --csv | cut -d, -f6,7 | sort | xargs)" "10,stopped 100,finished total_s,outcome"
}

@test "a run that did only a part of the work gives no time, unless all runs began at the same step" {
    stored '{"total_s": 600, "start": "resumed", "first_step": 50, "configuration": {"nodes": 1}}' \
        '{"total_s": 400, "start": "resumed", "first_step": 50, "configuration": {"nodes": 2}}' \
        '{"total_s": 30, "start": "resumed", "first_step": 95, "configuration": {"nodes": 4}}' \
        '{"total_s": 20, "start": "resumed", "configuration": {"nodes": 8}}' \
        '{"total_s": 10, "start": "resumed", "first_step": 50, "to_be_continued": true, "configuration": {"nodes": 16}}'
    same "$(advice '.configurations | map(select(.runs > 0).nodes)' w)" '[2,1]'
    contains "$(prebench advise w)" "did only a part of the work in 30s"
    stored '{"id": "whole", "total_s": 1200, "start": "afresh", "configuration": {"nodes": 1}}'
    same "$(advice '.configurations | map(select(.runs > 0) | [.nodes, .total_s])' w)" '[[1,1200]]'
}
