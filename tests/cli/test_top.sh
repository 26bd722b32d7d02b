#!/bin/bash
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

nested=$build/tests/cli/nested

terminal() {
    tmux -S "$folder/socket" -f /dev/null "$@"
}

# usage: start_top ARGUMENT...    Its status goes to the file "status".
start_top() {
    need tmux
    terminal new-session -d -x 100 -y 24 bash -c '"$@"; echo $? >status; exec sleep 600' - \
        "$perftap" top --every 0.2 "$@"
    trap 'terminal kill-server' EXIT
}

shows() {
    terminal capture-pane -p >screen
    grep -qE -- "$1" screen
}

hides() {
    ! shows "$1"
}

# usage: first_row_is PATTERN
first_row_is() {
    shows Function && grep -A 1 -m 1 Function screen | tail -n 1 | grep -qE -- "$1"
}

test_keys_sort_filter_and_show_callers_and_quitting_ends_the_command() {
    # shellcheck disable=SC2016 # the inner shell expands them
    start_top -- sh -c 'echo $$ >pid; echo noise; exec "$0" 8 600000' "$nested"
    eventually first_row_is '% .* spin '
    terminal send-keys p c
    eventually shows '<- descend'
    terminal send-keys c e s
    eventually shows 'by total'
    eventually shows '-> spin'
    terminal send-keys e / descex BSpace Enter
    eventually first_row_is ' descend '
    eventually hides ' spin '
    terminal send-keys / C-u main Enter
    eventually shows ' main '
    eventually shows ' __libc_start_main'
    terminal send-keys / C-u nowhere Enter
    eventually shows 'no function with samples has "nowhere"'
    terminal send-keys Escape
    eventually shows ' spin '
    terminal send-keys t
    eventually shows 'Share +Amount +Thread'
    terminal send-keys t q
    eventually test -s status
    equal "$(cat status)" 0
    shows ' spin '
    terminal capture-pane -p -S - >screen
    lacks screen noise
    [[ ! -e /proc/$(cat pid) ]] || fail "the command still runs"
}

test_a_pause_keeps_the_table_while_the_target_moves_on() {
    cp "$nested" later
    # shellcheck disable=SC2016
    start_top -- sh -c '"$0" 8 600000 & echo $! >pid; wait; touch moved; exec ./later 8 600000' "$nested"
    eventually shows 'spin +nested'
    terminal send-keys p
    eventually shows paused
    shows 'spin +nested' || terminal send-keys p p
    kill "$(cat pid)"
    eventually test -e moved
    sleep 1
    hides later
    terminal send-keys p
    eventually shows 'spin +later'
    eventually hides 'spin +nested'
    terminal resize-window -x 50 -y 5
    eventually shows '^ +Self +Total +Function'
    terminal send-keys C-c
    eventually test -s status
}

test_without_a_terminal_each_table_is_printed_and_the_status_is_the_commands() {
    # shellcheck disable=SC2016
    expect 7 as_user "$perftap" top --every 100ms -- sh -c '"$0" 8 900; exit 7' "$nested"
    (($(grep -c ' spin ' out) >= 2)) || fail "$(cat out)"
    expect 0 "$perftap" top --every 1min -- "$nested" 8 50
    contains out " spin "
    expect 2 "$perftap" top
    expect 2 "$perftap" top --every 1ms -p $$
}

run_tests
