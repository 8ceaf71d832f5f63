#!/usr/bin/env bats
# The commands of the README and of the first examples, taken from those pages. Only Gaussian is a stand-in.
# site: contain_spank slurmdbd
# shellcheck disable=SC2016 # the scripts expand their own variables
# shellcheck source=tests/cluster/images.bash
source "$BATS_TEST_DIRNAME/images.bash"

DOCS=$BATS_TEST_DIRNAME/../..

# follow HEADING: runs the blocks under that heading in one shell. Like a reader, it lets its job end in between.
follow() {
    {
        echo 'settle() { until prebench report "$job" | grep "Outcome: *[^ r]"; do sleep 0.5; done &>/dev/null; }'
        sed -n "/^## $1/,/^## /p" "$DOCS/doc/getting-started.md" |
            awk '/^```sh/ {inside = 1; next} /^```/ && inside {inside = 0; print "[[ ! $job ]] || settle"} inside'
    } >steps
    run -0 as env -u job PATH="$PWD/bin:/usr/bin:$PATH" timeout $((2 * ${PATIENCE:-90})) bash -e steps
}

@test "the first example for Gaussian runs as written" {
    mkdir bin
    printf '#!/bin/bash\ngrep -q opt && exec fake-gaussian converge 3 5 0.3\n' >bin/g16
    chmod +x bin/g16
    follow Gaussian
    contains "$output" "Outcome:   finished"
    contains "$output" "gaussian"
    grep -q 'Normal termination' water.log
    grep -q 'Progress' water.html
}

@test "the first example for PyTorch runs as written, and resumes from its checkpoint" {
    follow PyTorch
    contains "$output" "Outcome:   finished"
    contains "$output" "2000/2000"
    sed -i 's/2000/100000000/' train.py
    job=$(as env PATH="/usr/bin:$PATH" sbatch --parsable --prebench-expect=5s train.sh)
    await grep -q ^step "slurm-$job.out.attempt-1"
    await grep -q '^resuming after step [1-9]' "slurm-$job.out"
}

@test "each command of the README runs as written" {
    use_podman
    make_archive app
    QUIET=$'calibrate = off\nexclusive = off' policy <<<"$(grep -B1 ^podman "$PREBENCH_CONF")"
    printf '#!/bin/bash\necho step 1; echo step 2\n' | as tee job.sh job.log >/dev/null
    chmod +x job.sh
    running=$(submit -p main --prebench=on "echo step 1; $GATE")
    await_elapsed "$running" 1
    mapfile -t commands < <(sed -n '/^```sh/,/^```$/{/^sbatch /p}' "$DOCS/README.md" && grep '^|' "$DOCS/README.md" | cut -d'|' -f2 |
        grep -oE '`(sbatch|prebench) [^`]*' | tr -d '`')
    ((${#commands[@]} >= 8))
    for command in "${commands[@]}"; do
        run -0 as timeout "${PATIENCE:-90}" bash -c "${command//JOB/$running}"
        [[ $command != *place* ]] || contains "$output" "place=cheapest: chose"
    done
    as touch go
    await queue_is_empty
    same "$(squeue -h -t all -o %T | sort -u | grep -v CANCELLED)" COMPLETED
}
