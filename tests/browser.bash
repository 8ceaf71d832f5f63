#!/bin/bash
# Shows pages to headless Chromium.

# browse PAGE [OPTION...]: prints the DOM once the page's script has run, and leaves a screenshot in PAGE.png.
# It fails if the console has anything, such as a script's error or a request that the page's policy refused.
# PAGE may end in #FRAGMENT. Useful options: --force-dark-mode, --window-size=400,2000.
browse() {
    local page=${1%%#*} scratch status=0 options=()
    scratch=$(mktemp -d)
    [[ $(command -v chromium) ]] || "$(dirname "${BASH_SOURCE[0]}")/../etc/need-packages" +chromium +fonts-dejavu-core >&2
    ((EUID != 0)) || options+=(--no-sandbox)
    HOME=$scratch timeout 120 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' \
        --user-data-dir="$scratch/profile" --enable-logging=stderr --hide-scrollbars --window-size=1200,1800 \
        --screenshot="$page.png" --dump-dom "${options[@]}" "${@:2}" "file://$(realpath "$page")${1#"$page"}" \
        2>"$scratch/log" 3>&- || status=1
    if ((status)) || [[ ! -s $page.png ]]; then
        tail "$scratch/log" >&2
        status=1
    elif grep ':CONSOLE' "$scratch/log" >&2; then
        status=1
    fi
    rm -rf "$scratch"
    return "$status"
}
