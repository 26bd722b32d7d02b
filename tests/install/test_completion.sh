#!/bin/bash
# shellcheck source=tests/install/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=cli/completion.bash
. "$source/cli/completion.bash"

# usage: completions WORD...    Prints what is offered for the last word.
completions() {
    COMP_WORDS=("$build/perftap" "$@") COMP_CWORD=$#
    _perftap "$build/perftap" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

[[ $(completions d) == "diff dump doctor" ]]
[[ $(completions help rep) == report ]]
[[ $(completions record --call-g) == --call-graph ]]
[[ $(completions stat -e task-cl) == task-clock ]]
[[ $(completions stat -e cs,task-cl) == cs,task-clock ]]
[[ $(completions stat -- mktem) == mktemp* ]]
# Nothing, so that bash offers files.
[[ $(completions report '') == '' ]]
[[ $(completions stat -- ls --he) == '' ]]
