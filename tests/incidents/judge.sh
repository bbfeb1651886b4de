# shellcheck shell=bash
# Takes stackshot's look at a case, and grades it.

skip() {
    echo "skipped $*" >outcome
    exit
}

may_trace() {
    local scope
    scope=$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) || scope=0
    ((scope == 0 || (scope < 3 && EUID == 0)))
}

# Prints FILE:LINE for the line of one of our programs that is marked "at:MARK".
line_at() {
    echo "$1:$(grep -nw "at:$2" "$SOURCES/$1" | cut -d : -f 1)"
}

is_one_of() {
    [[ "|$2|" == *"|$1|"* ]]
}

queued_ms() {
    { cat /proc/"$1"/task/*/schedstat 2>/dev/null || true; } |
        awk '{ ns += $2 } END { printf "%d\n", ns / 1e6 }'
}

LOOK_OPTIONS=()

# Makes `judge` give stackshot these options in place of -p PID.
look_with() {
    LOOK_OPTIONS=("$@")
}

# Writes the findings to findings.json. If the rest of the machine really kept the process from a
# CPU, a finding that says so is true but not the case's, and is set aside.
look() {
    local pid=$1 kinds=$2 before crowded=false
    before=$(queued_ms "$pid")
    ((${#LOOK_OPTIONS[@]} > 0)) || look_with -p "$pid"
    timeout 60 "$STACKSHOT" "${LOOK_OPTIONS[@]}" --format json >report.json
    if (($(queued_ms "$pid") - before > 50)) && ! is_one_of starved "$kinds"; then
        crowded=true
    fi
    jq --argjson crowded $crowded '.findings | map(select($crowded and .kind == "starved" | not))' \
        report.json >findings.json
}

first_finding_says() {
    local text word
    text=$(jq -r '.[0].text // ""' findings.json)
    for word in "$@"; do
        grep -qwE -- "$word" <<<"$text" || return
    done
}

# To call a deadlock a hang says too little, but nothing false.
grade_incident() {
    local kind=$1 kinds=$2
    if is_one_of "$kind" "$kinds"; then
        first_finding_says "${@:3}" && echo named || echo missed
    elif is_one_of "$kind" 'none|unclear|blocked|few_samples|spread|advice'; then
        echo missed
    elif [ "$kind" = hang ] && is_one_of deadlock "$kinds"; then
        echo missed
    else
        echo misleading
    fi
}

grade_control() {
    local kind=$1 kinds=$2 found
    for found in $(jq -r '.[].kind' findings.json); do
        if is_one_of "$found" 'deadlock|hang|contention|starved|paging|leak' &&
            ! is_one_of "$found" "$kinds"; then
            echo alarm
            return
        fi
    done
    is_one_of "$kind" "$kinds" && first_finding_says "${@:3}" && echo ok || echo other
}

# Usage: judge PID KIND[|KIND...] [WORD...]
# Each WORD is an extended regular expression that must match whole words of the first finding.
judge() {
    local pid=$1 kinds=$2 kind outcome grade=grade_incident
    look "$pid" "$kinds"
    kind=$(jq -r '.[0].kind // "none"' findings.json)
    ! is_control "$CASE" || grade=grade_control
    outcome=$($grade "$kind" "${@:2}")
    {
        echo "Expected: $kinds${3:+, with: ${*:3}}"
        jq -r 'to_entries[] | "\(.key + 1). [\(.value.kind)] \(.value.text)"' findings.json
    } >findings
    echo "$outcome $kind" >outcome
}
