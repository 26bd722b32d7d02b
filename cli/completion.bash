# shellcheck shell=bash
# Completion for bash. It asks perftap itself for its commands, options and events.

_perftap_words() {
    local perftap=$1 current=$2 previous=$3 command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $command == help ]]; then
        "$perftap" --help | sed -n 's/^  \([a-z]\+\)   *[A-Z].*/\1/p'
    elif [[ $previous == -e || $previous == --event ]]; then
        # After a comma, the events before it stay.
        "$perftap" list --json | sed -n 's/^{"name":"\([^"]*\)".*/\1/p' |
            awk -v before="${current%"${current##*,}"}" '{ print before $0 }'
    elif [[ $current == -* ]]; then
        "$perftap" "$command" --help | sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]\+\).*/\2/p'
    fi 2>/dev/null
}

_perftap() {
    local index word
    COMPREPLY=()
    for ((index = 2; index < COMP_CWORD; index++)); do
        [[ ${COMP_WORDS[index]} == -- ]] || continue
        ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$2")
        return
    done
    while read -r word; do
        [[ $word != "$2"* ]] || COMPREPLY+=("$word")
    done < <(_perftap_words "$@")
}

complete -o default -F _perftap perftap
