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

# `! command` would not fail a test.
refute() {
    if "$@"; then
        echo "should have failed: $*"
        return 1
    fi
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
