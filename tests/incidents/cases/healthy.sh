# shellcheck shell=bash
# Our own programs in good health. Where outside evidence cannot show that a wait is for new work,
# the plain facts are as right as Idle.

control daemon_on_fifo
daemon_on_fifo() {
    mkfifo commands.fifo
    start_stuck healthy fifo-daemon
    judge $! 'idle|blocked'
}

control inotify_watcher
inotify_watcher() {
    mkdir inbox
    start_stuck healthy inotify
    judge $! idle
}

control sleep_loop
sleep_loop() {
    start healthy sleep-loop
    await_lasting alive $!
    judge $! 'idle|blocked|unclear'
}

control lone_thread_in_timed_wait
lone_thread_in_timed_wait() {
    start_stuck healthy timed-wait
    judge $! 'idle|blocked|unclear'
}

control lone_thread_on_shared_semaphore
lone_thread_on_shared_semaphore() {
    start_stuck healthy shared-semaphore
    judge $! 'idle|blocked|unclear'
}

control main_joins_server
main_joins_server() {
    start_stuck healthy join-server
    judge $! idle
}

control child_with_drained_pipe
child_with_drained_pipe() {
    start_stuck healthy wait-while-draining
    judge $! 'idle|blocked|unclear'
}

control idle_pool
idle_pool() {
    start_stuck futures idle-pool
    judge $! 'idle|unclear'
}

control future_of_permanent_worker
future_of_permanent_worker() {
    start_stuck futures permanent-worker
    judge $! idle
}

control go_server_idle
go_server_idle() {
    serve "$PROGRAMS/mailer" 127.0.0.1:@PORT
    local server=$!
    start_http_client "$PORT"
    await_lasting answered "$PORT"
    judge $server idle
}
