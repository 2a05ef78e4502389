"""Run the batch job once for each of its file operations, with a fault just before that one.

It takes the job's own arguments, and FAULT from the environment: "failure" or a signal's
name. It prints what each run left behind. An audit hook cannot be removed, so this is a
program of its own.
"""

import contextlib
import io
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from itertools import count
from pathlib import Path

from examples import repack
from goerr import run

FAULT = os.environ["FAULT"]
TARGET, TEMP = Path(sys.argv[2]), Path(tempfile.gettempdir())

# A signal may also strike a removal. Nothing can help if the removal itself fails.
OPERATIONS = {"open", "os.mkdir", "os.rename", "fcntl.flock"}
if FAULT != "failure":
    OPERATIONS |= {"os.remove", "os.rmdir"}


class Injector:
    def __init__(self):
        self.countdown = None
        self.struck = False
        self.most_at_once = 0

    def __call__(self, event, arguments):
        if self.countdown is None or event not in OPERATIONS:
            return
        if FAULT == "failure" and sys._getframe(1).f_globals["__name__"] == "shutil":
            return
        self.most_at_once = max(self.most_at_once, len(os.listdir(TEMP)))
        with counting:
            self.countdown -= 1
            if self.countdown != 0:
                return
        self.struck = True
        if FAULT == "failure":
            raise OSError("disk failed")
        signal.pthread_kill(threading.main_thread().ident, getattr(signal, FAULT))


def ending_of_job():
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            run(repack.main)
    except KeyboardInterrupt:
        return "Ctrl-C"
    except SystemExit as exit:
        return str(exit.code)
    return "finished"


def threads_that_stay():
    """A thread whose `start()` a signal cut short has no job, and ends a moment later."""
    deadline = time.monotonic() + 20
    while threading.active_count() > 1 and time.monotonic() < deadline:
        time.sleep(0.001)
    return threading.active_count()


def runs_with_a_fault():
    for operation in count(1):
        injector.countdown, injector.struck = operation, False
        ending = ending_of_job()
        injector.countdown = None
        if not injector.struck:
            return
        yield {
            "operation": operation,
            "ending": ending,
            "left": os.listdir(TARGET.parent) + os.listdir(TEMP),
            "threads": threads_that_stay(),
            "most_at_once": injector.most_at_once,
        }


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    ending_of_job()  # So that late imports, which open files too, are done.
    shutil.rmtree(TARGET)
    counting, injector = threading.Lock(), Injector()
    sys.addaudithook(injector)
    print(json.dumps(list(runs_with_a_fault())))
