# shellcheck shell=bash
# Starts programs, servers and clients for the cases. A function that starts a process leaves its ID
# in $!, and one that starts a server leaves its port in PORT. `contain` ends them all.

# Usage: start PROGRAM MODE [ARGUMENT...], for the programs of this folder.
start() {
    "$PROGRAMS/$1" "${@:2}" &
    await printed ready
}

# The same, and waits until the first thread has been in one sleep for long enough.
start_stuck() {
    start "$@"
    await_lasting asleep $!
}

# The same, and waits until it is well into its work.
start_busy() {
    start "$@"
    await has_computed $! 30
}

# Below the ports that the kernel gives to clients. The directory claims it from the other cases.
choose_port() {
    PORT=$((20000 + RANDOM % 10000))
    if ss -Htan "sport = $PORT" | grep -q . || ! mkdir "../port-$PORT" 2>/dev/null; then
        choose_port
    fi
}

# Usage: serve COMMAND..., where each @PORT in COMMAND stands for the port.
serve() {
    choose_port
    "${@//@PORT/$PORT}" &
    await listening "$PORT"
}

# Reads each request, sends $1 if it is given, and then says no more.
start_mute_server() {
    serve python3 -c '
import select, socket, sys
listener, held = socket.create_server(("127.0.0.1", @PORT)), []
while True:
    held.append(listener.accept()[0])
    held[-1].recv(65536)
    held[-1].sendall(sys.argv[1].encode())
    # A request may come in several writes, as that of git does.
    while select.select(held[-1:], [], [], 0.3)[0] and held[-1].recv(65536):
        pass' "${1:-}"
}

# Connects to port $1, sends $2 with its escapes expanded, and keeps the connection open.
start_client() {
    (
        exec 3<>"/dev/tcp/127.0.0.1/$1"
        printf %b "${2:-}" >&3
        exec sleep 600
    ) &
}

start_http_client() {
    start_client "$1" 'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n'
}

start_lock_holder() {
    flock --no-fork "$1" sh -c 'echo locked; exec sleep 600' &
    await printed locked
}

# Runs a shell command on a terminal at which nobody types.
start_on_terminal() {
    mkfifo keyboard
    script -qc "$1" /dev/null <>keyboard >screen &
}

start_redis() {
    serve redis-server --bind 127.0.0.1 --port @PORT --save '' --enable-debug-command yes "$@"
}

start_memcached() {
    serve memcached -l 127.0.0.1 -p @PORT -U 0 -u "$(id -un)" "$@"
}

# $1 is what the server does with a request, and $2 the number of workers. NGINX is the program.
start_nginx() {
    choose_port
    cat >nginx.conf <<END
daemon off;
pid nginx.pid;
worker_processes ${2:-1};
events {}
http {
    access_log off;
    $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
    server { listen 127.0.0.1:$PORT; location / { $1; } }
}
END
    "${NGINX:-nginx}" -p "$PWD" -c nginx.conf -e stderr &
    await listening "$PORT"
}

# Replaces the shell with one of PostgreSQL's programs, which refuse to run as root.
exec_postgres() {
    local program
    program=$(printf '%s\n' /usr/lib/postgresql/*/bin/"$1" | sort -V | tail -n 1)
    ((EUID == 0)) || exec "$program" "${@:2}"
    exec setpriv --reuid nobody --regid nogroup --clear-groups "$program" "${@:2}"
}

# initdb is slow, so the first case that needs a cluster makes one for all to copy.
copy_cluster() (
    exec 3>../cluster.lock
    flock 3
    if [ ! -d ../cluster ]; then
        mkdir ../cluster
        ((EUID != 0)) || chown nobody ../cluster
        exec_postgres initdb -D ../cluster -U tester -A trust --no-sync --wal-segsize 1 &
        wait $!
    fi
    cp -a ../cluster "$1"
)

POSTMASTERS=()

# A postmaster that is killed outright leaves its shared memory behind.
stop_postgres() {
    kill -QUIT "${POSTMASTERS[@]}"
    wait "${POSTMASTERS[@]}"
}

# Serves the cluster in directory $1, or else a new one.
start_postgres() {
    [ $# -gt 0 ] || copy_cluster data
    choose_port
    exec_postgres postgres -D "${1:-data}" -h 127.0.0.1 -p "$PORT" -k '' -F \
        -c shared_buffers=8MB -c dynamic_shared_memory_type=mmap "${@:2}" &
    POSTMASTERS+=($!)
    trap stop_postgres EXIT
    export PGHOST=127.0.0.1 PGPORT=$PORT PGUSER=tester PGDATABASE=postgres
    await pg_isready -q
}

# Runs SQL in a psql that then stays connected.
start_psql() {
    psql -qf <(echo "$1" && exec sleep 600) &
}

# Prints the ID of the backend whose row in pg_stat_activity meets a condition.
backend_where() {
    psql -Atc "select pid from pg_stat_activity where $1" | grep .
}

make_repository() {
    git init -q -b main .
    git config user.name Tester
    git config user.email tester@example.invalid
}

# Usage: start_java MODE [PORT]
start_java() {
    "${JAVA:-java}" -XX:-UsePerfData -cp "$PROGRAMS" Services "$@" &
    await printed ready
}
