#!/usr/bin/env bats
# The store and the jobs' output on the kernel's NFS server, over loopback, with root squash.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/faults.bash
source "$BATS_TEST_DIRNAME/../../cluster/faults.bash"
# shellcheck source=tests/guest/nfs/servers.bash
source "$BATS_TEST_DIRNAME/servers.bash"
export POLL=1s GRACE=1s

mount_shared() {
    mount_export $SHARED sys
}

setup_file() {
    start_file_server
    install -d -m 1777 $EXPORTED/prebench
    install -d -m 700 -o user1 -g user1 $EXPORTED/user1
}

use_shared() {
    chown user2 "$LAB/alerts"
    policy <<<"store = $SHARED/prebench
service_user = user2"
}

# Root cannot enter the user's folder on the client, so the tests read it on the server.
submit_shared() {
    submit -w n1 -D "$SHARED/user1" --prebench-workload=w --prebench-action=requeue "$@"
}

was_flagged_and_then_requeued() {
    await is_let_go "$1"
    await reports "$1" 'first | [.outcome, (.events | map(select(.level == "act").action))] == ["stopped", ["flag", "requeue"]]'
}

@test "a late mount: no store is made beneath it, a runaway is only flagged, and records arrive afterwards" {
    use_shared
    await logged "the store cannot be used yet: .*seems not to be mounted"
    run -1 prebench check
    early=$(submit -w n1 --prebench-workload=early 'echo ran; sleep 10')
    job=$(runaway)
    await alerted "$job" act/flag
    await logged "job $early: its record waits in the state folder"
    same "$(ls -A $SHARED)" ""
    mount_shared
    refute touch $SHARED/user1/as-root
    was_flagged_and_then_requeued "$job"
    grep -x "step 0" "slurm-$job.out.attempt-1"
    await_record "$early"
    run -0 prebench check --node n1
    refute grep "own disk" <<<"$output"
    prebench off
    same "$(stat -c %U $EXPORTED/prebench/site/off.json)" user2
    prebench on
}

@test "an outage of 35 s during a requeue: the output is kept whole, and the job runs again once" {
    mount_shared
    use_shared
    wrap_scontrol 'requeuehold*' "$(command -v rpc.nfsd) 0; touch $PWD/down"
    job=$(submit_shared --prebench-expect=3s "$RUNAWAY")
    await test -e down
    sleep 35 # the outage itself
    refute test -e "$EXPORTED/user1/slurm-$job.out.attempt-1"
    refute logged "job $job: released"
    start_nfsd
    cd $EXPORTED/user1
    was_requeued_once "$job"
    await_record "$job" 2
    same "$(report "$job" 'map(.outcome)')" '["stopped","finished"]'
    steps=$(sed -n 's/^step //p' "slurm-$job.out.attempt-1")
    same "$steps" "$(seq 0 "${steps##*$'\n'}")"
    grep -x finished "slurm-$job.out"
}

@test "a stale handle: a record that another node replaces between open and read is read again" {
    mount_shared
    use_shared
    job=$(submit_shared 'echo ran; sleep 10')
    await_record "$job"
    record=$(echo $EXPORTED/prebench/user-*/jobs/*."$job.$job".*)
    replace() { as cp "$record" "$record.new" && mv "$record.new" "$record"; }
    # The client must not have the contents in its cache.
    replace
    echo 3 >/proc/sys/vm/drop_caches
    # shellcheck disable=SC2094 # the first "report" is the command
    as strace -f -o trace -e trace=openat,read,%fstat -e inject=openat:signal=STOP:when=1 -P "${record##*/}" \
        -P "$SHARED${record#"$EXPORTED"}" prebench report "$job" --json >report 2>errors &
    reader=$!
    await grep "stopped by SIGSTOP" trace
    replace
    # The server's own cache keeps a file that has just been used.
    exportfs -f
    kill -CONT "$(sed -n '1s/ .*//p' trace)"
    wait $reader
    grep ESTALE trace
    same "$(jq -c '.runs | map(.outcome)' report)" '["finished"]'
}

@test "a stale handle: while the export is gone a silent job is not stopped, and its action follows afterwards" {
    mount_shared
    use_shared
    job=$(submit_shared --prebench-stall=20s 'echo "step 0"; [[ $SLURM_RESTART_COUNT ]] || sleep infinity')
    await as prebench status "$job"
    exportfs -u 127.0.0.1:$EXPORTED
    await logged "job $job: .*(Stale file handle|Permission denied)"
    sleep 30 # the outage, which outlasts the stall limit and the grace
    same "$(field "$job" State) $(field "$job" RestartCnt)" "RUNNING 0"
    export_shared
    await is_let_go "$job"
    grep -x "step 0" "$EXPORTED/user1/slurm-$job.out.attempt-1"
}

@test "watching a job does not flush its scratch file to the server" {
    mount_shared
    use_shared
    sysctl -q vm.dirty_writeback_centisecs=0
    # A shell would close a copy of the descriptor after each redirection, which flushes the file too.
    job=$(submit_shared 'exec perl -e "open(F, q(>scratch)); syswrite(F, chr(0) x 4097);
        for (\$i = 0; !-e q(/run/go); sleep 1) { syswrite(STDOUT, qq(step @{[++\$i]}\n)) }"')
    await_elapsed "$job" 15
    same "$(stat -c %s $EXPORTED/user1/scratch)" 0
    # This is what a plain stat on the client does.
    as stat $SHARED/user1/scratch
    same "$(stat -c %s $EXPORTED/user1/scratch)" 4097
    touch /run/go
    await_record "$job"
}

@test "Kerberos: the user's ticket serves prebench too, and jobs are only flagged until the service account has one" {
    start_kerberos user1 user2
    mount_export $SECURED krb5
    refute as test -r $SECURED/user1
    as kinit <<<user1
    SHARED=$SECURED use_shared
    job=$(SHARED=$SECURED submit_shared --prebench-expect=3s "$RUNAWAY")
    await alerted "$job" act/flag
    await grep "flagged and left running" "$EXPORTED/user1/slurm-$job.out"
    contains "$(as prebench check)" "$SECURED needs Kerberos tickets"
    AS=user2 as kinit <<<user2
    was_flagged_and_then_requeued "$job"
    grep -x "step 0" "$EXPORTED/user1/slurm-$job.out.attempt-1"
}
