# shellcheck shell=bash
# Waiting for a case to be in place, and the states that it can wait for.

DEADLINE_S=40
# Some verdicts need a wait to be over 2 s old.
AGE_MS=3000

give_up() {
    echo "Gave up waiting for: $*" >&2
    exit 1
}

# Waits until a command succeeds, and passes on what it then prints.
await() {
    local end=$((SECONDS + DEADLINE_S)) output
    until output=$("$@" 2>/dev/null); do
        ((SECONDS < end)) || give_up "$@"
        sleep 0.05
    done
    [ -z "$output" ] || echo "$output"
}

# Waits until a command has kept succeeding, with the same output, for AGE_MS.
await_lasting() {
    local end=$((SECONDS + DEADLINE_S)) since='' last='' output now
    while ((SECONDS < end)); do
        now=$((${EPOCHREALTIME/./} / 1000))
        if ! output=$("$@" 2>/dev/null); then
            since=''
        elif [[ -z $since || $output != "$last" ]]; then
            since=$((${EPOCHREALTIME/./} / 1000)) last=$output
        elif ((now - since >= AGE_MS)); then
            return
        fi
        sleep 0.2
    done
    give_up "$@"
}

# Whether one of the case's processes has printed this line.
printed() {
    grep -qx "$1" log
}

alive() {
    grep -q '^State:.[RSDT]' "/proc/$1/status"
}

has_thread() {
    grep -qx "$2" /proc/"$1"/task/*/comm
}

stopped() {
    grep -q '^State:.T' "/proc/$1/status"
}

# Of a process's first thread. It prints the count of sleeps, so it lasts only as long as one does.
asleep() {
    grep -q '^State:.S' "/proc/$1/status" && grep '^voluntary' "/proc/$1/status"
}

# Whether a process has used this many hundredths of a second of CPU time.
has_computed() {
    sed 's/.*) //' "/proc/$1/stat" | awk -v least="$2" '{ exit $12 + $13 < least }'
}

awaits_file_lock() {
    grep -qE -- "-> .* $1 " /proc/locks
}

# Prints the ID of a descendant of process $1 whose command line matches $2.
descendant() {
    local child
    pgrep -o -P "$1" -f "$2" && return
    for child in $(pgrep -P "$1"); do
        descendant "$child" "$2" && return
    done
    return 1
}

listening() {
    ss -Hltn "sport = $1" | grep -q .
}

connected() {
    ss -Htn state established "sport = $1" | grep -q .
}

connecting() {
    ss -Htn state syn-sent "dport = $1" | grep -q .
}

# Whether the server on this port has been sent something.
asked() {
    ss -Htni state established "sport = $1" | grep -q bytes_received
}

answered() {
    ss -Htni state established "dport = $1" | grep -q bytes_received
}

# Whether a connection or a request waits, unread, for the server on this port.
queued() {
    ss -Htna "sport = $1" | awk '$2 > 0 { found = 1 } END { exit !found }'
}

# Prints the port of the first client of the server on this port.
client_port() {
    ss -Htn state established "sport = $1" | sed -n '1s/.*:\([0-9]*\) *$/\1/p'
}
