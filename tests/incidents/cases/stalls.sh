# shellcheck shell=bash
# Our own programs, standing still with no owner or cycle to prove a deadlock.

incident dns_stall
dns_stall() {
    start_stuck stalls dns
    judge $! 'blocked|hang' find_mail_host 'getaddrinfo|DNS'
}

incident dns_stall_beside_ticker alone
dns_stall_beside_ticker() {
    start_stuck stalls dns-beside-ticker
    judge $! 'blocked|hang' find_mail_host 'getaddrinfo|DNS'
}

incident starved_pool
starved_pool() {
    start_stuck futures starved-pool
    judge $! hang build_album
}

# The worker looks like that of an idle pool, but the future leads to it.
incident lost_wake_up_behind_future
lost_wake_up_behind_future() {
    start_stuck futures lost-wake-up
    judge $! 'blocked|unclear|hang' await_upload
}

incident rwlock_upgrade
rwlock_upgrade() {
    start_stuck stalls rwlock-upgrade
    judge $! hang routes_lock add_missing_route
}

incident spin_locks_in_opposite_orders alone
spin_locks_in_opposite_orders() {
    start_busy stalls spin-locks
    await_lasting alive $!
    judge $! hang push_item pop_item
}

incident rust_opposite_lock_orders
rust_opposite_lock_orders() {
    start_stuck ledger opposite-orders
    judge $! hang post_payment post_refund
}

# https://github.com/zubanls/zuban/issues/314
incident rust_read_lock_taken_twice
rust_read_lock_taken_twice() {
    start_stuck ledger read-twice
    judge $! hang convert_amount update_rates
}

incident long_chain_of_locks alone
long_chain_of_locks() {
    [[ $(ulimit -u) == unlimited || $(ulimit -u) -gt 6000 ]] || skip "it needs 5,000 threads"
    start_stuck stalls long-chain
    judge $! 'contention|hang|blocked' back_off_under_lock
}

incident request_under_lock
request_under_lock() {
    start_mute_server
    PORT=$PORT start_stuck stalls request-under-lock
    judge $! 'contention|hang|blocked' refresh_prices "$PORT"
}

incident log_pipe_not_read
log_pipe_not_read() {
    mkfifo log.fifo
    sleep 600 3<log.fifo &
    local reader=$!
    start_stuck stalls log-not-read
    judge $! 'contention|hang|blocked' log_requests "log.fifo|$reader"
}

incident one_stuck_thread_among_many
one_stuck_thread_among_many() {
    start_lock_holder state.lock
    local holder=$!
    start stalls one-among-many
    await_lasting awaits_file_lock $!
    judge $! blocked save_checkpoint "$holder"
}

# https://github.com/sustrik/libmill/issues/182
incident accept_out_of_descriptors alone
accept_out_of_descriptors() {
    serve env PORT=@PORT "$PROGRAMS/stalls" out-of-descriptors
    local server=$!
    start_http_client "$PORT"
    await_lasting queued "$PORT"
    judge $server 'hang|hotspot' "accept_at_any_cost|$PORT"
}
