# shellcheck shell=bash
# Node, with sockets, pipes and children.

# $1 is the code that handles a request.
start_node_server() {
    serve node -e "http.createServer((_, reply) => { $1 }).listen(@PORT, '127.0.0.1')"
    SERVER=$!
    start_http_client "$PORT"
}

incident node_loop_blocked_by_child real
node_loop_blocked_by_child() {
    start_node_server 'child_process.execFileSync("sleep", ["600"])'
    local child
    child=$(await descendant "$SERVER" ^sleep)
    start_http_client "$PORT"
    await_lasting queued "$PORT"
    judge "$SERVER" hang "$PORT|$child"
}

incident node_loop_in_endless_regexp real alone
node_loop_in_endless_regexp() {
    start_node_server 'console.log("matching"); /^(a+)+b/.test("a".repeat(80))'
    await printed matching
    start_http_client "$PORT"
    await_lasting queued "$PORT"
    judge "$SERVER" 'hang|hotspot' "$PORT|\w*[Rr]eg[Ee]xp?\w*"
}

# https://github.com/tinylibs/tinyexec/issues/138
incident node_grandchild_holds_output real
node_grandchild_holds_output() {
    node -e 'child_process.exec("sleep 600 & echo $! >grandchild", () => {})' &
    await_lasting test -s grandchild
    judge $! blocked "$(<grandchild)"
}

incident node_request_to_mute_server real
node_request_to_mute_server() {
    start_mute_server
    node -e "http.get('http://127.0.0.1:$PORT/')" &
    await_lasting asked "$PORT"
    judge $! blocked "$PORT"
}

control node_server_idle real
node_server_idle() {
    start_node_server 'reply.end()'
    await_lasting answered "$PORT"
    judge "$SERVER" idle
}

control node_sending_heartbeats real
node_sending_heartbeats() {
    serve node -e 'net.createServer((client) => client.resume()).listen(@PORT, "127.0.0.1")'
    node -e "const link = net.connect($PORT, '127.0.0.1');
        setInterval(() => link.write('.'), 5000)" &
    await_lasting asked "$PORT"
    judge $! 'idle|blocked'
}
