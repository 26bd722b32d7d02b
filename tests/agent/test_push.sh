#!/bin/bash
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

has_requests() {
    (($(wc -l <requests) >= $1))
}

test_each_sample_arrives_once_with_its_name_labels_and_dates() {
    need go
    start_server
    printf '12345:pass word\r\n' >credentials
    local before=$EPOCHSECONDS
    TMPDIR=$PWD expect 0 "$perftap" agent --push "http://$server/base/" --every 200ms -F 500 \
        --service $'my app&x=1\n{' --label 'zone=eu & #1' --label 'odd=a,b}' --label host=h1 \
        --tenant team-a --push-auth-file credentials -- "$nested" 8 700
    equal "$(samples_pushed)" "$(samples_taken err)"
    holds requests "length > 1 and all(.status == 200 and .path == \"/base/ingest\" and
        .name == \"my_app_x_1__{zone=eu & #1,host=h1}\" and
        (.from | tonumber) >= $before and .until > .from and (.until | tonumber) <= $EPOCHSECONDS + 1 and
        .headers[\"x-scope-orgid\"] == \"team-a\" and
        .headers.authorization == \"Basic $(printf '12345:pass word' | base64)\")"
    expect 0 pprof -raw ./[0-9]*.pb.gz
    contains out "samples/count cpu/nanoseconds"
    contains out "odd:[a,b}]"
    contains out "process:[nested]"
    contains out descend
}

test_a_window_with_time_but_no_samples_merges_with_the_others() {
    need go
    start_server
    TMPDIR=$PWD expect 0 "$perftap" agent --push "http://$server" -F 1 -- "$nested" 4 20
    TMPDIR=$PWD expect 0 "$perftap" agent --push "http://$server" -F 500 -- "$nested" 4 20
    expect 0 pprof -top ./[0-9]*.pb.gz
    contains out "[not sampled"
    contains out spin
}

test_waits_arrive_as_a_profile_of_their_own() {
    need go
    start_server
    TMPDIR=$PWD expect 0 "$perftap" agent --wall --push "http://$server/ingest" --every 1d -F 500 \
        -- sh -c "'$nested' 8 100; sleep 0.3"
    holds requests 'length == 2'
    expect 0 pprof -raw 1.pb.gz
    lacks out wall/
    expect 0 pprof -raw 2.pb.gz
    contains out wall/nanoseconds
    contains out "[blocked"
}

test_ten_windows_wait_for_a_server_that_is_down_and_outlast_sigkill() {
    need go curl
    start_server
    start_target "$nested"
    start_agent --dir history --push "http://$server" --listen 0 --every 100ms -F 500 -p "$target"
    await_url
    eventually has_requests 1
    echo drop >mode
    eventually metric_reaches push_backlog_windows 10
    metric_reaches push_failures_total 1
    equal "$(grep -c 'cannot push, and will try again' agent.log)" 1
    kill -KILL "$agent"
    wait "$agent" || true
    rm mode
    start_agent --dir history --push "http://$server" --listen 0 --every 100ms -F 500 -p "$target"
    await_url
    eventually metric_reaches pushed_windows_total 11
    stop_agent
    equal "$(samples_pushed)" "$(weight history)"
    holds requests 'map(select(.status == 200).from) | . == sort'
}

test_a_server_that_hangs_delays_no_sample_and_no_end() {
    need curl
    start_server
    echo hang >mode
    start_target "$nested"
    start_agent --dir history --push "http://$server" --listen 0 --every 50ms --keep 64K -F 500 -p "$target"
    await_url
    eventually has_requests 1
    eventually metric_reaches windows_total 40
    equal "$(metric lost_samples_total) $(metric pushed_windows_total)" "0 0"
    rm mode
    eventually metric_reaches push_dropped_windows_total 1
    contains agent.log "windows are removed before they could be pushed (see --keep)"
    eventually metric_reaches pushed_windows_total 1
    echo hang >mode
    eventually sh -c 'tail -n 1 requests | grep -q "status.: 0"'
    stop_agent
    contains agent.log "the next agent with this --dir sends them"
}

test_retry_after_is_honoured_and_a_bad_profile_is_not_sent_again() {
    need curl
    start_server
    echo 429 2 >mode
    start_target "$nested"
    start_agent --dir history --push "http://$server" --listen 0 --every 100ms -F 500 -p "$target"
    await_url
    eventually has_requests 1
    echo 422 >mode
    eventually metric_reaches push_rejected_windows_total 2
    holds requests '.[1].time - .[0].time >= 2'
    echo 401 >mode
    eventually grep -q '401: told to \\x1b\[31mrefuse (see --push-auth-file' agent.log
    local rejected
    rejected=$(metric push_rejected_windows_total)
    rm mode
    eventually grep -q "pushing works again" agent.log
    equal "$(metric push_rejected_windows_total)" "$rejected"
}

test_tls_is_verified() {
    need openssl
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
    start_server certificate key
    echo "Bearer to:ken" >credentials
    local options=(--dir history --push-auth-file credentials -F 500)
    expect 0 "$perftap" agent "${options[@]}" --push "https://$server" -- "$nested" 4 50
    contains err "(see --push-ca-file)"
    expect 0 "$perftap" agent "${options[@]}" --push "https://localhost:${server#*:}" \
        --push-ca-file certificate -- "$nested" 4 50
    contains err "cannot push"
    holds requests 'length == 0'
    expect 0 "$perftap" agent "${options[@]}" --push "https://$server" --push-ca-file certificate \
        -- "$nested" 4 50
    holds requests 'length >= 3 and all(.headers.authorization == "Bearer to:ken")'
}

test_wrong_usage_names_the_cause() {
    expect 2 "$perftap" agent --push localhost:4040 -p $$
    contains err "--push takes a URL"
    expect 2 "$perftap" agent --push file:///dev/null -p $$
    expect 2 "$perftap" agent --push http://user:secret@localhost -p $$
    contains err "--push-auth-file"
    lacks err secret
    expect 2 "$perftap" agent --push http://localhost --tenant $'a\r\nX-Other: b' -p $$
    contains err "--tenant cannot be"
    expect 1 "$perftap" agent --push http://localhost --push-auth-file absent -p $$
    contains err "cannot use the credentials in absent: No such file"
}

run_tests
