#include <stdlib.h>

#include "cli/commands.h"

static const char help[] =
    "stackshot shows why a process is slow or stuck. It catches all its threads at one\n"
    "instant, at random moments, and prints their stacks and what they add up to.\n"
    "\n"
    "Usage:\n"
    "  stackshot [OPTIONS] -p PID                sample a running process\n"
    "  stackshot run [OPTIONS] -- PROGRAM ARGS   sample a program from start to exit\n"
    "  stackshot record [OPTIONS] -p PID         the same, into stackshot.shot\n"
    "  stackshot record [OPTIONS] -- PROGRAM\n"
    "  stackshot report [OPTIONS] FILE...        read recordings or folded stacks\n"
    "  stackshot diff [OPTIONS] BEFORE AFTER     what changed between two of them\n"
    "  stackshot top [OPTIONS] -p PID            a live view\n"
    "  stackshot core [OPTIONS] CORE             one snapshot, from a core file\n"
    "  stackshot alloc [OPTIONS] -p PID          who allocates\n"
    "  stackshot alloc [OPTIONS] -- PROGRAM\n"
    "  stackshot heap [OPTIONS] -p PID           what is alive on the heap\n"
    "\n"
    "Sampling (any two of -n, -r and -d fix the third):\n"
    "  -p, --pid PID          the process, or any thread of it\n"
    "  -n, --samples N        take N snapshots (default 10, at 10 a second)\n"
    "  -r, --rate HZ          snapshots a second; alone, until Ctrl-C\n"
    "  -d, --duration TIME    2, 1.5s, 200ms or 5m; alone, at 100 a second\n"
    "      --on-demand        one snapshot for each SIGUSR1 or Enter\n"
    "      --children         sample descendants too (the default for run)\n"
    "      --no-children      sample the one process only\n"
    "      --stop WHICH       interrupt the threads that are running (default), or all\n"
    "      --calls FUNCTION   count its calls exactly; up to four\n"
    "      --overhead PERCENT for alloc: how much it may slow a thread (default 10)\n"
    "\n"
    "Symbols:\n"
    "      --args             show the values of arguments\n"
    "      --debug-dir DIR    seek debug files here too; may be repeated\n"
    "      --source-map A=B   read the sources that were under A from B\n"
    "      --fetch-timeout T  wait this long for DEBUGINFOD_URLS (default 30s)\n"
    "      --exe FILE         for core: where the program is now\n"
    "      --sysroot DIR      for core: where its libraries are now\n"
    "\n"
    "Filters:\n"
    "      --tid LIST         only these threads, as in 4315,4316\n"
    "      --thread GLOB      only threads with such names\n"
    "      --state WHICH      only running, or only waiting\n"
    "      --from TIME        only from this long after the start\n"
    "      --to TIME          and up to this long\n"
    "      --focus REGEX      only stacks with such a function\n"
    "      --ignore REGEX     no stacks with such a function\n"
    "\n"
    "Report:\n"
    "      --show N|all       print N snapshots, drawn at random (default 20)\n"
    "  -a, --all-threads      print every thread in full, and count the idle ones\n"
    "      --by WHAT          sum up by function (default), line, thread or module\n"
    "      --tree             sum up as a call tree\n"
    "      --callers NAME     sum up the callers and callees of one function\n"
    "      --library REGEX    blame callers for these functions, files or modules too\n"
    "  -o, --output FILE      write to FILE (- is standard output); may be repeated\n"
    "  -f, --format NAME      text, json, html, folded, pprof, speedscope, trace or\n"
    "                         recording (default: by FILE's extension)\n"
    "\n"
    "  -h, --help             print this help\n"
    "  -V, --version          print the version\n"
    "\n"
    "Examples:\n"
    "  stackshot -p 4312                        what is it doing?\n"
    "  stackshot -p 4312 -n 1 -a                every thread's whole stack, now\n"
    "  stackshot -p 4312 -d 10 --show 3         where do ten seconds go?\n"
    "  stackshot -p 4312 -d 10 -o app.html      the same, as a page to explore\n"
    "  stackshot run -- make -j2                a build, and all that it starts\n"
    "\n"
    "The manual is: man stackshot\n";

static int print(const char *text)
{
    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_help(void)
{
    return print(help);
}

int command_version(void)
{
    return print("stackshot " STACKSHOT_VERSION "\n");
}
