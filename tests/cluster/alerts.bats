#!/usr/bin/env bats
# Mail, webhooks and the journal, against a real SMTP server and a web server.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck source=tests/cluster/alerts.bash
source "$BATS_TEST_DIRNAME/alerts.bash"

@test "a warning and an action each reach the job's address, the webhook and Slack once" {
    install -m 400 -o watcher <(echo "$WEB/slack") "$LAB/slack.url"
    hook="/hook?sig=%2F$(printf %01900d 0)"
    NODES=n1 GRACE=2s policy <<POLICY
[alerts]
mail = $SMTP
mail_domain = lab.test
webhook = $WEB$hook
slack = $LAB/slack.url
POLICY
    job=$(submit -w n1 -J ethanol --mail-user=ada@chem.test,bob --mail-type=FAIL --prebench-stall=1s --prebench-action=cancel "$HANG")
    await recorded "$job"
    await outboxes_are_empty

    same "$(got mail 'map(.headers.Subject) | sort | .[]')" \
        "[prebench] Job $job on lab needs a look: no progress"$'\n'"[prebench] Job $job on lab was cancelled: no progress"
    same "$(got mail 'map([.from, .to]) | unique')" '[["prebench@lab.test",["ada@chem.test","bob@lab.test"]]]'
    contains "$(got mail '.[].body')" "Job $job (\"ethanol\") of user1, on node n"
    contains "$(got mail '.[].body')" "What you can do: Read the end of the job's output"
    contains "$(got mail '.[].body')" "Details: prebench report $job"
    same "$(got http 'map(select(.path == "'"$hook"'").body | [.job_id, .user, .kind, .level, .action])')" \
        "[[$job,\"user1\",\"stalled\",\"warn\",\"none\"],[$job,\"user1\",\"stalled\",\"act\",\"cancel\"]]"
    same "$(got http 'map(select(.path == "/slack")) | length')" 2
    contains "$(got http 'map(select(.path == "/slack")) | .[].body.text')" "Job $job on lab was cancelled"
    refute grep -E 'tried again|giving up' "$LAB"/watchdogd-*.log
}

@test "a failing array on two nodes makes one digest, and another user's array is not in it" {
    policy <<POLICY
[alerts]
mail = $SMTP
mail_level = act
digest = 20m
POLICY
    job=$(submit --array=1-4 --hold --prebench-stall=1s "$HANG")
    other=$(cd "$LAB/work/user2" && AS=user2 submit --array=7 --prebench-stall=1s "$HANG")
    for task in 1 2 3 4; do scontrol update JobId="${job}_$task" ReqNodeList="n$((task % 2 + 1))"; done
    scontrol release "$job"
    for task in 1 2 3 4; do await acted "${job}_$task" flag; done
    gathered() { [[ $(find "$LAB/store/site/digests" -name 'alert-*' | wc -l) == 5 ]]; }
    await gathered
    shorten_digest
    await outboxes_are_empty

    same "$(jq -sc --arg job "$job" 'map(select(.job | startswith($job + "_")).node) | unique' "$LAB/alerts")" '["n1","n2"]'
    same "$(got mail 'sort_by(.to) | .[] | "\(.to[]) \(.headers.Subject)"')" \
        "user1 [prebench] 4 tasks of array $job on lab need a look
user2 [prebench] Job ${other}_7 on lab was flagged, and left running: no progress"
    contains "$(got mail '.[].body')" "${job}_1 ${job}_2 ${job}_3 ${job}_4"
}

@test "without the store, mail still goes, and an array makes a digest on its node" {
    policy <<POLICY
[alerts]
mail = $SMTP
mail_level = act
digest = 20m
retry_after = 0.5s
POLICY
    await test -d "$LAB/store/site"
    chmod 0 "$LAB/store"
    single=$(submit -w n2 --prebench-stall=1s "$HANG")
    job=$(submit -w n1 --array=1-3 --prebench-stall=1s "$HANG")
    await arrived mail "any(.headers.Subject | contains(\"Job $single on\"))"
    for task in 1 2 3; do await acted "${job}_$task" flag; done
    shorten_digest
    await arrived mail "any(.body | contains(\"${job}_1 ${job}_2 ${job}_3\"))"
    same "$(got mail length)" 2
}

