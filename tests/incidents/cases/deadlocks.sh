# shellcheck shell=bash
# Deadlocks that can be proved from outside.

incident opposite_lock_orders
opposite_lock_orders() {
    start_stuck deadlocks opposite-orders
    judge $! deadlock stock_lock orders_lock restock cancel_order
}

incident deadlock_beside_admin_port
deadlock_beside_admin_port() {
    start_stuck deadlocks beside-admin-port
    judge $! deadlock stock_lock orders_lock
}

incident mutex_locked_twice
mutex_locked_twice() {
    start_stuck deadlocks locked-twice
    judge $! deadlock stock_lock count_stock
}

incident mutex_owner_exited
mutex_owner_exited() {
    start_stuck deadlocks owner-exited
    judge $! deadlock stock_lock count_stock
}

incident join_under_lock
join_under_lock() {
    start_stuck deadlocks join-under-lock
    judge $! deadlock stock_lock shut_down
}

# https://github.com/acassen/keepalived/pull/1149
incident handler_in_malloc
handler_in_malloc() {
    start_stuck deadlocks handler-in-malloc
    judge $! deadlock 'note_alarm|format_message' 'signal|handler'
}

# https://github.com/twitter/twemproxy/pull/231
incident handler_in_localtime
handler_in_localtime() {
    start_stuck deadlocks handler-in-localtime
    judge $! deadlock 'reopen_log|stamp_line' 'signal|handler'
}

# https://github.com/youtube/cobalt/pull/6043
incident pthread_once_reentered
pthread_once_reentered() {
    start_stuck deadlocks once-reentered
    judge $! deadlock 'trace_event|set_up_tracing|tracing_once'
}

# https://github.com/android/ndk/issues/1143
incident loader_lock
loader_lock() {
    start_stuck deadlocks loader-lock
    judge $! deadlock codecs_lock find_codec
}

incident static_guard
static_guard() {
    start_stuck futures static-guard
    judge $! deadlock locale_lock translations
}

incident call_once_under_lock
call_once_under_lock() {
    start_stuck futures call-once
    judge $! deadlock locale_lock currencies
}

# https://github.com/jacobdufault/cquery/issues/695
incident condition_destroyed_at_exit
condition_destroyed_at_exit() {
    start_stuck futures exit-under-waiter
    judge $! deadlock 'upload_done|await_upload'
}

# Starts a scene of forks.c, and leaves the ID of its stuck child in CHILD.
start_stuck_child() {
    start forks "$1"
    CHILD=$(await descendant $! forks)
    await_lasting asleep "$CHILD"
}

incident lock_copied_by_fork
lock_copied_by_fork() {
    start_stuck_child lock-copied
    judge "$CHILD" deadlock journal_lock append_to_journal
}

incident lock_copied_seen_from_parent
lock_copied_seen_from_parent() {
    start_stuck_child lock-copied
    judge $! deadlock "$CHILD" 'journal_lock|append_to_journal'
}

incident openmp_after_fork
openmp_after_fork() {
    start_stuck_child team-not-copied
    judge "$CHILD" deadlock scale_image
}

incident openmp_seen_from_parent
openmp_seen_from_parent() {
    start_stuck_child team-not-copied
    judge $! deadlock "$CHILD" scale_image
}

incident child_fills_pipe
child_fills_pipe() {
    start_stuck_child wait-before-read
    judge $! deadlock "$CHILD" pipe
}

incident child_wants_parents_file_lock
child_wants_parents_file_lock() {
    start_stuck_child child-wants-file-lock
    judge $! deadlock "$CHILD" cache.lock
}

# https://github.com/stardot/b-em/issues/235
incident file_locked_twice
file_locked_twice() {
    start_stuck forks file-locked-twice
    judge $! deadlock mount_image disc.img
}
