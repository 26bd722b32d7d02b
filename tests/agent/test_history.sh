#!/bin/bash
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

test_each_window_opens_alone_with_its_names_and_all_add_up() {
    cp "$nested" program
    start_target ./program
    start_agent --dir history --every 200ms -F 500 -p "$target"
    eventually has_windows 5
    stop_agent
    kill "$target"
    rm program
    local window sum=0 named=0
    for window in history/*.data; do
        expect 0 "$perftap" export "$window"
        lacks out "program+0x"
        lacks out "[unknown];"
        if grep -q '^program;.*main;descend;descend;spin' out; then named=$((named + 1)); fi
        sum=$((sum + $(weight "$window")))
    done
    ((named >= 3)) || fail "only $named windows name the program's functions"
    equal "$sum" "$(samples_taken agent.log)"
    equal "$(weight history)" "$sum"
}

test_perf_reads_a_later_window() {
    need perf
    expect 0 "$perftap" agent --dir history --every 100ms -F 500 -- "$nested" 8 500
    local window
    window=$("$perftap" info --json history | jq -rs '.[1:] | max_by(.events[0].samples).path')
    expect 0 perf script -i "$window" -F comm,ip,sym
    contains out descend
    contains out nested
    equal "$(<err)" ""
}

test_the_windows_have_all_the_cpu_time_even_of_threads_that_no_sample_meets() {
    need time
    # shellcheck disable=SC2016 # the inner shell's
    expect 0 "$perftap" agent --dir history --every 100ms -- env time -f '%U %S' -o used \
        sh -c 'for i in 1 2 3 4 5 6 7 8 9 10; do "$0" 4 20; done; "$0" 4 500' "$nested"
    local sum=0 window
    for window in history/*.data; do sum=$((sum + $(weight --weight cpu "$window"))); done
    awk -v sum="$sum" '{ used = ($1 + $2) * 1e6; exit !(sum > used - 60000 && sum < used + 130000) }' \
        used || fail "the windows have $sum us, of $(<used) s"
    expect 0 "$perftap" export --weight cpu history
    contains out "[not sampled"
}

test_each_window_has_its_own_share_of_a_long_wait() {
    start_target idle
    start_agent --wall --dir history --every 300ms -p "$target"
    eventually has_windows 5
    stop_agent
    expect 0 "$perftap" export history/perftap-00000003-*
    grep -q '^sleep;.*nanosleep.*\[blocked' out || fail "no wait in: $(<out)"
    local seconds
    seconds=$("$perftap" export --format pprof -o all.pb.gz history && pprof -raw all.pb.gz |
        awk '/^Duration/ { print $2 }')
    awk -v all="$(weight history)" -v seconds="$seconds" 'BEGIN {
        exit !(all > 600000 && all / 1e6 < seconds + 0.1) }' || fail "$(weight history) us in $seconds s"
}

test_keep_bounds_the_size_and_removes_only_windows() {
    mkdir history
    local others=(notes.txt mine.data perftap-1-20200101T000000Z-1s.data
        perftap-00000001-20200101T000000Z-1s.data.kept) other
    for other in "${others[@]}"; do head -c 100000 /dev/zero >"history/$other"; done
    ln -s notes.txt history/perftap-00000002-20200101T000000Z-1s.data
    start_target "$nested"
    start_agent --dir history --every 20ms --keep 64K -p "$target"
    eventually compgen -G 'history/perftap-000000[4-9]*' >/dev/null
    stop_agent
    for other in "${others[@]}" perftap-00000002-20200101T000000Z-1s.data; do
        rm "history/$other" || fail "$other is gone"
    done
    local size
    size=$(du -ck history/* | awk 'END { print $1 }')
    ((size > 32 && size <= 64)) || fail "the windows take $size KiB"
}

test_keep_bounds_the_age_and_the_numbers_go_on() {
    expect 0 "$perftap" agent --dir history --every 1d -- true
    mv history/*.data history/perftap-00000041-20200101T000000Z-10s.data
    expect 0 "$perftap" agent --dir history --every 1d -- true
    expect 0 "$perftap" agent --dir history --every 1d --keep '2 GB, 7d' -- true
    equal "$(cd history && echo perftap-*-* | sed 's/-[0-9T]*Z-86400s.data//g')" \
        "perftap-00000042 perftap-00000043"
    expect 1 "$perftap" report history --time 2021-01-01
    contains err "nothing was recorded at that time; the windows in history go from"
    expect 0 "$perftap" report history --time today
    contains err "nothing is known of the rest"
}

test_sigkill_leaves_the_last_window_readable_and_the_folder_free() {
    start_target "$nested"
    start_agent --dir history --every 1d -F 500 -p "$target"
    eventually sh -c "'$perftap' export history | grep -q 'descend;spin'"
    expect 1 "$perftap" agent --dir history -p "$target"
    contains err "another recorder keeps its windows in history"
    kill -KILL "$agent"
    wait "$agent" || true
    expect 0 "$perftap" agent --dir history -- true
    expect 0 "$perftap" export history
    contains out "descend;spin"
    contains err "finished"
}

# Runs in a mount namespace of its own.
fill_and_free_the_disk() {
    mount -t tmpfs -o size=256k none disk
    start_target "$nested"
    start_agent --dir disk/history --every 50ms --listen 0 -p "$target"
    await_url
    eventually has_windows 2 disk/history
    eventually fill_until_it_fails
    local samples
    samples=$(metric samples_total)
    eventually metric_reaches samples_total $((samples + 2))
    rm disk/filler
    eventually grep -q "windows are written again" agent.log
    contains agent.log "No space left on device; sampling goes on"
    # The disk is smaller than --keep, so the oldest windows have to make room.
    local failed
    failed=$(metric windows_total)
    eventually metric_reaches windows_total $((failed + 5))
    failed=$(metric failed_windows_total)
    eventually metric_reaches windows_total $(($(metric windows_total) + 70))
    equal "$(metric failed_windows_total)" "$failed"
    stop_agent
    expect 0 "$perftap" export disk/history
    contains out spin
}

fill_until_it_fails() {
    cat /dev/zero >>disk/filler || metric_reaches failed_windows_total 2
}

test_a_full_disk_costs_windows_but_does_not_end_the_agent() {
    need_root
    need curl
    unshare --mount true 2>/dev/null || skip "there are no mount namespaces"
    mkdir disk
    unshare --mount bash -ec "$(declare -f); $(declare -p perftap nested); fill_and_free_the_disk"
}

test_a_clock_that_steps_cuts_the_window_and_loses_nothing() {
    start_target "$nested"
    in_background agent.log env ASAN_OPTIONS=verify_asan_link_order=0 \
        LD_PRELOAD="$build/tests/agent/libstepped_clock.so" \
        "$perftap" agent --dir history --every 1d --keep 1h -F 500 -p "$target"
    agent=$started
    local step count=1
    for step in 864000 -864000; do
        eventually has_samples $count
        ln -sfn -- "$step" step
        count=$((count + 1))
    done
    eventually has_samples 3
    stop_agent
    equal "$(weight history)" "$(samples_taken agent.log)"
    equal "$(weight history --time "$(date -d '+9 days' +%F),")" "$(weight history/perftap-00000002-*)"
    equal "$(weight history --time ",9 days ago")" "$(weight history/perftap-00000003-*)"
}

has_samples() {
    (($(weight history/perftap-0000000"$1"-*) > 0))
}

test_a_process_that_restarts_is_picked_up_alone_or_beside_another() {
    local name=svc$BASHPID first second third
    cp "$nested" "$name"
    start_agent --dir history --every 200ms -F 500 -P "$name"
    eventually grep -q "waiting for a process called '$name'" agent.log
    start_target "./$name" && first=$target
    eventually is_sampled "$first"
    start_target "./$name" && second=$target
    eventually is_sampled "$second"
    kill "$first" "$second"
    eventually sh -c "test \$(grep -c 'waiting for' agent.log) = 2"
    start_target "./$name" && third=$target
    eventually is_sampled "$third"
    stop_agent
    equal "$(weight history)" "$(samples_taken agent.log)"
}

is_sampled() {
    "$perftap" export history --pid "$1" | grep -q 'main;descend;descend;spin'
}

test_labels_reach_pprof_as_text_and_choose_samples() {
    need go
    cp "$nested" 'a,b}"c'
    expect 0 "$perftap" agent --dir history --every 1d -F 500 --label ' zone = eu west' -- './a,b}"c' 4 100
    expect 0 "$perftap" agent --dir history --every 1d -F 500 --label zone=us --label host=h1 --service api \
        -- "$nested" 4 100
    "$perftap" export history -o all.pb.gz
    expect 0 pprof -raw all.pb.gz
    local label
    for label in 'zone:[eu west]' 'zone:[us]' 'service_name:[a,b}"c]' 'process:[a,b}"c]' \
        'service_name:[api]' "host:[$(uname -n)]" 'host:[h1]' 'cgroup:[/'; do
        contains out "$label"
    done
    equal "$(weight history --label 'zone=eu*')" "$(weight history/perftap-00000001-*)"
    equal "$(weight history --label zone=us --label host=h2)" 0
}

test_wrong_usage_names_the_cause() {
    expect 2 "$perftap" agent -p $$
    contains err "the profiles have nowhere to go"
    expect 2 "$perftap" agent --dir history --keep 10m -p $$
    contains err "as in 500MB or 30min"
    expect 125 "$perftap" agent --dir history --label 1st=x -- touch ran
    contains err '"1st" cannot name a label'
    expect 2 "$perftap" agent --dir history --label 1st=x -P "absent$$"
    expect 125 "$perftap" agent --dir /dev/null -- touch ran
    contains err "cannot keep windows in /dev/null"
    [[ ! -e ran ]] || fail "the command ran"
    expect 7 "$perftap" agent --dir history -- sh -c 'exit 7'
}

test_the_temporary_folder_of_a_killed_agent_goes_with_the_next() {
    start_target idle
    mkdir perftap-agent-mine
    touch perftap-agent-mine/notes
    TMPDIR=$PWD start_agent --listen 0 -p "$target"
    eventually has_windows 1 .
    TMPDIR=$PWD expect 0 "$perftap" agent --listen 0 -- true
    has_windows 1 . || fail "the folder of a running agent was removed"
    kill -KILL "$agent"
    wait "$agent" 2>/dev/null || true
    TMPDIR=$PWD expect 0 "$perftap" agent --listen 0 -- true
    equal "$(echo perftap-agent-* perftap-agent-*/*)" "perftap-agent-mine perftap-agent-mine/notes"
}

test_only_the_agent_loads_the_network_libraries() {
    ldd "$perftap" >out
    lacks out libcurl
    lacks out libmicrohttpd
    cp "$perftap" alone
    LD_LIBRARY_PATH=$build expect 1 ./alone agent --help
    contains err "this perftap has no agent command: $PWD/perftap-agent is missing"
}

test_systemd_takes_the_unit() {
    need systemd-analyze
    sed "s|^ExecStart=[^ ]*|ExecStart=$perftap|" "$source_root/agent/perftap-agent.service.in" \
        >perftap-agent.service
    expect 0 systemd-analyze verify --man=no "$PWD/perftap-agent.service"
    lacks err perftap-agent
}

run_tests
