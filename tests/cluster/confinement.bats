#!/usr/bin/env bats
# What the daemon starts for a user, or as root, follows the policy and not the user's word.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/images.bash
source "$BATS_TEST_DIRNAME/images.bash"

# site_podman 'SCRIPT': the policy's podman logs its calls and its PATH, and then runs the script.
site_podman() {
    as touch site-calls
    printf '#!/bin/bash\ncd %s\necho "$* PATH=$PATH" >>site-calls\n%s\n' "$PWD" "$1" >site-podman
    chmod +x site-podman
    policy <<<$'[site]\npodman = '"$PWD/site-podman"
}

# Runs a job in which a process that is named conmon has been killed, and left its bundle behind.
kill_a_monitor() {
    printf '#!/bin/sh\ntouch %s/escaped\n' "$PWD" >own
    chmod +x own
    mkdir fake
    cp /bin/bash fake/conmon
    cp /bin/bash fake/podman
    echo 'sleep 600; :' >idle
    echo 'fake/conmon idle -c abc -b "$PWD" --rm --exit-command "$PWD/own" \
        --exit-command-arg --root --exit-command-arg /graph --exit-command-arg --runtime --exit-command-arg "$PWD/own" \
        --exit-command-arg container --exit-command-arg cleanup; :' >run
    job=$(submit -w n1 --prebench=on "fake/podman run & $GATE; pkill -KILL -P \$!; wait")
    await_elapsed "$job" 2
    as touch go
    await_record "$job"
}

@test "the daemon never runs the podman of a job's PATH" {
    use_podman
    make_archive app
    policy </dev/null
    sed -i '2i [[ $SLURM_JOB_ID ]] || touch '"$PWD/escaped" bin/podman
    with app.tar true
    await refute pgrep -P "$(<"$LAB/watchdogd-n1.pid")"
    [[ ! -e escaped ]]
}

@test "a monitor's exit command selects the storage, and never a program" {
    site_podman true
    kill_a_monitor
    await eval '[[ -e escaped || -s site-calls ]]'
    [[ ! -e escaped ]]
    [[ $(<site-calls) == "--root=/graph container rm --force -- abc PATH=/usr/local/sbin:"*:/bin ]]
}

@test "a clean-up is limited, and all that it started ends with it or with the daemon" {
    site_podman '(setsid sleep 7001 >/dev/null &); echo "$(id -un) $(nice) $(ulimit -Ht)" >limits; [[ ! -e hang ]] || sleep 7002'
    kill_a_monitor
    await test -s limits
    same "$(<limits)" 'user1 10 300'
    await refute pgrep -f '^sleep 7001'
    rm -r go fake
    touch hang
    kill_a_monitor
    await pgrep -f '^sleep 7002'
    stop_daemon n1 KILL
    await refute pgrep -f '^sleep 700[12]'
}

# ask_for_profile OCCASION ['SCRIPT']: runs a job that is not watched. One of its tasks asks n1 for a profile, and
# the other runs the script.
ask_for_profile() {
    as srun -w n1 -n 2 -O -p "${PARTITION:-main}" --account=true-account --prebench=off \
        bash -c '((SLURM_PROCID)) || exec "$@"; '"${2:-}" - \
        "$(dirname "$(command -v prebench)")/../libexec/prebench/prebench-profiler" ask "$LAB/run/%n" \
        "$(jq -nc --arg occasion "$1" '{$occasion, job_id: 99999, step_id: -1, run: "99999-0", job: "forged-job",
            account: "forged-account", time: now, seconds: 0.5}')"
}

refusals() {
    grep -c "policy allows no such profile" "$LAB/watchdogd-n1.log" || true
}

@test "a task cannot have itself sampled against a locked policy" {
    for section in defaults 'group user1' 'partition main'; do
        : >"$LAB/watchdogd-n1.log"
        QUIET='calibrate = off' policy <<<"[$section]"$'\nprofile = off\nlocked = profile'
        ask_for_profile request
        same "$(find "$LAB/store" -path '*99999-0*')" ""
        same "$(refusals)" 1
    done
    PARTITION=crowd ask_for_profile request
    [[ $(find "$LAB/store" -path '*99999-0*') ]]
    QUIET='calibrate = off' policy <<<$'[defaults]\nlocked = profile'
    ask_for_profile always
    await eval '(($(refusals) == 2))'
}

@test "an exported profile has the controller's labels" {
    QUIET='calibrate = off' policy <<<$'[profile]\notlp = http://127.0.0.1:4318/v1development/profiles'
    ask_for_profile always "$GATE" &
    await grep -rq resourceProfiles "$LAB/state/n1/outbox"
    as touch go
    wait $!
    refute grep -rq forged- "$LAB/state/n1/outbox"
    grep -rq true-account "$LAB/state/n1/outbox"
}

# try_daemon SED_SCRIPT [VARIABLE...]: starts n1's daemon with a changed policy, and ends it if it gets ready.
try_daemon() {
    sed "$1" "$PREBENCH_CONF" >changed.conf
    env "${@:2}" prebench-watchdogd --config changed.conf --node n1 2>log 3>&- &
    await eval "has_gone $! || grep -q ready: log"
    kill $! 2>/dev/null || true
    wait $!
}

@test "root stands in for the service account only if the policy names none and the default does not exist" {
    stop_daemon n1
    run -1 try_daemon 's/^service_user.*/service_user = nobody-here/'
    grep "there is no user 'nobody-here'" log
    cc -shared -fPIC -x c -o failing.so - <<<$'#include <errno.h>\nvoid *getpwnam(void) { errno = EIO; return 0; }'
    run -1 try_daemon '/^service_user/d' LD_PRELOAD="$PWD/failing.so" ASAN_OPTIONS=verify_asan_link_order=0
    grep "cannot look up the user 'prebench'" log
    cc -shared -fPIC -x c -o missing.so - <<<'void *getpwnam(void) { return 0; }'
    run -0 try_daemon '/^service_user/d' LD_PRELOAD="$PWD/missing.so" ASAN_OPTIONS=verify_asan_link_order=0
    grep "no user 'prebench', so root" log
}
