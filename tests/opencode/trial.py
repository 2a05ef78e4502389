"""Put the standard library through the open coder: `python -m tests.opencode.trial`.

`check` counts the functions that pass the source check. `rewrite` gives every function
of some modules a deferred call, and prints what a workload then does; `plain` prints
what it does untouched.
"""

import ast
import gc
import importlib
import sys
import warnings
from inspect import CO_OPTIMIZED
from types import FunctionType

from goerr import defer
from goerr._functions.opencode import rewrite
from goerr._functions.opencode.source import Doubt, Source
from tests.faults.loops import unguarded_loops
from tests.opencode import workload

NOT_TO_IMPORT = {"antigravity", "idlelib", "this", "turtledemo"}
REWRITTEN = ("argparse", "asyncio", "configparser", "difflib", "fractions", "json", "tomllib")

deferred_calls = 0


def count_call():
    global deferred_calls
    deferred_calls += 1


def functions_of(packages):
    """Return the loaded functions whose source is a file of one of these packages."""
    files = {
        getattr(module, "__file__", None)
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in packages
    }
    by_code = {
        id(fn.__code__): fn
        for fn in gc.get_objects()
        if type(fn) is FunctionType
        and fn.__code__.co_filename in files
        and fn.__code__.co_flags & CO_OPTIMIZED  # Not a class body that has yet to be collected.
        and not fn.__code__.co_name.startswith(("<", "__annotate"))
    }
    return list(by_code.values())


def check():
    names = {name for name in sys.stdlib_module_names - NOT_TO_IMPORT if name[0] != "_"}
    with warnings.catch_warnings(action="ignore"):
        for name in sorted(names):
            try:
                importlib.import_module(name)
            except ImportError:  # It is for another platform.
                continue
    functions, accepted = functions_of(names), 0
    for fn in functions:
        try:
            Source(fn)
            accepted += 1
        except (Doubt, SyntaxError) as doubt:
            print(f"{fn.__module__}.{fn.__qualname__}: {doubt}", file=sys.stderr)
    print(accepted, len(functions))


def rewrite_all():
    functions, rewritten = functions_of(REWRITTEN), 0
    for fn in functions:
        fn.__globals__.update(trial_defer=defer, trial_call=count_call)
        try:
            source = Source(fn)
            first = source.node.body[0]
            site = ast.parse("trial_defer(trial_call)").body[0]
            for node in ast.walk(site):
                ast.copy_location(node, first)
            source.node.body.insert(0, site)
            fn.__code__ = rewrite(fn, source, None)
            assert not unguarded_loops(fn.__code__), fn
            rewritten += 1
        except Doubt as doubt:
            print(f"{fn.__module__}.{fn.__qualname__}: {doubt}", file=sys.stderr)
    return rewritten, len(functions)


if __name__ == "__main__":
    if sys.argv[1] == "check":
        check()
    else:
        counts = rewrite_all() if sys.argv[1] == "rewrite" else (0, 0)
        print(workload.run(), *counts, deferred_calls, sep="\n")
