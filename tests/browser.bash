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

# inspect PAGE [WIDTH]: runs the body of a function from standard input in the page, and prints its result as JSON.
# The page is in a frame, since the browser's window cannot be as narrow as a phone.
inspect() {
    local body width=${2:-1200}
    body=$(cat)
    {
        sed '/^<\/body>/,$d' "$1"
        grep -om1 '<script nonce="[0-9a-f]*">' "$1"
        echo "addEventListener('load', () => parent.document.documentElement.dataset.seen ="
        echo "encodeURIComponent(JSON.stringify((() => { $body })())));</script>"
    } >inspected.html
    echo "<!DOCTYPE html><body style='margin:0'><iframe src=inspected.html style='border:0' width=$width height=1500></iframe>" >frame.html
    browse frame.html --allow-file-access-from-files --window-size="$width,1600" >frame.dom || return
    mv frame.html.png "$1.png"
    grep -om1 'data-seen="[^"]*' frame.dom | python3 -c 'import urllib.parse; print(urllib.parse.unquote(input()[11:]))'
}

# print_page PAGE: prints the text that the page has on paper, and leaves that in PAGE.pdf.
print_page() {
    [[ $(command -v pdftotext) ]] || "$(dirname "${BASH_SOURCE[0]}")/../etc/need-packages" +poppler-utils >&2
    browse "$1" --print-to-pdf="$1.pdf" --no-pdf-header-footer >/dev/null && pdftotext -layout "$1.pdf" -
}
