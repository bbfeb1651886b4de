# shellcheck shell=bash
# Python. PYTHON names another interpreter for the programs of shop.py.

# Usage: start_shop MODE [PORT]
start_shop() {
    "${PYTHON:-python3}" "$SOURCES/shop.py" "$@" &
    await printed ready
}

serve_shop() {
    serve "${PYTHON:-python3}" "$SOURCES/shop.py" "$1" @PORT
}

needs_gil() {
    "${PYTHON:-python3}" -c 'import sys; sys.exit("t" in sys.abiflags)' || skip "this Python has no GIL"
}

shop_line() {
    line_at shop.py "$1"
}

incident python_waits_before_reading real
python_waits_before_reading() {
    python3 -c '
import subprocess
subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE).wait()' &
    await_lasting asleep $!
    judge $! deadlock seq pipe
}

# https://github.com/git-ai-project/git-ai/pull/1390
incident python_and_git_both_write real
python_and_git_both_write() {
    make_repository
    python3 -c '
from subprocess import PIPE, Popen
git = Popen(["git", "cat-file", "--batch"], stdin=PIPE, stdout=PIPE)
git.stdin.write((40 * b"a" + b"\n") * 20000)' &
    await_lasting asleep $!
    judge $! deadlock git 'pipes?'
}

# A server with one thread, which a silent client keeps from the next.
incident python_server_held_by_one_client real
python_server_held_by_one_client() {
    serve python3 -c '
from http.server import HTTPServer, SimpleHTTPRequestHandler
HTTPServer(("127.0.0.1", @PORT), SimpleHTTPRequestHandler).serve_forever()'
    local server=$!
    start_client "$PORT"
    await connected "$PORT"
    start_http_client "$PORT"
    await_lasting queued "$PORT"
    judge $server hang "$PORT"
}

incident python_shop_request_without_timeout real
python_shop_request_without_timeout() {
    start_mute_server
    start_shop request "$PORT"
    await_lasting asked "$PORT"
    judge $! blocked "$PORT" "$(shop_line request)"
}

control python_server_with_silent_client real
python_server_with_silent_client() {
    serve python3 -m http.server -b 127.0.0.1 @PORT
    local server=$!
    start_client "$PORT"
    await_lasting connected "$PORT"
    judge $server idle
}

# Its queue is never empty, but no connection stays in it for long.
control python_server_with_moving_queue real
python_server_with_moving_queue() {
    serve python3 -c '
import socket, time
listener = socket.create_server(("127.0.0.1", @PORT))
while True:
    with listener.accept()[0] as client:
        time.sleep(0.1)
        client.sendall(client.recv(100))'
    local server=$!
    for _ in 1 2 3 4; do
        while true; do
            (exec 3<>"/dev/tcp/127.0.0.1/$PORT" && echo hello >&3 && read -r <&3)
        done &
    done
    await_lasting queued "$PORT"
    judge $server 'idle|blocked|unclear'
}

stage_process_pool() {
    serve python3 -c '
import multiprocessing, socket
pool = multiprocessing.Pool(3)
pool.map(abs, range(9))
socket.create_server(("127.0.0.1", @PORT)).accept()'
    await_lasting asleep $!
}

control python_process_pool real
python_process_pool() {
    stage_process_pool
    judge $! 'idle|unclear'
}

control python_process_pool_worker real
python_process_pool_worker() {
    stage_process_pool
    judge "$(descendant $! python)" 'idle|blocked|unclear'
}

control python_event_beside_server real
python_event_beside_server() {
    serve python3 -c '
import socket, threading
threading.Thread(target=socket.create_server(("127.0.0.1", @PORT)).accept).start()
threading.Event().wait()'
    await_lasting asleep $!
    judge $! 'idle|unclear'
}

# One thread on a private futex with no time limit, but a signal is meant to end the wait.
control python_event_set_by_signal real
python_event_set_by_signal() {
    python3 -c '
import signal, threading
stop = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stop.set())
stop.wait()' &
    await_lasting asleep $!
    judge $! 'idle|blocked|unclear'
}

incident python_shop_backtracking alone
python_shop_backtracking() {
    start_shop backtracking
    await has_computed $! 50
    judge $! hotspot "$(shop_line backtracking)" match
}

incident python_shop_gil_contention alone
python_shop_gil_contention() {
    needs_gil
    start_shop gil_contention
    await has_computed $! 50
    judge $! contention 'the GIL' "$(shop_line parse)"
}

