# shellcheck shell=bash
# Our own programs, running slowly. A hot spot must be charged to our line, not to a library's.

incident lock_convoy alone
lock_convoy() {
    start slow convoy
    await_lasting alive $!
    judge $! contention audit_lock write_audit_record
}

# https://github.com/biojppm/rapidyaml/issues/40
incident c_quadratic_sscanf alone
c_quadratic_sscanf() {
    start_busy slow quadratic-parser
    judge $! hotspot "$(line_at slow.c parse)"
}

incident cxx_needless_copy alone
cxx_needless_copy() {
    start_busy futures needless-copy
    judge $! hotspot "$(line_at futures.cc copy)"
}

incident rust_needless_set alone
rust_needless_set() {
    start_busy ledger needless-set
    judge $! hotspot "$(line_at ledger.rs collect)"
}

# https://github.com/joho/godotenv/issues/89
incident go_regexp_compiled_each_time alone
go_regexp_compiled_each_time() {
    # With less collecting of garbage, ten snapshots are enough to find the line.
    GOGC=2000 start_busy mailer
    judge $! hotspot "$(line_at mailer.go compile)"
}

incident niced_beside_a_hog alone
niced_beside_a_hog() {
    local cpu
    cpu=$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
    taskset -c "$cpu" sha256sum /dev/zero &
    await has_computed $! 10
    taskset -c "$cpu" nice -n 10 "$PROGRAMS/futures" needless-copy &
    await has_computed $! 5
    judge $! starved 'CPUs?'
}
