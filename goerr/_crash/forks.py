"""Recognise a forked child, whose buffers and `atexit` handlers are copies of its parent's."""

import os
import sys

_LOADED_IN = os.getpid()


def in_forked_child() -> bool:
    if os.getpid() != _LOADED_IN:
        return True
    # goerr may have been imported only after the fork, and then only `multiprocessing` knows.
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None or not hasattr(multiprocessing, "parent_process"):
        return False
    is_child = multiprocessing.parent_process() is not None
    return is_child and multiprocessing.get_start_method(allow_none=True) != "spawn"
