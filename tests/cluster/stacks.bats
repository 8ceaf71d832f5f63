#!/usr/bin/env bats
# Whole stacks, by each sampler, of each kind of program.
# shellcheck disable=SC2016,SC2030,SC2031 # jobs expand their own variables, and `stall` sets `job`
# shellcheck source=tests/cluster/evidence.bash
source "$BATS_TEST_DIRNAME/evidence.bash"

CHAIN='main;solve;with_large_frame;inlined_step;spin_here'

needs_bpf() {
    needs_real_speed
    [[ $(stored "$1" '.parts[0].note') != *'built without'* ]] || skip 'built without eBPF'
    same "$(stored "$1" '.parts[0] | .sampler + .note')" bpf
}

@test "a stuck program without frame pointers is reported with its whole call chain, before it is stopped" {
    stall "$STUCK spin 1000000"
    [[ $(folded "$job") =~ stuck\;_start\;[^\ ]*$CHAIN ]]
    same "$(diagnosis "$job")" 'computing: computing in spin_here, called from inlined_step (process stuck)'
    contains "$(as prebench report "$job")" 'computing in spin_here'
    contains "$(cat "slurm-$job.out")" "prebench: diagnosis: job $job: computing in spin_here"
    contains "$(jq -r 'select(.level == "act").diagnosis' "$LAB/alerts")" 'computing in spin_here'
    await grep -q 'It was cancelled' "$(jq -r 'select(.level == "act").report' "$LAB/alerts")"
    # Other users can read the comment.
    refute grep spin_here <<<"$(field "$job" admin_comment)"
    needs_bpf "$job"
}

@test "threads that slept before sampling began are diagnosed as waiting, in the right call" {
    as mkfifo input
    fifo=$(submit --prebench-stall=1s --prebench-action=cancel "$STUCK fifo input")
    lock=$(submit --prebench-stall=1s --prebench-action=cancel "$STUCK flock lock")
    stall "$STUCK mutex"
    await_record "$fifo"
    await_record "$lock"
    [[ $(profile_diagnosis "$fifo") == 'waiting_io: waiting on I/O (a FIFO'*' in open'*', called from read_input'* ]]
    contains "$(profile_diagnosis "$lock")" 'waiting_lock: waiting for a file lock in flock, called from lock_file'
    contains "$(profile_diagnosis "$job")" 'waiting_lock: waiting for a lock in pthread_mutex_lock, called from lock_twice'
    [[ $(folded "$fifo") =~ main\;solve\;read_input\;open[^\ ]*fifo_open_\[k\] ]]
}

@test "without eBPF, perf events and then /proc take its place, and the job is still stopped" {
    policy <<<$'[profile]\nsampler = perf'
    stall "$STUCK spin 100 & $STUCK flock lock"
    same "$(stored "$job" '.parts[0].sampler')" perf
    contains "$(folded "$job")" "$CHAIN"
    contains "$(folded "$job")" 'main;solve;lock_file;flock'
    policy <<<$'[profile]\nsampler = proc'
    stall "$STUCK flock lock"
    contains "$(as prebench profile "$job")" 'taken with /proc'
    contains "$(profile_diagnosis "$job")" 'waiting for a file lock in flock, called from lock_file'
    same "$(alerts "$job")" 'stalled/act/cancel stalled/warn/none'
}

@test "a daemon that is refused eBPF says so, and falls back by itself" {
    mkdir "$LAB/weak"
    printf '#!/bin/sh\nexec setpriv --bounding-set=-bpf,-perfmon,-sys_admin %s "$@"\n' "$(command -v prebench-watchdogd)" \
        >"$LAB/weak/prebench-watchdogd"
    chmod +x "$LAB/weak/prebench-watchdogd"
    DAEMON_PATH=$LAB/weak:$PATH policy </dev/null
    stall "$STUCK mutex"
    [[ $(as prebench profile "$job") =~ taken\ with\ (perf|/proc).*eBPF ]]
    contains "$(profile_diagnosis "$job")" 'waiting for a lock'
    await is "$job" CANCELLED
}

