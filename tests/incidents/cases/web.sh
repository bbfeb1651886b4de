# shellcheck shell=bash
# nginx and curl.

incident nginx_slow_upstream real
nginx_slow_upstream() {
    start_mute_server
    local upstream=$PORT worker
    start_nginx "proxy_pass http://127.0.0.1:$upstream"
    worker=$(await descendant $! worker)
    start_http_client "$PORT"
    await_lasting asked "$upstream"
    judge "$worker" blocked "$upstream"
}

incident nginx_only_worker_stopped real
nginx_only_worker_stopped() {
    start_nginx 'return 204'
    local master=$! worker
    worker=$(await descendant $master worker)
    kill -STOP "$worker"
    await stopped "$worker"
    start_http_client "$PORT"
    await_lasting queued "$PORT"
    judge $master hang "$PORT|$worker"
}

stage_nginx_with_client() {
    start_nginx 'return 204'
    MASTER=$!
    start_http_client "$PORT"
    await_lasting answered "$PORT"
}

control nginx_master real
nginx_master() {
    stage_nginx_with_client
    judge "$MASTER" idle
}

control nginx_worker_with_keepalive real
nginx_worker_with_keepalive() {
    stage_nginx_with_client
    judge "$(descendant "$MASTER" worker)" idle
}

incident curl_mute_server real
curl_mute_server() {
    start_mute_server
    curl -s "http://127.0.0.1:$PORT/" &
    await_lasting asked "$PORT"
    judge $! blocked "$PORT"
}

incident curl_mute_tls_server real
curl_mute_tls_server() {
    start_mute_server
    curl -s "https://127.0.0.1:$PORT/" &
    await_lasting asked "$PORT"
    judge $! blocked "$PORT"
}

incident curl_stalled_download real
curl_stalled_download() {
    start_mute_server $'HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\nThe start'
    curl -s -o download "http://127.0.0.1:$PORT/" &
    await_lasting answered "$PORT"
    judge $! blocked "$PORT"
}

incident curl_backlog_full real
curl_backlog_full() {
    serve python3 -c '
import signal, socket
listener = socket.create_server(("127.0.0.1", @PORT), backlog=0)
signal.pause()'
    start_client "$PORT"
    await queued "$PORT"
    curl -s "http://127.0.0.1:$PORT/" &
    await_lasting connecting "$PORT"
    judge $! 'blocked|hang' "$PORT"
}

control curl_long_poll real
curl_long_poll() {
    serve node -e 'const held = [];
        http.createServer((_, reply) => held.push(reply)).listen(@PORT, "127.0.0.1")'
    curl -s "http://127.0.0.1:$PORT/changes?wait=600" &
    await_lasting asked "$PORT"
    judge $! 'idle|blocked'
}

control curl_event_stream real
curl_event_stream() {
    start_mute_server $'HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: hello\n\n'
    curl -sN "http://127.0.0.1:$PORT/events" &
    await_lasting answered "$PORT"
    judge $! 'idle|blocked'
}
