#!/usr/bin/env bats
# What a launch asks of the name service. Node n2 does not know the users, as under Slurm's use_client_ids.
# shellcheck disable=SC2016 # the inner shell expands its own variables
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

# restart_slurmd NODE [WRAPPER...]
restart_slurmd() {
    stop_slurm "slurmd-$1"
    LD_PRELOAD=$LAB/name_log.so "${@:2}" slurmd -N "$1" 3>&-
    await as srun -D / -w "$1" true
}

setup_file() {
    export NAME_LOG=$LAB/names
    install -m 666 /dev/null "$NAME_LOG"
    cc -D_GNU_SOURCE -shared -fPIC -o "$LAB/name_log.so" "$BATS_TEST_DIRNAME/name_log.c"
    restart_slurmd n1
    restart_slurmd n2 unshare --mount bash -c 'umount /etc/passwd /etc/group && LD_PRELOAD=$0 exec "$@"' "$LAB/name_log.so"
}

# look_ups OPTIONS...: those of sbatch, of a script and of its step on both nodes.
look_ups() {
    : >"$NAME_LOG"
    rm -f ran
    as env LD_PRELOAD="$LAB/name_log.so" sbatch --quiet -N2 "$@" --wrap 'srun true && touch ran'
    await test -e ran
    sort "$NAME_LOG" | uniq -c | xargs
}

@test "with prebench off, a launch makes no name look-up" {
    policy <<<$'[user user1]\naction = cancel\n[group user1]\nstall = 1h'
    same "$(look_ups)" ""
    same "$(look_ups --prebench=on)" "4 getgrnam_r 4 getpwuid_r"
    policy <<<$'[group user1]\nenabled = on'
    same "$(look_ups --prebench=off)" ""
    policy <<<$'[group user1]\nenabled = on\n[site]\nswitch = off'
    same "$(look_ups --prebench=on)" ""
}

@test "without sections for users and groups, only a job that is on has its user looked up, and only once" {
    policy <<<$'[partition crowd]\nenabled = on'
    same "$(look_ups -p main)" ""
    same "$(look_ups -p crowd)" "1 getpwuid_r"
}

@test "sections by number apply on every node, and a node that does not know the user reports the name" {
    policy <<<"[user $(id -u user1)]"$'\nenabled = on\n'"[group $(id -g user1)]"$'\naction = cancel'
    for node in n1 n2; do
        job=$(submit -w $node 'id -un >name')
        await_record "$job"
        same "$(report "$job" 'last | [.user, .action]')" '["user1","cancel"]'
    done
    same "$(<name)" "$(id -u user1)"
}
