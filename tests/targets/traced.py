"""Threads in all kinds of Python frames and waits, and what Python itself says of their stacks.

Each line of input makes it print, as JSON, every other thread's frames by the thread's name.
"""

import asyncio
import ctypes
import json
import queue
import sys
import threading
import time
import traceback
from concurrent.futures import Future


def rest():
    time.sleep(3600)


def produce():
    yield rest()


def delegate():
    yield from produce()


def generators():
    return [item for item in delegate()]


async def inner():
    rest()


async def outer():
    await inner()


class Déjà:
    def __init__(self):
        self.価格 = self.𝔭rice

    @property
    def 𝔭rice(self):
        return rest()


def through_libc():
    def compare(_left, _right):
        rest()

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def recurse(depth):
    if depth == 0:
        rest()
    elif depth % 50 == 0:
        list(map(recurse, [depth - 1]))
    else:
        recurse(depth - 1)


def handling():
    try:
        raise KeyError
    except KeyError:
        max(
            1,
            rest(),
        )


def generated():
    exec(compile("\n" * 70000 + "x = 1\n" * 300 + "rest()", "<generated>", "exec"))


def arguments(count, ratio, label, nothing, flag, raw, big, other, *, captured):
    return rest(), lambda: captured


def start(name, function, *values, **named):
    thread = threading.Thread(target=function, name=name, args=values, kwargs=named, daemon=True)
    thread.start()
    return thread


def start_waiters(sleeper):
    lock, rlock = threading.Lock(), threading.RLock()
    lock.acquire()
    rlock.acquire()
    condition = threading.Condition()

    def notified():
        with condition:
            condition.wait()

    start("Queue.get", queue.Queue().get)
    start("SimpleQueue.get", queue.SimpleQueue().get)
    start("Event.wait", threading.Event().wait)
    start("Condition.wait", notified)
    start("Semaphore.acquire", threading.Semaphore(0).acquire)
    start("Barrier.wait", threading.Barrier(2).wait)
    start("Future.result", Future().result)
    start("Thread.join", sleeper.join)
    start("Lock", lock.acquire)
    start("RLock", rlock.acquire)


def describe(frame):
    return [
        [getattr(at.f_code, "co_qualname", at.f_code.co_name), at.f_code.co_filename, line]
        for at, line in traceback.walk_stack(frame)
    ]


def main():
    sleeper = start("generators", generators)
    start("coroutines", lambda: asyncio.run(outer()))
    start("a name longer than the kernel keeps, é", Déjà)
    start("through_libc", through_libc)
    start("deep", recurse, 600)
    start("generated", generated)
    vars(start("handling", handling))["with_dictionary"] = True
    values = (-(2**40), 0.1, "it's é\n", None, True, b"\xff", 2**70, sleeper)
    start("arguments", arguments, *values, captured=2.0)
    start_waiters(sleeper)
    print("ready", flush=True)
    for _ in sys.stdin:
        frames = sys._current_frames()
        others = [thread for thread in threading.enumerate() if thread.daemon]
        print(json.dumps({t.name: describe(frames[t.ident]) for t in others}), flush=True)


main()
