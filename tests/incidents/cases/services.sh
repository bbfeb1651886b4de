# shellcheck shell=bash
# Whole services, selected by name, by port or with their children; and stalls in a longer look.

has_workers() {
    (($(pgrep -c -P "$1" -f worker) == $2))
}

# Leaves in MASTER an nginx with four workers, and in NGINX a path whose name no other nginx has.
stage_nginx_workers() {
    NGINX=./nginx-$$
    ln -s "$(command -v nginx)" "$NGINX"
    start_nginx "$1" 4
    MASTER=$!
    await has_workers "$MASTER" 4
}

incident service_nginx_slow_upstream real
service_nginx_slow_upstream() {
    start_mute_server
    local upstream=$PORT
    stage_nginx_workers "proxy_pass http://127.0.0.1:$upstream"
    start_http_client "$PORT"
    await_lasting asked "$upstream"
    look_with --port "$PORT"
    judge "$MASTER" blocked "$upstream"
}

incident service_nginx_worker_stopped real
service_nginx_worker_stopped() {
    stage_nginx_workers 'return 204'
    local worker
    worker=$(pgrep -n -P "$MASTER")
    kill -STOP "$worker"
    await_lasting stopped "$worker"
    look_with -p "${NGINX#./}"
    judge "$MASTER" hang "$worker" '[Ss]topped|SIGSTOP'
}

# nginx opens files in its event loop, and to open a FIFO can block as a dead file server does.
incident service_nginx_worker_in_open real
service_nginx_worker_in_open() {
    mkfifo access.pipe
    stage_nginx_workers "root $PWD; auth_basic site; auth_basic_user_file $PWD/access.pipe"
    curl -su user:word "http://127.0.0.1:$PORT/" &
    await_lasting asked "$PORT"
    look_with -p "${NGINX#./}"
    judge "$MASTER" 'blocked|hang' 'open|openat|access.pipe'
}

control service_nginx_by_name real
service_nginx_by_name() {
    stage_nginx_workers 'return 204'
    start_http_client "$PORT"
    await_lasting answered "$PORT"
    look_with -p "${NGINX#./}"
    judge "$MASTER" idle
}

control service_nginx_serving real
service_nginx_serving() {
    stage_nginx_workers 'return 204'
    curl -s --rate 20/s "http://127.0.0.1:$PORT/[1-100000]" &
    await_lasting answered "$PORT"
    look_with --port "$PORT"
    judge "$MASTER" idle
}

incident service_postgres_row_lock real
service_postgres_row_lock() {
    stage_row_lock
    look_with --port "$PORT"
    judge "$BACKEND" blocked "$BACKEND" 'XactLockTableWait|heap_update'
}

control service_postgres_idle real
service_postgres_idle() {
    start_postgres
    start_psql 'select 1;'
    BACKEND=$(await backend_where "state = 'idle' and query = 'select 1;'")
    await_lasting asleep "$BACKEND"
    look_with --port "$PORT"
    judge "$BACKEND" idle
}

# Leaves in SERVER a redis that serves a light load, and sets up a look of 8 s at it.
stage_loaded_redis() {
    start_redis
    SERVER=$!
    redis-cli -p "$PORT" debug populate "$1"
    redis-cli -p "$PORT" -r -1 -i 0.005 incr visits >/dev/null &
    await answered "$PORT"
    look_with --port "$PORT" -d 8
}

# Sends redis a command once, in the middle of the look.
send_during_look() {
    (
        await test -e report.json
        sleep 4
        exec redis-cli -p "$PORT" "$@"
    ) &
}

incident service_redis_debug_sleep real alone
service_redis_debug_sleep() {
    stage_loaded_redis 1000
    send_during_look debug sleep 0.3
    judge "$SERVER" stall debugCommand
}

incident service_redis_big_keys real alone
service_redis_big_keys() {
    stage_loaded_redis 2000000
    send_during_look keys '*absent*'
    judge "$SERVER" stall keysCommand
}

control service_redis_steady real alone
service_redis_steady() {
    stage_loaded_redis 1000
    judge "$SERVER" idle
}

# Starts a parallel build of the recipes $1 and $2, and leaves make in MAKE.
stage_build() {
    printf 'all: work other\nwork:\n\t%s\nother:\n\t%s\n' "$1" "$2" >Makefile
    make -j2 &
    MAKE=$!
    look_with -p "$MAKE" --children
}

incident service_build_one_job_deadlocks real alone
service_build_one_job_deadlocks() {
    stage_build 'sha256sum /dev/zero' 'flock build.lock flock build.lock true'
    local inner
    inner=$(await descendant "$MAKE" '^flock build.lock true')
    await_lasting awaits_file_lock "$inner"
    judge "$MAKE" deadlock build.lock
}

incident service_build_last_job_awaits_server real
service_build_last_job_awaits_server() {
    start_mute_server
    stage_build true "curl -s http://127.0.0.1:$PORT/ | tar -x"
    await_lasting asked "$PORT"
    judge "$MAKE" blocked curl "$PORT"
}

control service_build_compiling real alone
service_build_compiling() {
    seq -f 'int f%g(int x) { return x * x / (x + 7); }' 50000 >big.c
    stage_build 'gcc -O2 -c big.c -o a.o' 'gcc -O1 -c big.c -o b.o'
    await_lasting descendant "$MAKE" cc1
    judge "$(descendant "$MAKE" cc1)" 'hotspot|spread|few_samples'
}
