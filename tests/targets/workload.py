"""The standard library at work, in the same way each round.

Usage: workload.py          works for ever
       workload.py calls    prints each call that a round makes, as FILE:LINE>FILE:FUNCTION,
                            and the first line of each generator, which is run when it is made
       workload.py deep     computes 30 frames deep
       workload.py files    makes many short system calls
       workload.py reload   compiles, runs and frees two functions in turn
       workload.py alloc    allocates from two lines, one of them through the library
"""

import ast
import difflib
import inspect
import json
import os
import pathlib
import pprint
import random
import sys
import textwrap

SOURCE = inspect.getsource(textwrap)


def work():
    ast.dump(ast.parse(SOURCE))
    list(difflib.ndiff(SOURCE[:3000].splitlines(), SOURCE[:3000].swapcase().splitlines()))
    pprint.pformat(json.loads(json.dumps([{"line": n} for n in SOURCE.splitlines()], indent=1)))
    textwrap.fill(SOURCE)
    os.stat("/")


def list_calls():
    calls = set()

    def note(frame, event, _argument):
        if event == "call":
            code, caller = frame.f_code, frame.f_back
            name = getattr(code, "co_qualname", code.co_name)
            calls.add(f"{caller.f_code.co_filename}:{caller.f_lineno}>{code.co_filename}:{name}")
            if code.co_flags & inspect.CO_GENERATOR:
                calls.add(f"{code.co_filename}:{name} begins at {code.co_firstlineno}")

    work()
    sys.setprofile(note)
    work()
    sys.setprofile(None)
    print("\n".join(calls))


def descend(depth):
    if depth > 0:
        descend(depth - 1)
    while True:
        depth += 1


def make_page():
    return b"x" * len(SOURCE)  # at:make_page


def make_report():
    return json.dumps(SOURCE)  # at:make_report


def allocate():
    make_page()
    make_report()


def read_files():
    for path in pathlib.Path(json.__file__).parent.glob("*.py"):
        path.read_bytes()


def run_rule(name):
    names = {}
    exec(compile(f"def rule_{name}(): sum(range(50000))", f"/rules_{name}.py", "exec"), names)
    names.pop(f"rule_{name}")()


def call_aaaa():
    run_rule("aaaa")


def call_bbbb():
    run_rule("bbbb")


def reload():
    random.choice([call_aaaa, call_bbbb])()


def repeat(function):
    function()
    print("ready", flush=True)
    while True:
        function()


if sys.argv[1:] == ["calls"]:
    list_calls()
elif sys.argv[1:] == ["deep"]:
    print("ready", flush=True)
    descend(28)
else:
    modes = {"alloc": allocate, "files": read_files, "reload": reload, "": work}
    repeat(modes["".join(sys.argv[1:])])
