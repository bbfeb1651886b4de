# shellcheck shell=bash
# The scenes of store.js, each of which must be named at the user's own function. NODE names another
# program to run it.

start_store() {
    serve "${NODE:-node}" "$SOURCES/store.js" "$1" @PORT
    STORE=$!
    await_lasting printed ready
}

# Usage: judge_stall SCENE WORD...
judge_stall() {
    start_store "$1"
    look_with -p "$STORE" -d 4
    judge "$STORE" stall "${@:2}"
}

incident node_store_long_loop alone
node_store_long_loop() {
    judge_stall loop price
}

incident node_store_json_parse alone
node_store_json_parse() {
    judge_stall parse importCatalogue JSON.parse
}

incident node_store_synchronous_child
node_store_synchronous_child() {
    judge_stall child makeThumbnail child_process.execFileSync\|execFileSync
}

incident node_store_backtracking alone
node_store_backtracking() {
    start_store regexp
    judge "$STORE" stall checkAddress 'RegExp /\^\(.w\+.s\?\)\+\$/'
}

incident node_store_pool_full_of_hashes alone
node_store_pool_full_of_hashes() {
    start_store hashing
    judge "$STORE" contention "libuv's pool" UV_THREADPOOL_SIZE
}

control node_store_one_hash_at_a_time alone
node_store_one_hash_at_a_time() {
    start_store one-hash
    judge "$STORE" hotspot
}

incident node_store_pool_stuck_on_fifo
node_store_pool_stuck_on_fifo() {
    mkfifo fifo
    start_store fifos
    judge "$STORE" contention "libuv's pool" fifo
}

control node_store_ticking
node_store_ticking() {
    start_store ticking
    judge "$STORE" idle
}

control node_store_ticking_without_listener
node_store_ticking_without_listener() {
    "${NODE:-node}" "$SOURCES/store.js" ticking &
    await_lasting printed ready
    judge $! idle
}

control node_store_work_in_slices alone
node_store_work_in_slices() {
    start_store yielding
    judge "$STORE" hotspot reindex
}
