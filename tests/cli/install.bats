#!/usr/bin/env bats
# `make install`, the man pages and completion.
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"
top=$BATS_TEST_DIRNAME/../..
root=$BATS_FILE_TMPDIR/root
prefix=$root/opt/prebench

make_in_root() {
    make -s -C "$top" "$1" DESTDIR="$root" PREFIX=/opt/prebench SLURM_PLUGIN_DIR=/usr/lib64/slurm
}

setup_file() {
    "$top/etc/need-packages" +groff-base
    make_in_root install
}

# As plain text, on long lines.
page() {
    groff -man -Tascii -rLL=500n -P-cbou "$prefix/share/man/man${1##*.}/$1"
}

# From the sources, as a second opinion on what --help lists.
command_names() {
    sed -n '/^const struct subcommand .* = {/,/^}/s/^ *\.name = "\(.*\)",/\1/p' "$top"/cli/*.c
}

# offers WORD...: what completes the last word.
offers() {
    local COMP_WORDS=(prebench "$@") COMP_CWORD=$# COMPREPLY=()
    # shellcheck source=etc/package/completion.bash
    source "$prefix/share/bash-completion/completions/prebench"
    _prebench "$prefix/bin/prebench"
    echo "${COMPREPLY[*]}"
}

@test "the man page and completion have every command and option" {
    page prebench.1 >manual
    mapfile -t names < <(command_names)
    ((${#names[@]} >= 13))
    for name in "${names[@]}"; do
        read -ra words <<<"$name"
        contains " $(offers "${words[@]:0:${#words[@]}-1}" '') " " ${words[-1]} "
        section=$(sed -n "/^   $name\$/,/^ \{0,3\}[A-Za-z]/p" manual)
        contains "$section" "prebench $name [OPTIONS]"
        offered=$(offers "${words[@]}" --)
        for option in $("$prefix/bin/prebench" "${words[@]}" --help | grep -oE '^  --[a-z-]+'); do
            contains "$offered" "$option"
            [[ $option == --config ]] || contains "$section" "$option"
        done
    done
}

@test "completion follows a command's words" {
    touch job.log
    same "$(offers base)" baseline
    same "$(offers --config site.conf baseline imp)" import
    same "$(offers replay --tim)" --timed
    same "$(offers replay jo)" job.log
    same "$(offers run --action = re)" requeue
    same "$(offers run --stall =)" ""
    same "$(offers run --watch jo)" job.log
    same "$(offers run -- sha256su | cut -d ' ' -f 1)" sha256sum
    same "$(offers --config = jo)" job.log
}

@test "the other man pages have every job option, policy key and option of the daemon, and all are good roff" {
    page spank_prebench.8 >options
    page prebench.conf.5 >policy
    mapfile -t keys < <(sed -n 's/^    SETTING_\(.*\),$/\L\1/p' "$top/common/config/settings.h")
    ((${#keys[@]} >= 20))
    for key in "${keys[@]}"; do
        grep -q -e "--prebench-${key//_/-}=" options || grep -E "\b$key *=" policy
    done
    contains "$(page prebench-watchdogd.8)" "the node's name in Slurm"
    for file in "$prefix"/share/man/*/*; do
        same "$(groff -man -ww -z "$file" 2>&1)" ""
    done
}

@test "the installed files name the prefix, and uninstall takes all of them away" {
    grep -x 'ExecStart=/opt/prebench/sbin/prebench-watchdogd .*' "$prefix/lib/systemd/system/prebench-watchdogd.service"
    grep '^optional /usr/lib64/slurm/spank_prebench.so' "$prefix/share/prebench/plugstack.conf"
    same "$(readlink "$root/usr/lib64/slurm/spank_prebench.prefix")" /opt/prebench
    refute grep -rE '@[A-Z_]+@' "$prefix"/{lib,share/man}
    same "$(awk '$1 == "Version:" {print "prebench", $2}' "$top/etc/package/prebench.spec")" "$(prebench --version)"
    make_in_root uninstall
    same "$(find "$root" ! -type d)" ""
}
