# shellcheck shell=bash
# make, git, xz and the shell's pipelines.

incident make_recipe_awaits_server real
make_recipe_awaits_server() {
    start_mute_server
    printf 'all:\n\tcurl -s http://127.0.0.1:%s/ >sources.tar\n' "$PORT" >Makefile
    make &
    await_lasting asked "$PORT"
    judge $! blocked curl "$PORT"
}

incident make_runs_itself_under_flock real
make_runs_itself_under_flock() {
    printf 'all:\n\tflock build.lock make inner\ninner:\n\tflock build.lock true\n' >Makefile
    make &
    local inner
    inner=$(await descendant $! '^flock build.lock true')
    await_lasting awaits_file_lock "$inner"
    judge $! deadlock build.lock
}

control make_with_busy_jobs real alone
make_with_busy_jobs() {
    printf 'all: a b\na b:\n\tsha256sum /dev/zero\n' >Makefile
    make -j2 &
    await_lasting descendant $! sha256sum
    judge $! 'idle|blocked|hotspot'
}

incident git_password_prompt real
git_password_prompt() {
    start_nginx 'auth_basic project; auth_basic_user_file /dev/null'
    start_on_terminal "exec git clone http://tester@127.0.0.1:$PORT/project"
    await_lasting grep -q Password screen
    judge "$(descendant $! '^git clone')" blocked 'terminal|tty|pts'
}

incident git_clone_from_mute_server real
git_clone_from_mute_server() {
    start_mute_server
    git clone "git://127.0.0.1:$PORT/project" &
    await_lasting asked "$PORT"
    judge $! blocked "$PORT"
}

incident git_hook_awaits_file_lock real
git_hook_awaits_file_lock() {
    start_lock_holder checks.lock
    local holder=$! hook
    make_repository
    printf '#!/bin/sh\nflock checks.lock true\n' >.git/hooks/pre-commit
    chmod +x .git/hooks/pre-commit
    git commit --allow-empty -m Start &
    hook=$(await descendant $! ^flock)
    await_lasting awaits_file_lock "$hook"
    judge $! blocked "checks.lock|$holder"
}

control git_log_in_pager real
git_log_in_pager() {
    make_repository
    seq 100000 >numbers
    git add numbers
    git commit -qm 'Add numbers'
    start_on_terminal 'GIT_PAGER=less exec git log -p'
    local git
    git=$(await descendant $! '^git log')
    await_lasting asleep "$git"
    judge "$git" 'idle|blocked'
}

incident xz_stalled_producer real
xz_stalled_producer() {
    (echo 'The first row' && exec sleep 600) | xz >dump.xz &
    await_lasting asleep $!
    judge $! blocked "$(descendant $$ '^sleep 600')"
}

incident xz_stopped_consumer real
xz_stopped_consumer() {
    xz -0 </dev/urandom | sh -c 'kill -STOP $$' &
    local xz
    xz=$(await descendant $$ ^xz)
    await_lasting asleep "$xz"
    judge "$xz" 'hang|blocked' $! '[Ss]topped|SIGSTOP'
}

control xz_compressing real alone
xz_compressing() {
    xz </dev/urandom >/dev/null &
    await has_computed $! 30
    judge $! 'hotspot|spread'
}

control xz_in_slow_pipeline real
xz_in_slow_pipeline() {
    xz -0 </dev/urandom | python3 -c '
import os, time
while os.read(0, 4096):
    time.sleep(0.2)' &
    await_lasting descendant $$ ^xz
    judge "$(descendant $$ ^xz)" 'idle|blocked'
}

control grep_after_tail real
grep_after_tail() {
    echo started >service.log
    tail -f service.log | grep failed &
    await_lasting asleep $!
    judge $! 'idle|blocked'
}

control standby_on_flock real
standby_on_flock() {
    serve flock leader.lock python3 -m http.server -b 127.0.0.1 @PORT
    flock leader.lock true &
    await_lasting awaits_file_lock $!
    judge $! 'idle|blocked'
}

control shell_at_prompt real
shell_at_prompt() {
    start_on_terminal 'exec bash --norc'
    local shell
    shell=$(await descendant $! '^bash --norc')
    await_lasting asleep "$shell"
    judge "$shell" idle
}
