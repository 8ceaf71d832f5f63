#!/bin/bash
# Helpers for tests on the private cluster. Jobs belong to user1 unless AS names another user.
# shellcheck source=tests/wait.bash
source "${BASH_SOURCE[0]%/*}/../wait.bash"

setup() {
    [[ -e $LAB/site.conf ]] || cp "$PREBENCH_CONF" "$LAB/site.conf"
    cd "$(as mktemp -d -p "$LAB/work/user1")" || return
    : >"$LAB/alerts"
    policy </dev/null
}

# Every test also shows that no node was drained, and that no program had a sanitizer report.
teardown() {
    ${REPAIR:-}
    scancel --user=user1
    scancel --user=user2
    tail -n 30 "$LAB"/watchdogd-*.log ./*.out 2>/dev/null | cut -c 1-600
    await queue_is_empty
    stop_daemons
    rm -rf "$LAB/store" "$LAB/state" "$LAB"/watchdogd-*.log
    no_sanitizer_reports && same "$(sinfo -h -t drain,down,fail -o %N)" ""
}

as() {
    setpriv --reuid "${AS:-user1}" --regid "${AS:-user1}" --init-groups env HOME="$LAB/work/${AS:-user1}" "$@" 3>&-
}

# Without Slurm's commands in its PATH, the check leaves the controller alone.
daemon_answers() {
    [[ $(env PATH=/nonexistent "$(command -v prebench)" check --node "$1") == *"it answers"* ]]
}

start_daemon() {
    LD_PRELOAD=${DAEMON_PRELOAD:-} PATH=${DAEMON_PATH:-$PATH} \
        prebench-watchdogd --config "$PREBENCH_CONF" --node "$1" 2>>"$LAB/watchdogd-$1.log" 3>&- &
    echo $! >"$LAB/watchdogd-$1.pid"
    disown
    await daemon_answers "$1"
}

has_gone() {
    [[ ! -e /proc/$1/cwd ]]
}

# stop_daemon NODE [SIGNAL]
stop_daemon() {
    local pid
    pid=$(cat "$LAB/watchdogd-$1.pid" 2>/dev/null) || return 0
    rm "$LAB/watchdogd-$1.pid"
    kill -s "${2:-TERM}" "$pid" 2>/dev/null || true
    await has_gone "$pid"
}

# stop_slurm slurmctld|slurmd-NODE...
stop_slurm() {
    local name pid
    for name in "$@"; do
        pid=$(<"$LAB/$name.pid")
        kill "$pid"
        await has_gone "$pid"
    done
}

stop_daemons() {
    local node
    for node in $LAB_NODES; do stop_daemon "$node"; done
}

# Starts the daemons afresh, with a policy of short times and the lines on standard input. The launch says
# nothing, unless QUIET has other lines. The lines may replace the site's store and service_user.
policy() {
    local node
    stop_daemons
    cat "$LAB/site.conf" - | tac | awk '!/^(store|service_user) =/ || !seen[$1]++' | tac >"$PREBENCH_CONF"
    cat >>"$PREBENCH_CONF" <<POLICY
[alerts]
command = cat >>$LAB/alerts
[defaults]
poll = ${POLL:-0.2s}
min_limit = ${MIN_LIMIT:-10m}
grace = ${GRACE:-0.5s}
${QUIET-calibrate = off
exclusive = off
profile = off}
POLICY
    for node in ${NODES:-$LAB_NODES}; do start_daemon "$node"; done
}

# submit OPTIONS... 'SCRIPT': prints the job's id.
submit() {
    printf '#!/bin/bash\n%s\n' "${*: -1}" | as sbatch --parsable -p crowd "${@:1:$#-1}"
}

# For a script: loops on the first attempt, and is done at once on a rerun.
# shellcheck disable=SC2016,SC2034 # the job expands it
RUNAWAY='[[ $SLURM_RESTART_COUNT ]] || for ((i = 0; ; i++)); do echo "step $i"; sleep 0.1; done; echo finished'
# For a script: waits until the test creates the file "go".
# shellcheck disable=SC2034
GATE='until [[ -e go ]]; do sleep 0.1; done'

need_pmix() {
    [[ $(srun --mpi=list 2>&1) == *pmix* ]] || skip "this Slurm is built without PMIx"
}

# For a test that races one of prebench's own deadlines. tests/newest/run runs its file on the host's kernel too.
needs_real_speed() {
    [[ ! ${EMULATED:-} ]] || skip "an emulated machine is too slow for this"
}

field() {
    squeue -h -t all -j "$1" -O "$2:" | head -n 1
}

is() {
    [[ $(field "$1" State) == "$2" ]]
}

queue_is_empty() {
    [[ -z $(squeue -h) ]]
}

# report JOB FILTER: applies a jq filter to the job's attempts.
report() {
    as prebench report "$1" --json | jq -rc ".runs | $2"
}

reports() {
    [[ $(report "$1" "$2") == true ]]
}

# Waits until so many attempts (default 1) are recorded as ended.
await_record() {
    await reports "$1" "map(select(.outcome != \"running\")) | length == ${2:-1}"
}

# The job's alerts, each as kind/level/action.
alerts() {
    jq -rs --arg job "$1" 'map(select(.job == $job) | "\(.kind)/\(.level)/\(.action)") | sort | join(" ")' "$LAB/alerts"
}

alerted() {
    [[ $(alerts "$1") == *"$2"* ]]
}

await_elapsed() {
    await reports "$1" "last | .total_s > $2"
}
