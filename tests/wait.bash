#!/bin/bash
# What all the bats tests share.
bats_require_minimum_version 1.5.0

# Waits for a command to succeed. The deadline only keeps a failing test from hanging. The pauses grow,
# since a condition can cost more CPU than the job that is waited for.
await() {
    local deadline=$((SECONDS + ${PATIENCE:-90})) tries=0
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS > deadline)); then
            echo "gave up waiting for: $*"
            "$@"
            return
        fi
        sleep "0.$((++tries < 12 ? 1 + tries / 3 : 5))"
    done
}

# `! command` would not fail a test. Only status 1 means "no": a missing file gives 2, and a missing command 127.
refute() {
    local status=0
    "$@" || status=$?
    ((status == 1)) || {
        echo "should have ended with status 1, not $status: $*"
        return 1
    }
}

# Shows and removes what tests/sanitizer_log.c has written, and fails if any of it is a finding.
no_sanitizer_reports() {
    local file status=0
    for file in "${SANITIZER_REPORTS:-/nonexistent}"/*; do
        [[ -e $file ]] || continue
        if grep -qE 'ERROR: [A-Za-z]+Sanitizer|runtime error|CHECK failed' "$file"; then
            cat "$file"
            status=1
        fi
        rm -f "$file"
    done
    return $status
}

same() {
    [[ $1 == "$2" ]] || {
        printf 'expected: %s\n     got: %s\n' "$2" "$1"
        return 1
    }
}

contains() {
    [[ $1 == *"$2"* ]] || {
        printf 'expected to find: %s\n              in: %s\n' "$2" "$1"
        return 1
    }
}
