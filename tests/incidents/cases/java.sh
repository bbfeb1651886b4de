# shellcheck shell=bash
# The JVM, with sockets, pipes and children.

incident java_monitor_deadlock real
java_monitor_deadlock() {
    start_java monitors
    await_lasting has_thread $! pricing
    judge $! deadlock booking pricing Services.lockBoth
}

# https://github.com/oshi/oshi/issues/95
incident java_waits_before_reading real
java_waits_before_reading() {
    start_java wait-before-read
    await_lasting asleep "$(await descendant $! ^seq)"
    judge $! 'deadlock|hang' seq pipe
}

incident java_read_without_timeout real
java_read_without_timeout() {
    start_mute_server
    start_java ask "$PORT"
    await_lasting asked "$PORT"
    judge $! blocked "$PORT" Services.askWithoutTimeout
}

start_java_server() {
    choose_port
    start_java "$1" "$PORT"
    SERVER=$!
    await listening "$PORT"
    start_http_client "$PORT"
}

incident java_starved_pool real
java_starved_pool() {
    start_java_server starved-pool
    await_lasting queued "$PORT"
    judge "$SERVER" hang "Future.get|$PORT|$(client_port "$PORT")"
}

control java_server_idle real
java_server_idle() {
    start_java_server serve
    await_lasting answered "$PORT"
    judge "$SERVER" 'idle|unclear'
}
