#!/usr/bin/env bats
# Finding a job's processes where Slurm tracks them by cgroup.
# shellcheck source=tests/cluster/cluster.bash
source "$BATS_TEST_DIRNAME/../cluster/cluster.bash"
export POLL=1s GRACE=1s

@test "the cgroup shows a busy orphan, an idle job and a freeze" {
    policy <<<$'[defaults]\nstall = 5s\naction = cancel'
    # Nothing but its cgroup ties this orphan to the job.
    busy=$(submit --prebench=on '(env -i setsid nice sh -c "while :; do :; done" &); sleep infinity')
    idle=$(submit --prebench=on 'sleep infinity')
    await_record "$idle"
    same "$(report "$idle" last.outcome)" stopped
    await reports "$busy" 'last.outlook.state == "stalled"'
    contains "$(report "$busy" 'last.events[0].reason')" "it is busy"
    scontrol suspend "$busy"
    await reports "$busy" 'last.outlook.state == "suspended"'
    scontrol resume "$busy"
    await reports "$busy" 'last.outlook.state == "stalled"'
}
