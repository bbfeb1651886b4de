# shellcheck shell=bash
# redis and memcached.

incident redis_keys real alone
redis_keys() {
    start_redis
    local server=$!
    redis-cli -p "$PORT" debug populate 500000
    redis-cli -p "$PORT" -r -1 keys '*absent*' >/dev/null &
    await has_computed $server 100
    judge $server hotspot keysCommand
}

incident redis_stopped real
redis_stopped() {
    start_redis
    kill -STOP $!
    await_lasting stopped $!
    judge $! hang '[Ss]topped|SIGSTOP'
}

incident redis_cli_to_stopped_server real
redis_cli_to_stopped_server() {
    start_redis
    local server=$!
    kill -STOP $server
    await stopped $server
    redis-cli -p "$PORT" get key &
    await_lasting queued "$PORT"
    judge $! 'hang|blocked' "$server|redis-server" '[Ss]topped|SIGSTOP'
}

incident redis_stuck_in_a_command real
redis_stuck_in_a_command() {
    start_redis
    local server=$!
    redis-cli -p "$PORT" debug sleep 600 &
    await_lasting asleep $server
    redis-cli -p "$PORT" ping &
    await_lasting queued "$PORT"
    judge $server hang "debugCommand|$PORT"
}

# It reads the request and holds it, just as it does a healthy BLPOP.
incident redis_client_pause real
redis_client_pause() {
    start_redis
    local server=$!
    redis-cli -p "$PORT" client pause 600000
    redis-cli -p "$PORT" get key &
    await_lasting asked "$PORT"
    judge $server blocked "redis-cli|$PORT|$(client_port "$PORT")"
}

control redis_idle real
redis_idle() {
    start_redis
    local server=$!
    start_client "$PORT" 'PING\r\n'
    await_lasting answered "$PORT"
    judge $server idle
}

control redis_serving real
redis_serving() {
    start_redis
    local server=$!
    redis-cli -p "$PORT" -r -1 -i 0.02 incr visits >/dev/null &
    await_lasting answered "$PORT"
    judge $server idle
}

control redis_holding_blpop real
redis_holding_blpop() {
    start_redis
    local server=$!
    redis-cli -p "$PORT" blpop jobs 0 &
    await_lasting asked "$PORT"
    judge $server 'idle|blocked'
}

control redis_cli_subscribed real
redis_cli_subscribed() {
    start_redis
    redis-cli -p "$PORT" subscribe news &
    await_lasting answered "$PORT"
    judge $! 'idle|blocked'
}

# Its heartbeats get no answer.
control redis_replica real
redis_replica() {
    start_redis --repl-diskless-sync-delay 0
    start_redis --replicaof 127.0.0.1 "$PORT"
    await_lasting grep -q 'sync: Finished with success' log
    judge $! 'idle|blocked'
}

incident memcached_at_connection_limit real
memcached_at_connection_limit() {
    start_memcached -t 1 -c 24 -o no_maxconns_fast
    local server=$!
    for _ in {1..30}; do
        start_client "$PORT" 'version\r\n'
    done
    await_lasting queued "$PORT"
    judge $server hang "$PORT"
}

control memcached_idle real
memcached_idle() {
    start_memcached
    local server=$!
    start_client "$PORT" 'version\r\n'
    await_lasting answered "$PORT"
    judge $server idle
}

control memcached_noreply real
memcached_noreply() {
    start_memcached
    local server=$!
    start_client "$PORT" 'set key 0 0 1 noreply\r\nx\r\n'
    await_lasting asked "$PORT"
    judge $server 'idle|blocked'
}
