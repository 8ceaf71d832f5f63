#!/usr/bin/env bats
# Binding and the CPU check in `prebench run`.
# shellcheck disable=SC2016 # the commands expand their own variables
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"

SHOW='echo "${PREBENCH_CPUS-} ${OMP_NUM_THREADS-} ${OMP_PLACES-} $(grep -Po "allowed_list:\s*\K[-,\d]+$" /proc/self/status | head -n 1)"'

need_two_cpus() {
    (($(taskset -c 0,1 env -u OMP_NUM_THREADS nproc) == 2)) || skip "it needs CPUs 0 and 1"
    unset OMP_NUM_THREADS OMP_PLACES
}

# The build with sanitizers does not run under an emulator; the plain one is beside it.
on_westmere() {
    [[ $(uname -m) == x86_64 ]] || skip "it needs x86-64"
    local prebench
    prebench=$(command -v prebench)
    qemu-x86_64 -cpu Westmere "${prebench/\/checked\///}" "$@"
}

build() {
    [[ $(uname -m) == x86_64 ]] || skip "it needs x86-64"
    cc -O2 -x c - "$@"
}

@test "bind=cores takes one thread of each core, and the default changes nothing" {
    need_two_cpus
    HWLOC_SYNTHETIC='core:1 pu:2' run --separate-stderr taskset -c 0,1 prebench run --bind=cores -- bash -c "$SHOW"
    same "$output" "0 1 cores 0"
    # shellcheck disable=SC2154 # bats sets it
    same "$stderr" "prebench: bound to 1 core in 1 NUMA node of this machine: CPUs 0"
    HWLOC_SYNTHETIC='core:2 pu:1' run taskset -c 0,1 prebench run -- bash -c "$SHOW"
    same "$output" "   0-1"
    run --separate-stderr taskset -c 1 prebench run --bind=cores -- bash -c "$SHOW"
    same "$output" "1 1 cores 1"
}

@test "OpenMP's variables yield to the user's, and to a launcher or parallel commands" {
    need_two_cpus
    export HWLOC_SYNTHETIC='core:2 pu:1'
    bound() { taskset -c 0,1 prebench run --bind=cores -- bash -c "$1" 2>/dev/null; }
    same "$(bound "true && $SHOW 2>&1")" "0-1 2 cores 0-1"
    same "$(OMP_NUM_THREADS=7 OMP_PROC_BIND=false bound "$SHOW")" "0-1 7  0-1"
    same "$(bound "$SHOW || /opt/bin/mpirun -np 2 solver")" "0-1   0-1"
    same "$(bound "$SHOW & wait")" "0-1   0-1"
}

@test "a declared need refuses an older CPU and names the feature" {
    run -126 on_westmere run --require=sse4.2,avx2 -- touch ran
    contains "$output" "cpu_features: this machine (x86-64-v2) lacks avx2; this job needs sse4_2,avx2"
    refute test -e ran
    same "$(on_westmere run --require=x86-64-v2 -- printenv PREBENCH_ISA)" x86-64-v2
    run -2 prebench run --require=axv2 -- true
    contains "$output" "unknown CPU feature 'axv2' (nearest:"
}

@test "the ISA note of a program or of a library refuses an older CPU" {
    build -march=x86-64-v3 -Wl,-z,x86-64-v3 -o modern <<<'int main(void) { return 0; }'
    run -126 on_westmere run -- ./modern
    contains "$output" "lacks avx,avx2,fma,"
    contains "$output" "./modern needs x86-64-v3"
    mkdir "a lib"
    build -shared -fPIC -Wl,-z,x86-64-v4 -o "a lib/libfast.so" <<<'int fast(void) { return 0; }'
    build -L"a lib" -lfast -o user <<<'int fast(void); int main(void) { return fast(); }'
    LD_LIBRARY_PATH="$PWD/a lib" PATH=$PWD:$PATH run -126 on_westmere run -- user
    contains "$output" "$PWD/a lib/libfast.so needs x86-64-v4"
}

@test "a program that picks its code by the CPU runs, whatever opcodes it holds" {
    build -o clones <<<'__attribute__((target_clones("arch=haswell", "default")))
        double f(double a, double b) { return a * b + a; }
        int main(int count, char **words) { return f(count, 2) != 3; }'
    objdump -d clones | grep -q vfmadd
    run -0 on_westmere run -- qemu-x86_64 -cpu Westmere ./clones
    run -0 on_westmere run -- ./clones
    same "$output" ""
}

@test "a truncated or non-ELF program gives a message" {
    head -c 2000 /bin/true >short
    echo 'no program' >words
    chmod +x short words
    run ! prebench run -- ./short
    contains "$output" "./short is a truncated or damaged ELF file"
    run ! prebench run -- ./words
    contains "$output" "./words is neither an ELF program nor a script"
}
