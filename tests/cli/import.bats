#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# Tables, policies and profiles as people and spreadsheets save them, and imports that are large or repeated.
# shellcheck source=tests/cli/cli.bash
source "$BATS_TEST_DIRNAME/cli.bash"

# times_of SEPARATOR CELL...: imports these times as one table, and prints them as they were stored.
times_of() {
    local cell row=10
    rm -rf store
    { echo "workload$1total_s" && for cell in "${@:2}"; do echo "w$((row++))$1\"$cell\""; done; } |
        prebench baseline import - >/dev/null || return
    runs 'map(.total_s) | join(" ")'
}

# table ROWS CONFIGURATIONS
table() {
    echo workload,nodes,total_s
    seq "$1" | awk -v kinds="$2" '{print "w," 1 + $1 % kinds "," $1}'
}

counts() {
    prebench baseline import --json "$1" | jq -c '[.imported, .known, .dropped]'
}

# saved_as FORM: standard input, as some editor saves it.
saved_as() {
    case $1 in
    windows) printf '\xef\xbb\xbf' && sed 's/$/\r/' && printf '\x1a' ;;
    mac) tr '\n' '\r' ;;
    utf16le) printf '\xff\xfe' && sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16LE ;;
    utf16be) printf '\xfe\xff' && iconv -f UTF-8 -t UTF-16BE ;;
    pasted) sed 's/ = /\xc2\xa0=\t/; s/^/  /; s/$/ \t/' | head -c -1 ;;
    esac
}
forms=(windows mac utf16le utf16be pasted)

@test "an exponent is no group of thousands" {
    same "$(times_of , 3.548E+02 3.548e2 1.000E+03 3.548E-01 3.5E2 354.800)" "354.8 354.8 1000 0.3548 350 354.8"
    same "$(times_of ';' 3,548E+02 3,5E2 3.548E+02)" "354.8 350 354.8"
    for cell in '1 234E+02' 1,234,567E1 0.123,4 3.548E; do run -2 times_of ';' "$cell"; done
}

@test "a table's other numbers say what 14,435 is, and without them it is refused" {
    same "$(times_of , 14,435 354.8)" "14435 354.8"
    same "$(times_of ';' 14,435 354,8 14.435)" "14.435 354.8 14435"
    same "$(times_of ';' 14.435 354.8)" "14.435 354.8"
    same "$(times_of $'\t' 14.435 1.234,5)" "14435 1234.5"
    same "$(times_of $'\t' 14.435)" 14.435
    for cells in ', 14,435' '; 14,435 354.8' ', 14.435 354,8' ', 14,435 1.5 1,5'; do
        # shellcheck disable=SC2086 # they are several
        run -2 times_of $cells
        contains "$output" "could hold a decimal mark or a thousands separator"
    done
}

@test "a time can have its units, unless its mark is in doubt" {
    same "$(times_of , '392.5 s' 2h30m '5 min' 5)" "392.5 9000 300 5"
    for cell in '14.435 s' '14,435 s' '5 km'; do run -2 times_of ';' "$cell"; done
}

@test "a table is the same table however it was laid out, and a cell that is no value is named" {
    printf '%s\n' workload,nodes,total_s,outcome größe,4,9253.4,finished b,1,472,failed >runs.csv
    prebench baseline import runs.csv
    for edit in '1i Runs of 2026, exported\n' '1i sep=,' '1i Job,,Times,' '1s/.*/Workload ,NODES,Total (s),Outcome/' \
        's/[^,]*/"&"/g' 's/,/, /g' 's/,/\t/g' 's/$/,/' '2a ,,,\n  ' 's/,4,/,4.0,/; s/failed/FAILED/' \
        's/9253.4/"9,253.4"/' 's/,/;/g; s/9253.4/9.253,4/' 's/472/4.720E+02/'; do
        same "$edit $(sed "$edit" runs.csv | counts -)" "$edit [0,2,0]"
    done
    for edit in 's|472|#DIV/0!|' 's/472/about 472/' 's/472/inf/' 's/failed/failed./' '2a ,,min,'; do
        run -2 prebench baseline import - < <(sed "$edit" runs.csv)
        contains "$output" "-:3: "
    done
    run -2 prebench baseline import - < <(iconv -f UTF-8 -t WINDOWS-1252 runs.csv)
    contains "$output" "workload: bad value 'gr??e': expected up to 80 bytes of printable UTF-8"
}

@test "French and Swiss thousands separators are read" {
    same "$(times_of ';' $'14\xe2\x80\xaf329,7' $'1\xc2\xa0000\xc2\xa0000' $'14\xe2\x80\x99329.7' "14'329")" \
        "14329.7 1000000 14329.7 14329"
}

@test "a heading of two lines, and empty columns to the end of the sheet, are read" {
    empty=$(printf ',%.0s' {1..2000})
    printf 'sep=,\n"Workload","Total\n(s)"%s\nw,5%s\n%s\nw,x\n' "$empty" "$empty" "$empty" >runs.csv
    run -2 prebench baseline import runs.csv
    contains "$output" "runs.csv:6: total_s: bad value 'x'"
    head -n -1 runs.csv | prebench baseline import -
    same "$(runs 'map([.workload, .total_s])')" '[["w",5]]'
}

