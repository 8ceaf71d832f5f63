#!/usr/bin/env bats
# The project's own checks can fail.
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"
top=$BATS_TEST_DIRNAME/../..

# plant FILE LINE: adds a file to a copy of the tree, which the lint must then refuse by that file's name.
plant() {
    [[ -d tree ]] || { mkdir tree && cp -r "$top"/{layers,common,spank_prebench,watchdogd,cli} tree; }
    echo "$2" >"tree/$1"
    run ! lint-layers tree
    output=$(grep "^$1:1: " <<<"$output")
    rm "tree/$1"
}

@test "the lint of the layers refuses an include against them" {
    plant common/base/planted.h '#include "common/store/store.h"'
    contains "$output" "common/base may not include common/store/store.h"
    plant watchdogd/daemon/planted.h '#include "spank_prebench/launch.h"'
    contains "$output" "may not include spank_prebench/launch.h"
    plant watchdogd/daemon/planted.h '#include "watchdogd/helper/save_output.h"'
    contains "$output" "may not include watchdogd/helper/save_output.h"
}

@test "the lint of the layers refuses a clock and a store in a pure folder" {
    plant watchdogd/verdict/planted.h 'double now = clock_steady_s();'
    contains "$output" "is pure, and may not read a clock"
    plant watchdogd/verdict/planted.h '#include "common/store/store.h"'
    contains "$output" "is pure, and may not include"
}

@test "refute fails on success, on a missing file and on a missing command" {
    refute grep word /dev/null
    run -1 refute true
    run -1 refute grep word missing
    run -1 refute no-such-command
}

@test "a skipped test is named and has not passed, and a failure or no test at all fails the suite" {
    run -0 tap-summary unit <<<$'ok 1 one\nok 2 two # skip no FUSE'
    contains "$output" $'unit: SKIPPED: two # skip no FUSE\nunit: 1 passed, 0 failed, 1 skipped'
    run -1 tap-summary unit <<<$'ok 1 one\nnot ok 2 two'
    run -1 tap-summary unit </dev/null
}

@test "each kind of sanitizer report is seen, though the program has no environment and no standard error" {
    mkdir -p libexec sanitizer-reports
    cat >faulty.c <<'SOURCE'
#include <stdlib.h>
int main(int argc, char **argv)
{
    char *volatile block = malloc(1);

    if (argv[1][0] == 'h')
        block[argc] = 0;
    block = NULL;
    return argv[1][0] == 'u' ? argc << 31 : 0;
}
SOURCE
    cc -D_GNU_SOURCE -fsanitize=address,undefined -fno-sanitize-recover=all faulty.c "$top/tests/sanitizer_log.c" -o libexec/faulty
    for fault in heap-buffer-overflow undefined:'runtime error' leak:'memory leaks'; do
        env -i libexec/faulty "$fault" 2>/dev/null || true
        SANITIZER_REPORTS=sanitizer-reports run -1 no_sanitizer_reports
        contains "$output" "${fault#*:}"
    done
    SANITIZER_REPORTS=sanitizer-reports no_sanitizer_reports
}
