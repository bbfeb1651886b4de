# shellcheck shell=bash
# The scenes of Booking.java, each of which must be named at the user's own method.

# Usage: start_booking SCENE [OPTION...]
start_booking() {
    "${JAVA:-java}" -XX:+PerfDisableSharedMem "${@:2}" -cp "$PROGRAMS" Booking "$1" &
    await_lasting printed ready
}

incident java_booking_monitor_and_lock
java_booking_monitor_and_lock() {
    start_booking monitor-and-lock
    judge $! deadlock booking pricing Booking.Seats ReentrantLock Booking.reserve
}

incident java_booking_class_initializers
java_booking_class_initializers() {
    start_booking initializers
    judge $! deadlock Booking.Routes Booking.Airports initializer
}

incident java_booking_exception_skips_unlock
java_booking_exception_skips_unlock() {
    start_booking exception
    judge $! deadlock Booking.quote 'first quote'
}

incident java_booking_read_lock_upgraded
java_booking_read_lock_upgraded() {
    start_booking upgrade
    judge $! hang Booking.upgrade ReentrantReadWriteLock
}

incident java_booking_sleep_under_monitor
java_booking_sleep_under_monitor() {
    start_booking sleep-under-monitor
    judge $! contention Booking.reserve Booking.Seats Thread.sleep
}

control java_booking_light_locking
java_booking_light_locking() {
    start_booking light-locking
    judge $! 'blocked|unclear'
}

incident java_booking_nested_tasks
java_booking_nested_tasks() {
    start_booking nested-tasks
    judge $! hang Booking.itinerary Future.get
}

control java_booking_awaits_scheduled_task
java_booking_awaits_scheduled_task() {
    start_booking later-task
    judge $! 'blocked|unclear'
}

control java_booking_awaits_busy_pool
java_booking_awaits_busy_pool() {
    start_booking other-pool
    judge $! 'blocked|unclear'
}

control java_booking_idle_pool
java_booking_idle_pool() {
    start_booking idle-pool
    judge $! idle
}

control java_booking_main_on_latch
java_booking_main_on_latch() {
    start_booking latch
    judge $! idle
}

incident java_booking_full_heap alone
java_booking_full_heap() {
    start_booking full-heap -Xmx32m -XX:+UseSerialGC
    judge $! gc Booking.keepEverything Xmx
}

incident java_booking_pattern_compiled_each_time alone
java_booking_pattern_compiled_each_time() {
    start_booking validate -Xbatch -Xmn8m -XX:+UseSerialGC # or it would still be touching new pages
    judge $! hotspot Booking.validate
}

incident java_booking_leaked_permits
java_booking_leaked_permits() {
    start_booking leaked-permits
    judge $! blocked Booking.borrow Semaphore.acquire
}
