# Usage: awk -v shape=SHAPE -v n=SIZE -f tests/growth-recording.awk
# Prints a recording that is large in one way, for scripts/bench-growth.

# Each of these prints a record, and returns its number.
function location(name) {
    printf "[\"location\",\"0x%x\",\"/app/program\",\"0x%x\",\"cfi\"]\n", 4096 + locations, locations
    printf "[\"frames\",%d,[{\"function\":\"%s\",\"named\":true,\"file\":\"a.c\",\"line\":%d}],null]\n",
        locations, name, locations + 1
    return locations++
}

function call(caller, place) {
    printf "[\"stack\",%s,%d]\n", caller, place
    return stacks++
}

function wait(kind, flow, holder_pid, holder_tid) {
    printf "[\"object\",\"%s %d\"]\n", kind, waits
    printf "[\"wait\",{\"kind\":\"%s\",\"object\":%d,\"flow\":%d,\"holders\":[%s]}]\n", kind, waits,
        flow, holder_pid ? "[" holder_pid "," holder_tid ",\"program\"]" : ""
    return waits++
}

function sample(stack, wait_number, command) {
    printf "[\"sample\",%d,%s,\"worker\",\"program\",%s,\"complete\",false,null,\"none\",null,0,%s]\n",
        stack, wait_number, wait_number == "null" ? "\"running\",null" : "\"sleeping\",\"read\"",
        command == "" ? "null" : command
    return samples++
}

function thread(pid, tid) {
    printf "[\"thread\",%d,%d,0]\n", pid, tid
    return threads++
}

function process(pid) {
    printf "[\"command\",\"program\",\"program --input file-%d\"]\n", pid
    printf "[\"process\",%d,{\"pid\":%d,\"part\":0,\"program\":\"program\",", processes, pid
    printf "\"command\":\"program\",\"quota\":0,\"allowed_cpus\":2,\"cpus\":2,\"nice\":0}]\n"
    printf "[\"vitals\",%d,%.0f,0,0,0,0,0,0,0,0,0,0,0]\n", processes, snapshots * 1e7
    return processes++
}

# Puts the thread into the next snapshot.
function show(thread_number, sample_number) {
    changes[change_count++] = "," thread_number "," sample_number
}

function snapshot(count,    i) {
    for (; count > 0; count--) {
        printf "[10000000,0,10000000,1,0"
        for (i = 0; i < change_count; i++)
            printf "%s", changes[i]
        print "]"
        change_count = 0
        snapshots++
    }
}

function leaf(name) {
    return call(main, location(name))
}

function many_functions(    i, only) {
    only = thread(PID, PID)
    for (i = 0; i < n; i++) {
        show(only, sample(leaf("f" i), "null"))
        snapshot(1)
    }
}

function deep_stacks(    s, i, only, stack) {
    only = thread(PID, PID)
    for (s = 0; s < 10; s++) {
        stack = main
        for (i = 0; i < n; i++)
            stack = call(stack, s ? i + 1 : location("f" i))
        show(only, sample(call(stack, location("leaf" s)), "null"))
        snapshot(3)
    }
}

function many_snapshots(    i, t) {
    for (t = 0; t < 4; t++) {
        thread(PID, PID + t)
        sample(leaf("work" t), "null")
        sample(leaf("wait" t), wait(t % 2 ? "mutex" : "poll", 0, t % 2 ? PID : 0, PID))
    }
    for (i = 0; i < n; i++) {
        for (t = 0; t < 4; t++)
            show(t, 2 * t + (t && rand() < 0.5))
        snapshot(1)
    }
}

# Each thread runs, is idle, or waits for a lock, which a running thread or an unknown one holds.
function many_threads(    i, awaited) {
    for (i = 0; i < n; i++) {
        if (i % 4 == 0)
            awaited = "null"
        else if (i % 4 == 1)
            awaited = wait("mutex", 0, PID, PID + i - 1)
        else
            awaited = wait(i % 4 == 2 ? "lock" : "condition")
        show(thread(PID, PID + i), sample(leaf("f" i), awaited))
    }
    snapshot(200)
}

# As in a build: each process lives for two snapshots, while the first waits for it.
function many_processes(    i, parent, work, awaiting) {
    parent = thread(PID, PID)
    process(PID)
    work = leaf("work")
    awaiting = leaf("await")
    for (i = 1; i <= n; i++) {
        show(parent, sample(awaiting, wait("child", 0, PID + i, 0), 0))
        show(thread(PID + i, PID + i), sample(work, "null", process(PID + i)))
        if (i > 1)
            show(i - 1, "null")
        snapshot(2)
    }
}

# Each thread waits for the next. The last one runs, or in a ring waits for the first.
function chain(kind, is_ring,    i, stack, next_id, awaited) {
    stack = leaf("await")
    for (i = 0; i < n; i++) {
        next_id = PID + (i + 1) % n
        if (i + 1 == n && !is_ring)
            awaited = "null"
        else
            awaited = kind == "pipe" ? wait(kind, 1, next_id, 0) : wait(kind, 0, PID, next_id)
        show(thread(kind == "pipe" ? PID + i : PID, PID + i), sample(stack, awaited))
    }
    snapshot(200)
}

function many_sockets(    i, stack) {
    stack = leaf("receive")
    for (i = 0; i < n; i++)
        show(thread(PID, PID + i), sample(stack, wait("socket", 1)))
    snapshot(200)
    printf "[\"evidence\",{\"pid\":%d,\"parent\":1,\"children\":[],\"complete\":true,", PID
    print "\"catches_alarm\":false,\"awaits_signals\":false}]"
    for (i = 0; i < n; i++) {
        printf "[\"channel\",{\"fd\":%d,\"kind\":\"outgoing\",\"state\":\"open\",\"name\":\"/run/%d\",", i, i
        printf "\"inode\":%d,\"peer_inode\":%d,\"last_speaker\":\"self\",\"quiet_ns\":9000000000,", i + 1, n + i + 1
        print "\"sent\":1,\"received\":0,\"unread\":0,\"unread_ns\":-1,\"unsent\":0,\"peers\":[],\"more_peers\":false}]"
        printf "[\"watch\",[%d],[[%d,1]]]\n", PID + i, i
    }
}

BEGIN {
    PID = 1000
    srand(1)
    locations = stacks = waits = samples = threads = processes = snapshots = change_count = 0
    printf "{\"format\":\"stackshot\",\"version\":1,\"pid\":%d,\"origin\":\"attached\",", PID
    print "\"unit\":\"nanoseconds\",\"seed\":1}\n[\"program\",\"program\"]"
    main = call("null", location("main"))
    if (shape == "functions") many_functions()
    if (shape == "depth") deep_stacks()
    if (shape == "snapshots") many_snapshots()
    if (shape == "threads") many_threads()
    if (shape == "processes") many_processes()
    if (shape == "sockets") many_sockets()
    if (shape == "pipes") chain("pipe", 0)
    if (shape == "locks") chain("mutex", 0)
    if (shape == "ring") chain("mutex", 1)
    printf "[\"end\",{\"duration_ns\":%.0f,\"signal_tid\":0}]\n", snapshots * 1e7
}
