# shellcheck shell=bash
# PostgreSQL.

incident psql_awaits_slow_query real
psql_awaits_slow_query() {
    start_postgres
    psql -c 'select pg_sleep(600)' &
    local backend
    backend=$(await backend_where "wait_event = 'PgSleep'")
    await_lasting asleep $!
    judge $! blocked "$PORT" "postgres|$backend"
}

# Leaves in $! a psql whose update waits for an open transaction, and in BACKEND its backend.
stage_row_lock() {
    start_postgres
    psql -qc 'create table seats as select 1 as taken'
    start_psql 'begin; update seats set taken = 2;'
    await backend_where "state = 'idle in transaction' and backend_xid is not null"
    psql -c 'update seats set taken = 3' &
    BACKEND=$(await backend_where "wait_event_type = 'Lock'")
    await_lasting asleep "$BACKEND"
}

incident postgres_row_lock real
postgres_row_lock() {
    stage_row_lock
    judge "$BACKEND" blocked 'XactLockTableWait|LockAcquire\w*|WaitOnLock|ProcSleep|heap_update'
}

incident psql_behind_row_lock real
psql_behind_row_lock() {
    stage_row_lock
    judge $! blocked "$BACKEND"
}

control postgres_postmaster real
postgres_postmaster() {
    start_postgres
    await_lasting listening "$PORT"
    judge $! idle
}

control postgres_idle_backend real
postgres_idle_backend() {
    start_postgres
    start_psql 'select 1;'
    local backend
    backend=$(await backend_where "state = 'idle' and query = 'select 1;'")
    await_lasting asleep "$backend"
    judge "$backend" idle
}

# Leaves in $! the postmaster of a standby that has caught up.
stage_standby() {
    copy_cluster standby
    touch standby/standby.signal
    start_postgres
    start_postgres standby -c "primary_conninfo=host=127.0.0.1 port=$PORT user=tester"
    await_lasting descendant $! 'walreceiver'
}

control postgres_standby_receiver real
postgres_standby_receiver() {
    stage_standby
    judge "$(descendant $! walreceiver)" 'idle|blocked'
}

control postgres_standby_replayer real
postgres_standby_replayer() {
    stage_standby
    judge "$(descendant $! startup)" 'idle|blocked|unclear'
}
