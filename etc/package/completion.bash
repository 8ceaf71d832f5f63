# shellcheck shell=bash
# Completion for prebench. It asks the command for its commands and options, so it cannot fall behind them.

_prebench_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current" | sort -u)
}

_prebench_files() {
    compopt -o filenames 2>/dev/null
    _prebench_offer -f
}

# _prebench_value OPTION KIND: KIND is the word that --help has for the option's value.
_prebench_value() {
    case $1 in
    --action) _prebench_offer -W 'flag requeue cancel signal:' ;;
    --bind) _prebench_offer -W 'check cores off' ;;
    --calibrate) _prebench_offer -W 'on fresh off' ;;
    *) [[ ! $2 =~ FILE|DIR|FOLDER|PATH ]] || _prebench_files ;;
    esac
}

_prebench() {
    local program=$1 current=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    local commands help kind word name='' next=() i
    COMPREPLY=()
    # Bash makes a word of each =.
    if [[ $current == = ]]; then
        current=''
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [[ $option == --config ]]; then
        _prebench_files
        return
    fi

    commands=$'\n'$("$program" --help 2>/dev/null | awk '/^  [a-z]/ {print $1 ($2 ~ /^[a-z]+$/ ? " " $2 : "") " "}')
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == -- ]]; then
            if ((i + 1 == COMP_CWORD)); then _prebench_offer -c; else _prebench_files; fi
            return
        fi
        [[ $commands != *$'\n'"$name$word "* ]] || name+="$word "
    done
    while IFS= read -r word; do
        [[ $word != "$name"?* ]] || next+=("${word#"$name"}")
    done <<<"$commands"
    if ((${#next[@]})); then
        _prebench_offer -W "${next[*]%% *} --help --config"
        return
    fi

    # shellcheck disable=SC2086 # a command's name can be two words
    help=$("$program" $name --help 2>/dev/null)
    kind=$(awk -v start="$option=" 'index($1, start) == 1 {print substr($1, length(start) + 1)}' <<<"$help")
    if [[ $kind ]]; then
        _prebench_value "$option" "$kind"
    elif [[ $current == -* ]]; then
        _prebench_offer -W "--help $(awk '/^  --/ {sub(/=.*/, "=", $1); print $1}' <<<"$help")"
        [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null || true
    elif [[ ${help%%$'\n'*} == *JOB* ]]; then
        _prebench_offer -W "$("$program" status 2>/dev/null | awk '$1 ~ /^(run-)?[0-9][0-9_+.]*$/ {print $1}')"
    else
        _prebench_files
    fi
}

complete -F _prebench prebench
