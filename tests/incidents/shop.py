"""Python programs that hang, stall or are slow, and healthy ones that look like them.

Usage: shop.py MODE [PORT]. The marks "at:NAME" are the lines that a finding should name.
"""

import asyncio
import ctypes
import gc
import multiprocessing
import os
import queue
import re
import signal
import socket
import sys
import threading
import time
import urllib.request
from concurrent.futures import Future, ThreadPoolExecutor


def ready():
    os.write(1, b"ready\n")


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    return thread


def listen():
    with socket.create_server(("127.0.0.1", int(sys.argv[2]))) as server:
        server.accept()


def backtracking():
    re.match(r"(a+)+$", "a" * 64 + "!")  # at:backtracking


def parse():
    while True:
        sum(map(int, "1234567890" * 100))  # at:parse


def gil_contention():
    for _ in range(7):
        start(parse)
    parse()


def gil_and_mutex():
    releases, keeps = ctypes.CDLL(None), ctypes.PyDLL(None)
    mutex = ctypes.create_string_buffer(64)
    locked = threading.Event()

    def hold():
        releases.pthread_mutex_lock(mutex)
        locked.set()
        time.sleep(0.3)  # at:wants_gil
        releases.pthread_mutex_unlock(mutex)

    start(hold)
    locked.wait()
    keeps.pthread_mutex_lock(mutex)  # at:keeps_gil


def cross(make_lock):
    stock, prices, both = make_lock(), make_lock(), threading.Barrier(2)

    def restock():
        with stock:
            both.wait()
            prices.acquire()  # at:restock

    start(restock)
    with prices:
        both.wait()
        stock.acquire()  # at:reprice


def crossed_rlocks():
    cross(threading.RLock)


def crossed_locks():
    cross(threading.Lock)


def die_on_three(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)


def killed_worker():
    multiprocessing.Pool(3).map(die_on_three, range(6))  # at:killed_worker


def slow_worker():
    multiprocessing.Pool(3).map(time.sleep, [0, 0, 3600], chunksize=1)


def request():
    with urllib.request.urlopen(f"http://127.0.0.1:{sys.argv[2]}/"):  # at:request
        pass


def nested_tasks():
    pool, both = ThreadPoolExecutor(2), threading.Barrier(2)

    def order():
        both.wait()
        return pool.submit(abs, 1).result()  # at:nested_tasks

    pool.submit(order)
    pool.submit(order).result()


def tasks_await_loop():
    async def serve():
        loop = asyncio.get_running_loop()

        def order():
            asyncio.run_coroutine_threadsafe(asyncio.sleep(3600), loop).result()

        await asyncio.gather(*(loop.run_in_executor(None, order) for _ in range(2)))

    asyncio.run(serve())


def forgotten_task_done():
    jobs = queue.Queue()

    def work():
        while True:
            jobs.get()

    start(work)
    jobs.put(1)
    jobs.join()  # at:forgotten_task_done


def idle_pool():
    pool, jobs = ThreadPoolExecutor(4), queue.Queue()
    list(pool.map(time.sleep, [0.05] * 4))
    start(jobs.get)
    listen()


async def tick():
    while True:
        await asyncio.sleep(0.005)


async def look_up_prices():
    while True:
        await asyncio.sleep(0.5)
        time.sleep(0.3)  # at:look_up_prices


def run_loop(*coroutines):
    async def serve():
        server = await asyncio.start_server(lambda *_: None, "127.0.0.1", int(sys.argv[2]))
        await asyncio.gather(server.serve_forever(), *coroutines)

    asyncio.run(serve())


def blocked_loop():
    run_loop(tick(), look_up_prices())


def ticking_loop():
    run_loop(tick())


def idle_loop():
    run_loop()


def collecting():
    orders = [[] for _ in range(300000)]
    while orders:
        gc.collect()  # at:collecting


def collecting_beside_threads():
    start(queue.Queue().get)
    collecting()


def blocked_finalizer():
    entered = threading.Event()

    class Connection:
        def __init__(self):
            self.cycle = self

        def __del__(self):
            entered.set()
            time.sleep(3600)

    Connection()
    start(gc.collect)
    entered.wait()
    backtracking()


def lock_as_signal():
    due = threading.Lock()

    def ring():
        while True:
            time.sleep(3600)
            due.release()

    start(ring)
    while True:
        due.acquire()


def tasks_await_main():
    pool, answers = ThreadPoolExecutor(2), [Future(), Future()]
    for answer in answers:
        pool.submit(answer.result)
    for answer in answers:
        time.sleep(3600)
        answer.set_result(None)


def light_threads():
    def poll():
        while True:
            time.sleep(0.02)
            sum(range(100))

    for _ in range(7):
        start(poll)
    listen()


def application(environment, respond):
    """For gunicorn."""
    if environment["PATH_INFO"] == "/stuck":
        lock = threading.Lock()
        with lock:
            lock.acquire()  # at:application
    respond("200 OK", [])
    return [b""]


if __name__ == "__main__":
    ready()
    globals()[sys.argv[1]]()
