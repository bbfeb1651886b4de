# shellcheck shell=bash
# Loads the cases. A case is a function that stages something in the current directory, waits for
# it to be in place, and ends by calling `judge`. It is declared by one of:
#
#   incident NAME [TRAIT...]    something is wrong, and the first finding must say what
#   control NAME [TRAIT...]     all is well, and no finding may raise an alarm
#
# The traits are `real`, for a program from Debian's packages, and `alone`, for a case that uses a
# CPU. A URL above a case is the public bug report that it rebuilds. The expectations are
# model-labelled, from how each case was built.

CASES=()
declare -A ROLE=() TRAITS=()

declare_case() {
    CASES+=("$2")
    ROLE[$2]=$1
    TRAITS[$2]=${*:3}
}

incident() {
    declare_case incident "$@"
}

control() {
    declare_case control "$@"
}

has_trait() {
    [[ " ${TRAITS[$1]} " == *" $2 "* ]]
}

is_control() {
    [ "${ROLE[$1]}" = control ]
}

for file in tests/incidents/cases/*.sh; do
    # shellcheck source=/dev/null
    source "$file"
done
