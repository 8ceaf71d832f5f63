#!/usr/bin/env bats
# What users can and cannot do: status and snooze from a login node, and nothing to each other.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# As on a login node: the store is there, but no daemon's socket or state.
on_login_node() {
    unshare --mount bash -c 'mount -t tmpfs none "$LAB/run" && mount -t tmpfs none "$LAB/state" &&
        exec setpriv --reuid user1 --regid user1 --init-groups prebench "$@"' - "$@"
}

# send TYPE MEMBERS: one message to n1's daemon, as a user.
send() {
    as /usr/bin/python3 -c 'import socket, sys
s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
s.connect(sys.argv[1])
s.send(sys.argv[2].encode())
s.recv(1)' "$LAB/run/n1/socket" "{\"version\": 1, \"type\": \"$1\", $2}"
}

@test "status, snooze and report work from a login node" {
    GRACE=5s policy </dev/null
    job=$(submit --prebench-workload=w --prebench-expect=2s --prebench-action=cancel "$RUNAWAY")
    await on_login_node status "$job"
    contains "$(on_login_node status)" "$job "
    on_login_node snooze "$job" 1h
    await_elapsed "$job" 11
    is "$job" RUNNING
    same "$(on_login_node status --json | jq -c '.jobs | map([.workload, .outlook.state])')" '[["w","snoozed"]]'
    on_login_node snooze "$job" 0
    await_record "$job"
    contains "$(on_login_node report "$job")" "stopped by prebench (cancel)"
    same "$(on_login_node status --json | jq -c .jobs)" "[]"
}

@test "a user can neither see nor snooze another's job, and root can" {
    job=$(submit --prebench-workload=secret "$GATE")
    await as prebench status "$job"
    cd "$LAB/work/user2"
    AS=user2 run -1 as prebench snooze "$job" 1h
    AS=user2 run -1 as prebench report "$job"
    same "$(AS=user2 as prebench status --json | jq -c .jobs)" "[]"
    AS=user2 run -2 as grep -r secret "$LAB/store" "$LAB/state" -ls
    same "$output" ""
    same "$(report "$job" last.outlook.snoozed_until)" null
    contains "$(prebench status)" secret
    prebench snooze "$job" 1h
    await reports "$job" 'last.outlook.state == "snoozed"'
}

@test "a user cannot make the daemon read or copy a file that they cannot read" {
    (umask 077 && echo "the secret" >"$LAB/secret")
    as ln -s "$LAB/secret" link
    job=$(submit -o out --prebench-watch="$LAB/secret,link" --prebench-expect=1s --prebench-action=requeue \
        "sleep 1; mv out moved; ln -s $LAB/secret out; $RUNAWAY")
    await alerted "$job" keep_failed
    await_record "$job"
    grep "cannot follow .*: Permission denied" moved
    same "$(cat "$LAB/secret")" "the secret"
    refute grep -r "the secret" . "$LAB/store" "$LAB/state" "$LAB/alerts" "$LAB"/watchdogd-*.log
}

@test "a user cannot register, end or claim a job" {
    job=$(submit -w n1 --prebench=on "$GATE")
    await as prebench status "$job"
    send start '"job_id": 999, "step_id": 4294967291, "identity": {"uid": 0, "gid": 0}, "options": {"enabled": "on"}'
    send end "\"job_id\": $job, \"step_id\": 4294967291, \"status\": 0"
    AS=user2 send claim "\"job_id\": $job, \"step_id\": 4294967291, \"job_name\": \"taken\""
    send claim '"job_id": "not a number"'
    same "$(find "$LAB/state/n1/runs" -type f -printf '%f\n' | cut -d - -f 1)" "$job"
    same "$(jq -c '[.ended, .claim.job_name]' "$LAB"/state/n1/runs/*)" '[false,"sbatch"]'
}

@test "taking the name of another's folder in the store neither blocks them nor shows their runs" {
    await test -d "$LAB/store"
    AS=user2 as mkdir -m 777 "$LAB/store/user-$(id -u user1)"
    job=$(submit --prebench-workload=w true)
    await_record "$job"
    same "$(ls -A "$LAB/store/user-$(id -u user1)")" ""
    prebench report "$job"
}

@test "a job's name and account cannot forge the controller's answer, or reach a terminal" {
    job=$(submit -J $'a\e[2Jb' -A $'x|\n1|1|' --prebench-expect=1s --prebench-action=cancel "$RUNAWAY")
    await_record "$job"
    same "$(report "$job" 'last | [.job, .job_name, .outcome]')" "[\"$job\",\"a?[2Jb\",\"stopped\"]"
}