# The rows have an odd length, so in some of them a character or a line end is split between two reads.
@test "a long table is the same table in every encoding and with every line end" {
    { echo workload,total_s && yes $'w\xc2\xa0\xf0\x9d\x9b\xbc,120' | head -n 17000 && echo w,x; } >runs.csv
    for form in "${forms[@]}"; do
        saved_as "$form" <runs.csv >saved.csv
        run -2 prebench baseline import saved.csv
        contains "$output" "saved.csv:17002: total_s: bad value 'x'"
    done
    for form in windows utf16le; do
        head -n -1 runs.csv | saved_as "$form" | prebench baseline import -
        same "$(runs 'map(.workload) | [length, unique[]]')" $'[100,"w \xf0\x9d\x9b\xbc"]'
    done
}

@test "a policy and a profile are read in every encoding and with every line end" {
    mkdir -p .config/prebench/profiles
    for form in "${forms[@]}"; do
        printf '[site]\nstore = %s\n[alerts]\nwebhook = https://example.org/%0600d\n[defaults]\nstall = 7s\n' "$PWD/store" 0 |
            saved_as "$form" >saved.conf
        printf '[profile]\nsignature = Mine$\ncounters = n\n[rule]\nmatch = (?:%0300d)?step$\ncount = n\n' 0 |
            saved_as "$form" >.config/prebench/profiles/mine.profile
        same "$(printf '%s\n' '0 Mine' '1 step' '2 step' | prebench replay --config saved.conf --timed --until 60s --json - |
            jq -c '[.app, .counts.n, .findings[0].kind]')" '["mine",2,"stalled"]'
    done
}

@test "check names a group that this machine does not know, such as two in one section" {
    printf '[group %s]\n[group staff users]\n' "$(id -gn)" >>"$PREBENCH_CONF"
    same "$(prebench check | grep -o "knows no group '.*'")" "knows no group 'staff users'"
}

@test "importing more runs than the store keeps adds nothing the second time" {
    for case in '3000 1 100' '3000 20 1000'; do
        read -r rows kinds kept <<<"$case"
        rm -rf store
        table "$rows" "$kinds" >runs.csv
        same "$(counts runs.csv)" "[$kept,0,$((rows - kept))]"
        find store -type f -printf '%i %T@ %p\n' | sort >before
        same "$(wc -l <before)" "$kept"
        same "$(counts runs.csv)" "[0,$kept,$((rows - kept))]"
        find store -type f -printf '%i %T@ %p\n' | sort | cmp - before
    done
}

@test "the newest runs stay, whether they are imported or were there, and a run that is listed twice counts once" {
    table 1 1 | prebench baseline import -
    prebench baseline export >one.json
    rm -r store
    dated() { jq -c "($1) as \$i | .id = \"run-\\(\$i)\" | .started = \$i" one.json; }
    same "$(dated 'range(51; 151), 60' | counts -)" "[100,1,0]"
    same "$(dated 'range(1; 51), range(151; 161)' | counts -)" "[10,0,60]"
    same "$(runs '[length, first.started, last.started]')" "[100,61,160]"
}

@test "importing again repairs a damaged run" {
    table 150 1 >runs.csv
    prebench baseline import runs.csv
    files=(store/*/workloads/w/*)
    : >"${files[0]}"
    : >"${files[50]}"
    same "$(counts runs.csv)" "[2,98,50]"
    same "$(runs length)" 100
}

@test "input past a limit is refused without being held in memory, and nothing is imported" {
    export ASAN_OPTIONS=max_allocation_size_mb=8 TMPDIR=$PWD
    truncate -s 1G large
    run -2 prebench baseline import large
    contains "$output" "large is larger than the limit of 256 MiB; nothing was imported"
    run -2 prebench baseline import - < <(table 250001 1)
    contains "$output" ":250002: the file has more than the limit of 250000 runs"
    run -2 prebench baseline import - < <(yes '{}' | head -n 250001)
    contains "$output" "more than the limit of 250000 runs"
    run -2 prebench baseline import - < <(table 1 1 && echo '"w,1,1' && table 200000 1)
    contains "$output" ":3: a quote is not closed within 1 MiB"
    run -2 prebench baseline list --config /dev/stdin < <(yes '; a comment')
    contains "$output" "larger than the limit of 1 MiB"
    refute test -e store
    refute compgen -G 'prebench-import.*'
}

@test "a listing holds one workload's runs at a time, and its JSON is whole" {
    same "$(prebench baseline list --json | jq -c .)" '{"baselines":[]}'
    "$BATS_TEST_DIRNAME/../../etc/need-packages" +time
    export ASAN_OPTIONS=quarantine_size_mb=0:malloc_context_size=0
    /usr/bin/time -o empty_kib -f %M prebench baseline list --json
    { echo workload,nodes,total_s && seq -f 'w%g,1,60' 1000 && echo w7,2,30; } | prebench baseline import -
    /usr/bin/time -o full_kib -f %M prebench baseline list --json >/dev/null
    echo "$(<empty_kib) KiB, and then $(<full_kib) KiB"
    (($(<full_kib) - $(<empty_kib) < 8000))
    same "$(prebench baseline list | wc -l)" 1002
    same "$(prebench baseline list --json | jq -c '.baselines | [length, map(select(.workload == "w7").typical_s)]' |
        jq -c '.[1] |= sort')" '[1001,[30,60]]'
    same "$(prebench baseline show w7 --json | jq -c '[.baselines, .runs] | map(length)')" '[2,2]'
    run -1 sh -c 'prebench baseline list --json >/dev/full'
}
