"""Spins at the end of a known recursion."""


def spin() -> int:
    print("ready", flush=True)
    while True:
        pass


def recurse(depth: int) -> int:
    return recurse(depth - 1) + 1 if depth else spin() + 1


recurse(20)