@test "mail waits for its relay across a restart, goes once though the daemon dies in mid-send, and holds up no webhook" {
    echo 451 >"$GOT/mail.answer"
    NODES=n1 policy <<POLICY
[alerts]
mail = $SMTP
mail_level = act
webhook = $WEB/hook
retry_after = 0.1s
POLICY
    submit -w n1 --prebench-expect=0.5s "$HANG"
    await arrived http 'length == 2'
    await arrived mail.tries 'length >= 3'
    same "$(grep -c 'mail: .* will be tried again: the relay answered with 451' "$LAB/watchdogd-n1.log")" 1
    stop_daemon n1
    touch "$GOT/mail.hold"
    rm "$GOT/mail.answer"
    start_daemon n1
    await arrived mail 'length == 1'
    stop_daemon n1 KILL
    start_daemon n1
    two_couriers() { [[ $(pgrep -c -u watcher prebench-couri) == 2 ]]; }
    await two_couriers
    rm "$GOT/mail.hold"
    await outboxes_are_empty
    await refute pgrep -u watcher prebench-couri
    same "$(got mail 'map(.to)')" '[["user1"]]'
    same "$(got http length)" 2
}

@test "a refusal for good is not retried, and a server that stays down is given up on time" {
    echo 550 >"$GOT/mail.answer"
    echo 503 >"$GOT/http.answer"
    NODES=n1 policy <<POLICY
[alerts]
mail = $SMTP
mail_level = act
webhook = $WEB/hook
webhook_level = act
retry_after = 0.1s
POLICY
    submit -w n1 --prebench-stall=1s "$HANG"
    await grep 'mail: giving up on .*the relay answered with 550' "$LAB/watchdogd-n1.log"
    await arrived http.tries 'length >= 4'
    same "$(got mail.tries length)" 1
    stop_daemon n1
    printf '[alerts]\nretry_for = 2s\n' >>"$PREBENCH_CONF"
    start_daemon n1
    await grep 'webhook: giving up on .*retry_for has passed' "$LAB/watchdogd-n1.log"
    await outboxes_are_empty
}

@test "an address that the relay puts off holds up no other mail" {
    NODES=n1 policy <<POLICY
[alerts]
mail = $SMTP
retry_after = 1h
POLICY
    submit -w n1 --mail-user=ada@chem.invalid --mail-type=END --prebench-stall=1s "$HANG"
    await grep 'will be tried again: the relay answered with 450' "$LAB/watchdogd-n1.log"
    submit -w n1 --mail-user=bob@chem.invalid,bob@chem.test --mail-type=END --prebench-stall=1s "$HANG"
    await arrived mail 'first.to == ["bob@chem.test"]'
}

# queue_post ID: before the daemon starts.
queue_post() {
    mkdir -p "$LAB/state/n1/outbox"
    jq -cn --arg id "$1" --arg to "$WEB/v1" '{version: 1, $id, channel: "post", stage: "send", created: now, $to,
        content_type: "application/json"}, {}' >"$LAB/state/n1/outbox/$1"
}

@test "a profile is sent again only after the answers that OTLP lists" {
    for answer in 500 408 429 502 503 504; do
        stop_daemons
        rm -rf "$LAB/state/n1/outbox"
        echo "$answer" >"$GOT/http.answer"
        queue_post "$answer"
        NODES=n1 policy </dev/null
        await grep "post: .*status $answer" "$LAB/watchdogd-n1.log"
    done
    same "$(sed -n 's/.*giving up on \([0-9]*\).*/\1/p' "$LAB/watchdogd-n1.log" | xargs)" "500 408"
}

@test "a receiver's Retry-After pauses its whole channel, in seconds or as a date" {
    echo 429 >"$GOT/http.answer"
    echo 2 >"$GOT/http.wait"
    queue_post 1
    queue_post 2
    NODES=n1 policy <<<$'[alerts]\nretry_after = 0.05s'
    await arrived http.tries 'length >= 2'
    arrived http.times '.[1] - .[0] >= 2'

    stop_daemons
    rm "$GOT"/http.{tries,times}
    until=$((EPOCHSECONDS + 3))
    LC_ALL=C date -ud "@$until" '+%a, %d %b %Y %T GMT' >"$GOT/http.wait"
    start_daemon n1
    await arrived http.tries 'length >= 2'
    ((EPOCHSECONDS >= until))
}

# greeting HOST_NAME URL: how a node of that name greets the relay.
greeting() {
    printf '[alerts]\nmail = %s\n' "$2" | cat "$LAB/site.conf" - >"$PREBENCH_CONF"
    printf '127.0.0.1 localhost\n127.0.0.2 n7.lab.test n7\n127.0.0.3 n9\n' >hosts
    unshare --uts --mount sh -c "hostname $1 && mount --bind hosts /etc/hosts && prebench check --send ada@chem.test" >&2
    got mail last.greeting
}

