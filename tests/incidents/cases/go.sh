# shellcheck shell=bash
# Go programs, whose stuck goroutines are on no thread.

incident go_bank_opposite_orders_beside_listener
go_bank_opposite_orders_beside_listener() {
    serve "$PROGRAMS/bank" opposite 127.0.0.1:@PORT
    await printed ready
    judge $! hang "$(line_at bank.go transfer)" "$(line_at bank.go refund)"
}

incident go_bank_return_skips_unlock
go_bank_return_skips_unlock() {
    start bank forgets
    judge $! hang "$(line_at bank.go withdraw)"
}

incident go_bank_read_lock_taken_twice
go_bank_read_lock_taken_twice() {
    start bank rereads
    judge $! hang "$(line_at bank.go rate)"
}

incident go_bank_sleep_under_mutex
go_bank_sleep_under_mutex() {
    start bank contended
    judge $! contention "$(line_at bank.go audit)" "$(line_at bank.go auditing)"
}

incident go_bank_slow_holders
go_bank_slow_holders() {
    start bank slow-holders
    judge $! contention "$(line_at bank.go auditing)"
}

incident go_bank_abandoned_sender
go_bank_abandoned_sender() {
    start bank leaks
    judge $! leak "$(line_at bank.go answer)" "$(line_at bank.go spawn)"
}

incident go_bank_handler_never_answers
go_bank_handler_never_answers() {
    serve "$PROGRAMS/bank" idle 127.0.0.1:@PORT
    local server=$!
    start_client "$PORT" 'GET /lost HTTP/1.1\r\nHost: localhost\r\n\r\n'
    await_lasting asked "$PORT"
    judge $server 'blocked|hang' "$(line_at bank.go lost)"
}

incident go_bank_allocates alone
go_bank_allocates() {
    GOGC=10 start_busy bank allocates
    look_with -p $! -d 1
    judge $! 'gc|hotspot' "$(line_at bank.go archive)"
}

incident go_bank_gomaxprocs_too_low alone
go_bank_gomaxprocs_too_low() {
    (($(nproc) > 1)) || skip "needs two CPUs"
    GOMAXPROCS=1 start_busy bank computes
    judge $! starved GOMAXPROCS
}

control go_bank_parked_pool
go_bank_parked_pool() {
    start bank pool
    judge $! idle "$(line_at bank.go work)"
}

control go_bank_locks_in_order
go_bank_locks_in_order() {
    start bank in-order
    judge $! 'unclear|idle|hotspot'
}

control go_bank_buffered_sender
go_bank_buffered_sender() {
    start bank buffered
    judge $! 'unclear|idle|hotspot'
}