@test "C++ and Fortran are named as written, and a stripped program by its debug file or its offsets" {
    g++ -O2 -x c++ -o "$LAB/cxx" - <<'CXX'
namespace chem {
template <class T> struct Solver {
    volatile T n = 1;
    __attribute__((noipa)) void iterate(T, const char *) { while (n) {} }
};
}
int main() { chem::Solver<int>().iterate(1, ""); return 3; }
CXX
    gfortran -O2 -J "$LAB" -fno-inline -ffree-form -x f95 -o "$LAB/fortran" - <<'FORTRAN'
module scf
  integer, volatile :: n = 1
contains
  subroutine converge()
    do while (n > 0)
    end do
  end subroutine
end module
program chem
  use scf
  call converge()
  print *, n
end program
FORTRAN
    objcopy --only-keep-debug "$STUCK" "$LAB/linked.debug"
    objcopy --strip-all --add-gnu-debuglink="$LAB/linked.debug" "$STUCK" "$LAB/linked"
    objcopy --strip-all "$STUCK" "$LAB/bare"
    job=$(submit --prebench=on "$LAB/cxx & $LAB/fortran & $LAB/bare spin 1 & $LAB/linked spin 1")
    await_start "$job"
    stacks=$(as prebench profile "$job" --for=2s --folded)
    contains "$stacks" 'main;chem::Solver<int>::iterate'
    contains "$stacks" 'MAIN__;scf::converge'
    [[ $stacks =~ linked\;_start[^\ ]*$CHAIN ]]
    [[ $stacks =~ (\;bare\+0x[0-9a-f]+){4} ]]
}

@test "a program in a container is named from the container's own files" {
    as mkdir -p root/opt
    gcc -O2 -static -pthread "$BATS_TEST_DIRNAME/../profiled/stuck.c" -o root/opt/inside
    job=$(submit --prebench=on 'unshare --map-root-user --mount --pid --fork --kill-child sh -c \
        "mount --bind root root && cd root && mkdir old && PATH=$PATH:/sbin pivot_root . old && exec /opt/inside spin 1"')
    await_start "$job"
    contains "$(as prebench profile "$job" --for=1s --folded)" 'main;solve;with_large_frame;spin_here'
}

@test "a damaged or deleted binary, and processes that come and go, cost only their own stacks" {
    as cp "$STUCK" damaged
    as cp "$STUCK" deleted
    # The loader needs neither the sections' headers nor the symbols.
    size=$(stat -c %s damaged)
    head -c 6000 /dev/zero | tr '\0' '\377' | dd of=damaged bs=1 seek=$((size - 6000)) conv=notrunc status=none
    job=$(submit --prebench=on "./damaged spin 1 & ./deleted other & while /bin/true; do :; done & $STUCK spin 1")
    await bash -c "[[ \$(grep -c 'step 1' slurm-$job.out) == 3 ]]"
    await_start "$job"
    rm deleted
    stacks=$(as prebench profile "$job" --for=2s --folded)
    contains "$stacks" "$CHAIN"
    [[ $stacks =~ deleted\;_start[^\ ]*main\;solve\;spin_elsewhere ]]
    contains "$stacks" 'damaged;'
}

@test "the stack of a program that its user may not read stays unread" {
    install -m 4711 "$STUCK" "$LAB/privileged"
    install -m 711 "$STUCK" "$LAB/licensed"
    job=$(submit --prebench=on "$LAB/privileged mutex & $LAB/licensed spin 1")
    await bash -c "[[ \$(grep -c 'step 1' slurm-$job.out) == 2 ]]"
    await_start "$job"
    stacks=$(as prebench profile "$job" --for=1s --folded)
    rm "$LAB/privileged"
    contains "$stacks" 'licensed;[unknown]'
    contains "$stacks" 'privileged;[unknown]'
    refute grep solve <<<"$stacks"
}
