"""The benchmark's Python target: one thread that reads the clock, 30 frames deep.

A pause is a gap in which the thread was made to sleep. SIGUSR1 prints the number of pauses since
the last, and their median in microseconds.
"""

import signal
import statistics
from resource import RUSAGE_THREAD, getrusage
from time import perf_counter_ns

MIN_PAUSE_NS = 3000
pauses = []


def report(*_):
    print(len(pauses), round(statistics.median(pauses or [0]) / 1000), flush=True)
    pauses.clear()


def watch_clock():
    sleeps, last = getrusage(RUSAGE_THREAD).ru_nvcsw, perf_counter_ns()
    while True:
        now = perf_counter_ns()
        if now - last > MIN_PAUSE_NS:
            earlier, sleeps = sleeps, getrusage(RUSAGE_THREAD).ru_nvcsw
            if sleeps != earlier:
                pauses.append(now - last)
            now = perf_counter_ns()
        last = now


def make_callers(count):
    """Each is a function of its own, as in a real program."""
    function = watch_clock
    for index in range(count):
        names = {"callee": function}
        exec(compile(f"def step{index}():\n    callee()", __file__, "exec"), names)
        function = names[f"step{index}"]
    return function


signal.signal(signal.SIGUSR1, report)
print("ready", flush=True)
make_callers(28)()
