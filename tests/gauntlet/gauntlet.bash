#!/bin/bash
# Runs cases of the gauntlet on the private cluster. It needs tests/cluster/cluster.bash.
GAUNTLET=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# gauntlet GLOB...: runs the hangs and twins of these names, and prints the score. It fails unless 95% of the hangs
# are stopped, no twin is, and every case could run. Each case has a folder in ./cases. If LOGS names a folder, those
# of the cases that went wrong are copied there.
gauntlet() {
    local condition conditions
    export SILENCE=${SILENCE:-20}
    conditions=$("$GAUNTLET/run" conditions "$@") || return
    # shellcheck disable=SC2046 # one word for each program
    gauntlet_programs $("$GAUNTLET/run" programs "$@") || return
    for condition in $conditions; do
        "under_$condition" "$GAUNTLET/run" jobs "$condition" "$@" || return
    done
    "$GAUNTLET/run" score "$@"
}

# gauntlet_programs PROGRAM...: builds them where the jobs' user can read them, and exports that folder as PROGRAMS.
gauntlet_programs() {
    export PROGRAMS=$LAB/gauntlet
    mkdir -p "$PROGRAMS"
    # See programs/rank.
    [[ $(ompi_info --version) == *" v4."* ]] || ip address replace 10.77.0.2/24 dev outer
    cp "$GAUNTLET"/{job.bash,programs/rank,programs/script.py,inputs/*} "$PROGRAMS"
    (($# == 0)) || MAKEFLAGS='' make -s -j2 -C "$PROGRAMS" -f "$GAUNTLET/Makefile" "$@"
}

# Many jobs stall at once here, which must not apply the brake. They share nodes, which would spoil a calibration.
gauntlet_policy() {
    local limit='deadlock_limit = 3s'
    PREBENCH_CONF=$LAB/probe.conf
    printf '[defaults]\n%s\n' "$limit" >"$PREBENCH_CONF"
    [[ $(prebench check 2>&1) != *probe.conf:2:* ]] || limit=
    PREBENCH_CONF=$LAB/prebench.conf
    POLL=0.5s MIN_LIMIT=5s GRACE=1s QUIET=$'calibrate = off\nexclusive = off\n'$limit policy <<<$'[site]\nbrake_jobs = 0'
}

# Each of these runs a command under one condition. The network and slurm.conf are the private cluster's own.

under_usual() {
    local port status=0
    gauntlet_policy || return
    ip link show inner >/dev/null && tc qdisc replace dev lo root handle 1: htb &&
        tc class replace dev lo parent 1: classid 1:1 htb rate 8mbit burst 128k quantum 65536 || return
    for port in sport dport; do
        tc filter add dev lo parent 1: protocol ip u32 match ip $port 30000 0xfff0 flowid 1:1 || return
    done
    "$@" || status=$?
    tc qdisc del dev lo root
    return $status
}

under_no_daemon() {
    NODES=n1 gauntlet_policy && "$@"
}

# The daemon on n2 knows the job, and then answers no more.
under_mute_daemon() {
    local daemon runner status=0
    gauntlet_policy || return
    daemon=$(<"$LAB/watchdogd-n2.pid")
    "$@" &
    runner=$!
    await compgen -G 'cases/*/mute-daemon-*/began' && kill -STOP "$daemon" || status=1
    wait $runner || status=$?
    kill -CONT "$daemon"
    return $status
}

# The job's own step is the last one that the controller allows.
under_refused_steps() {
    local status=0
    gauntlet_policy || return
    echo MaxStepCount=1 >>"$SLURM_CONF"
    scontrol reconfigure && "$@" || status=$?
    sed -i '/^MaxStepCount=1$/d' "$SLURM_CONF"
    scontrol reconfigure && return $status
}

# The stand-ins stay until the cluster ends. They matter only to a job that opens one.
under_gpus() {
    export GPUS=$LAB/gpus
    [[ -e $GPUS ]] || "$GAUNTLET/../gpu/stand-in" "$GPUS" || return
    gauntlet_policy && "$@"
}

under_hung_gpu_driver() {
    local status=0
    under_gpus true || return
    echo hung >"$GPUS/driver"
    "$@" || status=$?
    echo fine >"$GPUS/driver"
    return $status
}
