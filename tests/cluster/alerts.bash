#!/bin/bash
# For tests of what leaves the node: a service account that is not root, and the receivers.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# shellcheck disable=SC2034 # the tests use it
SMTP=smtp://127.0.0.1:2525 WEB=http://127.0.0.1:8080 GOT=$LAB/got

setup_file() {
    echo "watcher:x:61100:61100::/nonexistent:/bin/false" >>"$LAB/passwd"
    echo "watcher:x:61100:" >>"$LAB/group"
    sed 's/^service_user.*/service_user = watcher/' "$PREBENCH_CONF" >"$LAB/site.conf"
    mkdir "$GOT"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=relay \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$GOT/key.pem" -out "$GOT/cert.pem" 2>/dev/null
    "$BATS_TEST_DIRNAME/receivers" "$GOT" >"$LAB/receivers.log" 2>&1 3>&- &
    echo $! >"$LAB/receivers.pid"
    await test -e "$GOT/ready"
}

teardown_file() {
    kill "$(<"$LAB/receivers.pid")"
}

# Unlike the others', it starts no daemon: each test has a policy of its own.
setup() {
    cd "$(as mktemp -d -p "$LAB/work/user1")" || return
    rm -f "$GOT"/{mail,http}.*
    install -o watcher -m 644 /dev/null "$LAB/alerts"
    : >"$GOT/mail"
    : >"$GOT/http"
}

# got mail|http FILTER: applies a jq filter to the list of what has arrived.
got() {
    jq -src "$2" "$GOT/$1"
}

arrived() {
    [[ -s $GOT/$1 && $(got "$1" "$2") == true ]]
}

# These two cost far less to wait with than jq and prebench do.
acted() {
    grep -q "\"job\":\"$1\".*\"action\":\"$2\"" "$LAB/alerts"
}

recorded() {
    grep -q "job $1: recorded as" "$LAB"/watchdogd-*.log
}

outboxes_are_empty() {
    [[ -z $(find "$LAB"/state/*/outbox -type f -size +0) ]]
}

said_more_than() {
    (($(grep -c "$3" "$LAB/watchdogd-$2.log") > $1))
}

# reload NODE TEXT: waits for the log to say so once more.
reload() {
    local before
    before=$(grep -c "$2" "$LAB/watchdogd-$1.log" || true)
    kill -HUP "$(<"$LAB/watchdogd-$1.pid")"
    await said_more_than "$before" "$@"
}

# Lets what waits for a digest go, so that no test depends on alerts coming close together.
shorten_digest() {
    sed -i 's/^digest = .*/digest = 1s/' "$PREBENCH_CONF"
    reload n1 reloaded
    reload n2 reloaded
}

# For a script: a hang with no output, but only on the first attempt.
# shellcheck disable=SC2016,SC2034 # the job expands it
HANG='echo begun; [[ $SLURM_RESTART_COUNT ]] || sleep infinity'
