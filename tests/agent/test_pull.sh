#!/bin/bash
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# status PATH [CURL_OPTION...]: prints the status, with the body in the file body.
status() {
    curl -s -o body -w '%{http_code}' "${@:2}" "$url$1" || true
}

test_go_tool_pprof_takes_cpu_and_wall_clock_profiles() {
    need go curl
    start_target "$nested"
    local spinner=$target
    start_target idle
    TMPDIR=$PWD start_agent --wall --listen localhost:0 -F 199 --label zone=eu -p "$spinner,$target"
    await_url
    eventually metric_reaches recording 1
    expect 0 pprof -traces "$url/debug/pprof/profile?seconds=1"
    contains out "Type: cpu"
    contains out descend
    contains out "zone:  eu"
    lacks out "[blocked"
    grep -qE '^Duration: ([1-9](\.[0-9]+)?s|[5-9][0-9][0-9][.0-9]*ms)' out || fail "it did not last a second: $(head out)"
    local path
    for path in pprof/wall fgprof; do
        expect 0 pprof -traces -seconds 1 "$url/debug/$path"
        contains out "Type: wall"
        contains out "[blocked"
    done
    stop_agent
    ! compgen -G 'perftap-agent-*' || fail "its private folder is left"
}

test_a_profile_has_the_samples_of_its_own_time_and_the_history_keeps_them() {
    need go curl
    start_target "$nested"
    start_agent --dir history --every 1d --listen 0 -F 199 -p "$target"
    await_url
    eventually metric_reaches recording 1
    equal "$(status '/debug/pprof/profile?seconds=1')" 200
    stop_agent
    local pulled
    pulled=$(pprof -sample_index=samples -top body | sed -n 's/.* of \([0-9]*\) total/\1/p')
    ((pulled > 0)) || fail "it has no samples"
    equal "$pulled" "$(weight history/perftap-00000002-*)"
    equal "$(weight history)" "$(samples_taken agent.log)"
}

test_promtool_takes_the_metrics() {
    need promtool curl
    start_target "$nested"
    TMPDIR=$PWD start_agent --every 100ms --listen :0 -p "$target"
    await_url
    eventually metric_reaches samples_total 1
    equal "$(status /metrics)" 200
    expect 0 promtool check metrics <body
    contains body "perftap_agent_lost_samples_total 0"
    [[ $(metric cpu_seconds_total) != 0.000000000 ]] || fail "there is no CPU time"
}

test_the_manual_s_configuration_of_prometheus_is_valid() {
    need promtool
    sed -n '/^# prometheus.yml/,/^```/p' "$source_root/docs/agent.md" | grep -v '^```' >prometheus.yml
    contains prometheus.yml scrape_configs
    expect 0 promtool check config --syntax-only prometheus.yml
}

test_requests_are_bounded_and_choose_nothing() {
    need curl
    start_target idle
    TMPDIR=$PWD start_agent --listen 0 -p "$target"
    await_url
    local seconds
    for seconds in 0 301 -1 x 99999999999999999999; do
        equal "$(status "/debug/pprof/profile?seconds=$seconds")" 400
    done
    equal "$(status /debug/pprof/wall)" 404
    contains body "without --wall"
    equal "$(status /debug/pprof/../../agent.log --path-as-is)" 404
    equal "$(status /metrics -d body)" 405
    equal "$(status /metrics -H 'Host: example.com')" 403
    equal "$(status /metrics -H "X-Long: $(head -c 40000 /dev/zero | tr '\0' x)")" 431

    local client
    for client in {1..9}; do
        in_background "status$client" curl -s -o "body$client" -w '%{http_code}\n' \
            "$url/debug/pprof/profile?seconds=300"
    done
    eventually grep -q 429 status{1..9}
    equal "$(status /metrics)" 200
    # The eight that were taken on get what there is when the agent ends.
    stop_agent
    eventually sh -c 'cat status[1-9] | grep -c 200 | grep -qx 8'
}

test_a_client_that_never_finishes_its_request_is_dropped() {
    start_target idle
    TMPDIR=$PWD start_agent --listen 0 -p "$target"
    await_url
    exec 3<>"/dev/tcp/127.0.0.1/${url##*:}"
    printf 'GET /metrics HTTP/1.1\r\n' >&3
    eventually sh -c 'trap "" PIPE; sleep 0.2; ! printf "X: y\r\n" >&3'
}

test_a_token_comes_from_a_file_however_it_was_saved() {
    need go curl
    printf '\xef\xbb\xbf s3cret \r\n\r\n' >token
    start_target "$nested"
    TMPDIR=$PWD start_agent --listen 127.0.0.1:0 --token-file token -p "$target"
    await_url
    equal "$(status /metrics)" 401
    equal "$(status /metrics -H 'Authorization: Bearer s3cre')" 401
    equal "$(status /metrics -H 'Authorization: Bearer s3crets3cret')" 401
    equal "$(status /metrics -H 'Authorization: Bearer s3cret' -H 'Host: example.com')" 200
    expect 0 pprof -top "http://any:s3cret@${url#http://}/debug/pprof/profile?seconds=1"
    echo newer >token
    equal "$(status /metrics -H 'Authorization: Bearer s3cret')" 401
    equal "$(status /metrics -H 'Authorization: Bearer newer')" 200
    : >token
    equal "$(status /metrics -H 'Authorization: Bearer ')" 401
}

test_any_address_but_loopback_needs_a_token() {
    local address
    for address in 0.0.0.0:6060 '[::]:6060' 192.0.2.1:6060; do
        expect 2 "$perftap" agent --listen "$address" -p $$
        contains err "add --token-file FILE"
    done
    expect 2 "$perftap" agent --listen example.com:6060 -p $$
    contains err "expected a port, or an IP address and a port"
    printf 'one\ntwo\n' >token
    expect 1 "$perftap" agent --listen 0 --token-file token -p $$
    contains err "cannot use the token in token: it has more than one line"
}

run_tests
