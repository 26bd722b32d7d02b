#!/bin/bash
# The command. tests/viewer has the page itself.
# shellcheck source=profile_lib.sh
source "$(dirname "$0")/profile_lib.sh"

test_an_ordinary_user_views_a_command_and_gets_its_status() {
    need_paranoid_2
    # shellcheck disable=SC2016 # The inner shell expands it.
    expect 3 as_user "$perftap" view -e page-faults:u -c 10 -- sh -c '"$0" 1000; exit 3' "$faults"
    contains err "wrote profile.html; open it in a browser"
    contains profile.html "<title>faults - perftap</title>"
    contains profile.html '"times":'
    equal "$(echo *)" "err out profile.html"
}

test_the_page_refers_to_nothing_and_goes_to_a_redirected_output() {
    make_usual_recording
    expect 0 "$perftap" view --sysroot .
    equal "$(head -n 1 out)" "<!DOCTYPE html>"
    equal "$(grep -cE 'href=|src=|url\(|@import' out)" 0
    contains out "default-src 'none'"
    expect 0 "$perftap" view --sysroot . -o page.svg
    contains err "page.svg will hold HTML"
}

test_a_browser_is_opened_only_for_a_person_at_a_desktop() {
    need script
    make_usual_recording
    mkdir bin
    printf '#!/bin/sh\necho "$@" >>%s/opened\n' "$PWD" >bin/xdg-open
    chmod +x bin/xdg-open
    local view=("$perftap" view --sysroot . -o "-a page.html")
    local desktop=(env -u SUDO_USER -u SSH_CONNECTION -u WAYLAND_DISPLAY DISPLAY=:99 "PATH=$PWD/bin:$PATH")
    expect 0 "${desktop[@]}" "${view[@]}"
    contains err "open it in a browser"
    for words in "${view[*]@Q} --no-open" "DISPLAY= ${view[*]@Q}" "SUDO_USER=me ${view[*]@Q}"; do
        expect 0 "${desktop[@]}" script -qec "$words" /dev/null </dev/null
        contains out "open it in a browser"
    done
    expect 0 "${desktop[@]}" script -qec "${view[*]@Q}" /dev/null </dev/null
    contains out "opening it in the browser"
    eventually test -s opened
    equal "$(<opened)" "$(pwd -P)/-a page.html"
}

run_tests