@test "a relay is greeted with the node's full name, or with the one in the policy" {
    same "$(greeting n7 "$SMTP")" n7.lab.test
    same "$(greeting n8.lab.test "$SMTP/")" n8.lab.test
    same "$(greeting n9 "$SMTP")" n9
    same "$(greeting n7 "$SMTP/hpc.lab.test")" hpc.lab.test
}

@test "a large post arrives whole, and a relay is logged in to over TLS" {
    install -m 400 -o watcher <(echo "machine 127.0.0.1 login hpc password secret") "$LAB/netrc"
    head -c 3000000 /dev/urandom >body
    mkdir -p "$LAB/state/n1/outbox"
    jq -cn --arg to "$WEB/v1" '{version: 1, id: "1", channel: "post", stage: "send", created: now, to: $to,
        content_type: "application/x-protobuf"}' | cat - body >"$LAB/state/n1/outbox/1"
    NODES=n1 policy <<POLICY
[alerts]
mail = smtp://127.0.0.1:2587
starttls = on
ca_file = $GOT/cert.pem
netrc = $LAB/netrc
POLICY
    contains "$(prebench check --send ada@chem.test)" "mail     a test alert was accepted"
    same "$(got mail '.[] | [.login, .to]')" '[true,["ada@chem.test"]]'
    sed -i /ca_file/d "$PREBENCH_CONF"
    run -1 prebench check --send ada@chem.test
    contains "$output" certificate
    await arrived http 'length == 1'
    same "$(got http '.[] | "\(.path) \(.type) \(.body)  -"')" "/v1 application/x-protobuf $(sha256sum <body)"
}

@test "a job's name, paths and output reach no shell, header, terminal, label or other user" {
    install -d -o watcher "$LAB/sent"
    printf '#!/bin/sh\n{ id -un; echo "$*"; cat; } >%s/sent/$$\n' "$LAB" | install /dev/stdin "$LAB/sendmail"
    NODES=n1 policy <<POLICY
metrics = $LAB/%n.prom
[alerts]
mail = $LAB/sendmail
webhook = $WEB/hook
slack = $WEB/slack
POLICY
    odd=$'NAME$(touch '$LAB$'/work/ran)`id`"} 1\e[2J<!channel>@here\r\nBcc: eve\n   MailUser=eve MailType=ALL\n'
    folder=$PWD/$'PATH$(id)\e[2J\nBcc: eve\n   MailUser=eve MailType=ALL\n'
    as mkdir "$folder"
    job=$(submit -w n1 -J "$odd" -D "$folder" -o out --prebench-action=cancel \
        'for ((i = 0; ; i++)); do printf "OUTPUT\$(touch '"$LAB"'/work/ran)\e[2J\a $i E=nan\n"; sleep 0.1; done')
    await recorded "$job"
    await outboxes_are_empty

    refute test -e "$LAB/work/ran"
    for mail in "$LAB"/sent/*; do
        same "$(head -n 2 "$mail")" $'watcher\n-oi -t -f prebench'
        same "$(grep -Ei '^(to|b?cc):' "$mail")" "To: user1"
        refute grep -E 'NAME|PATH|OUTPUT' <(sed '/^$/q' "$mail")
    done
    # Its owner does see all of it, made harmless.
    grep -F 'NAME$(touch' "$LAB"/sent/*
    grep -F 'OUTPUT$(touch' "$LAB"/sent/*
    contains "$(got http '.[].body.text')" $'&lt;!channel&gt;@\xe2\x80\x8bhere'
    { prebench summary && prebench report "$job" && as prebench summary && got http '.. | strings'; } >"$LAB/shown"
    refute grep -P '[\x00-\x08\x0b-\x1f]' "$LAB"/sent/* "$LAB/shown" "$LAB"/watchdogd-*.log
    await grep 'action="cancel"} 1' "$LAB/n1.prom"
    refute grep -E 'NAME|PATH|OUTPUT' "$LAB/n1.prom"
    refute grep -r OUTPUT "$GOT/http" "$LAB/store/site" "$LAB"/watchdogd-*.log <(field "$job" admin_comment)
    same "$(AS=user2 as grep -rlsE 'NAME|PATH|OUTPUT' "$LAB"/{store,state,run})" ""
    contains "$(AS=user2 as prebench summary)" "0 of your runs"
}