incident python_shop_gil_and_mutex
python_shop_gil_and_mutex() {
    needs_gil
    start_shop gil_and_mutex
    await_lasting asleep $!
    judge $! deadlock 'the GIL' mutex "$(shop_line wants_gil)" "$(shop_line keeps_gil)"
}

incident python_shop_crossed_rlocks
python_shop_crossed_rlocks() {
    start_shop crossed_rlocks
    await_lasting asleep $!
    judge $! deadlock RLock "$(shop_line restock)" "$(shop_line reprice)"
}

incident python_shop_crossed_locks
python_shop_crossed_locks() {
    start_shop crossed_locks
    await_lasting asleep $!
    judge $! hang "$(shop_line restock)" "$(shop_line reprice)"
}

incident python_shop_killed_worker
python_shop_killed_worker() {
    start_shop killed_worker
    await_lasting asleep $!
    judge $! hang 'worker dies' "$(shop_line killed_worker)"
}

control python_shop_slow_worker
python_shop_slow_worker() {
    start_shop slow_worker
    await_lasting asleep $!
    judge $! 'idle|blocked|unclear'
}

incident python_shop_nested_tasks
python_shop_nested_tasks() {
    start_shop nested_tasks
    await_lasting asleep $!
    judge $! hang Future.result "$(shop_line nested_tasks)"
}

control python_shop_tasks_await_loop
python_shop_tasks_await_loop() {
    start_shop tasks_await_loop
    await_lasting asleep $!
    judge $! 'idle|blocked|unclear'
}

incident python_shop_forgotten_task_done
python_shop_forgotten_task_done() {
    start_shop forgotten_task_done
    await_lasting asleep $!
    judge $! hang Queue.join "$(shop_line forgotten_task_done)"
}

control python_shop_idle_pool
python_shop_idle_pool() {
    serve_shop idle_pool
    await_lasting asleep $!
    judge $! idle
}

control python_shop_idle_loop
python_shop_idle_loop() {
    serve_shop idle_loop
    await_lasting asleep $!
    judge $! idle
}

control python_shop_ticking_loop alone
python_shop_ticking_loop() {
    serve_shop ticking_loop
    look_with -p $! -d 3
    judge $! 'idle|hotspot'
}

control python_shop_light_threads
python_shop_light_threads() {
    serve_shop light_threads
    judge $! 'idle|blocked|unclear'
}

incident python_shop_blocked_loop alone
python_shop_blocked_loop() {
    serve_shop blocked_loop
    look_with -p $! -d 3
    judge $! stall "$(shop_line look_up_prices)"
}

incident python_shop_collecting alone
python_shop_collecting() {
    start_shop collecting
    await has_computed $! 50
    judge $! gc "$(shop_line collecting)"
}

incident python_shop_collecting_beside_threads alone
python_shop_collecting_beside_threads() {
    start_shop collecting_beside_threads
    await has_computed $! 50
    judge $! gc "$(shop_line collecting)"
}

incident python_shop_blocked_finalizer alone
python_shop_blocked_finalizer() {
    start_shop blocked_finalizer
    await has_computed $! 50
    judge $! hotspot "$(shop_line backtracking)"
}

control python_shop_lock_as_signal
python_shop_lock_as_signal() {
    start_shop lock_as_signal
    await_lasting asleep $!
    judge $! 'idle|blocked|unclear'
}

control python_shop_tasks_await_main
python_shop_tasks_await_main() {
    start_shop tasks_await_main
    await_lasting asleep $!
    judge $! 'idle|blocked|unclear'
}

start_gunicorn() {
    serve gunicorn --pythonpath "$SOURCES" --workers 3 --timeout 0 --bind 127.0.0.1:@PORT shop:application
    await curl -s "http://127.0.0.1:$PORT/"
    look_with --port "$PORT"
}

incident python_stuck_gunicorn_worker real
python_stuck_gunicorn_worker() {
    start_gunicorn
    local server=$!
    start_client "$PORT" 'GET /stuck HTTP/1.1\r\nHost: localhost\r\n\r\n'
    await_lasting asked "$PORT"
    judge $server hang "$(shop_line application)"
}

control python_idle_gunicorn real
python_idle_gunicorn() {
    start_gunicorn
    await_lasting listening "$PORT"
    look_with --port "$PORT" -d 2
    judge $! idle
}
