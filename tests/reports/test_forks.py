"""A forked child leaves its parent's things alone, and no worker outlives a crash."""

import pytest

from tests.goroutines.helpers import posix_only
from tests.reports.crashing import UNFLUSHED, assert_flushed, assert_one_report
from tests.support import path as path
from tests.support import run_program

pytestmark = posix_only

FORKING = """
        import multiprocessing
        forking = multiprocessing.get_context("fork")

        def status_of_child(job):
            if (pid := os.fork()) == 0:
                job()
                sys.exit()
            return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
"""


@pytest.fixture(autouse=True)
def allow_forks_beside_threads(monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", "ignore::DeprecationWarning")


@pytest.mark.parametrize(
    ("job", "status", "heading"),
    [
        ("go(panic, 'boom').result()", 2, "panic: boom\n"),
        ("runtime.fatal('boom')", 2, "fatal error: boom\n"),
        ("go(sys.exit, 'boom').result()", 1, "boom\n"),
    ],
)
def test_a_child_runs_no_handler_and_flushes_nothing(program, tmp_path, job, status, heading):
    done = program(f"""{UNFLUSHED}{FORKING}
        atexit.register(say, "atexit")
        sys.stderr.write("half a line")
        say(status_of_child(lambda: {job}))
        plain.close()
        """)
    assert sorted(done.said) == [str(status), "atexit", "printed"]
    assert done.stderr.startswith(heading) and done.stderr.count("half a line") == 1
    assert_flushed(done, tmp_path)


def test_a_panic_that_leaves_run_and_a_child_is_a_crash_of_that_child_alone(program, tmp_path):
    done = program(f"""{UNFLUSHED}{FORKING}
        atexit.register(say, "atexit")
        sys.stdout.flush()  # Python itself flushes this one before it calls the hook.
        say(status_of_child(lambda: run(panic, "boom")))
        plain.close()
        """)
    assert done.said == ["printed", "2", "atexit"] and done.stderr.startswith("panic: boom\n")
    assert_flushed(done, tmp_path)


@pytest.mark.parametrize(("method", "own"), [("fork", ""), ("forkserver", ""), ("spawn", "child")])
def test_a_child_of_multiprocessing_may_import_goerr_late(tmp_path, method, own):
    source = f"""
        import multiprocessing, tempfile, os

        def worker():
            import goerr

            own = open("own.txt", "w")
            own.write("child")
            goerr.go(goerr.panic, "boom").result()

        if __name__ == "__main__":
            scratch = tempfile.TemporaryDirectory()
            with open("ledger.txt", "w") as ledger:
                ledger.write("pay 100")
                child = multiprocessing.get_context({method!r}).Process(target=worker)
                child.start()
                child.join()
            print(child.exitcode, os.path.isdir(scratch.name))
    """
    done = run_program(tmp_path, source)
    assert done.stdout == "2 True\n" and done.stderr.startswith("panic: boom\n")
    assert (tmp_path / "ledger.txt").read_text() == "pay 100"
    assert (tmp_path / "own.txt").read_text() == own  # A spawned child has copied nothing.


def test_a_child_that_crashes_tells_the_hook_and_spares_its_parents_workers(program):
    done = program(f"""{FORKING}
        sys.excepthook = lambda kind, exception, traceback: say("hook", exception)
        with forking.Pool(1) as pool:
            worker = pool.apply(os.getpid)
            say(status_of_child(lambda: go(panic, "boom").result()))
            say(pool.apply_async(os.getpid).get(30) == worker)
        """)
    assert done.said == ["hook boom", "2", "True"]


def test_a_child_can_crash_although_its_parent_was_reading_stacks_at_the_fork(program):
    done = program(
        f"""{FORKING}
        from goerr._crash.all_stacks import format_goroutines
        reading = threading.Event()

        class SlowIds:
            def __contains__(self, number):
                reading.set()
                block()

        go(format_goroutines, SlowIds())
        reading.wait()
        say(status_of_child(lambda: go(panic, "boom").result()))
        """,
        GOTRACEBACK="all",
    )
    assert done.said == ["2"] and "\ngoroutine 1 [" in done.stderr


def test_a_child_that_is_forked_during_a_crash_can_crash_by_itself(program):
    done = program(f"""{FORKING}
        atexit.register(lambda: say(status_of_child(lambda: runtime.fatal("in the child"))))
        run(panic, "boom")
        """)
    assert done.said == ["2"] and "fatal error: in the child\n" in done.stderr


@pytest.mark.parametrize("kind", ["", "async "])
def test_a_child_has_the_default_signal_handlers_from_its_first_moment(program, kind):
    done = program(f"""{FORKING}
        def handlers():
            say(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
            say(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL)
            os._exit(0)

        {kind}def main():
            status_of_child(handlers)
            for _ in range(10):
                child = forking.Process(target=time.sleep, args=(5,))
                child.start()
                child.terminate()
                child.join()
                say(child.exitcode)
            signal.raise_signal(signal.SIGTERM)

        run(main)
        """)
    assert (done.returncode, done.said) == (143, ["True"] * 2 + ["-15"] * 10)


def test_a_sigterm_that_reaches_the_parent_during_a_fork_is_not_lost(program):
    done = program(f"""{FORKING}
        os.register_at_fork(before=lambda: signal.raise_signal(signal.SIGTERM))

        def main():
            status_of_child(lambda: os._exit(0))
            time.sleep(30)

        run(main)
        """)
    assert (done.returncode, done.stderr) == (143, "")


@pytest.mark.parametrize("crash", ["run(panic, 'boom')", "runtime.fatal('boom')"])
@pytest.mark.parametrize(
    "start",
    [
        "pool = ProcessPoolExecutor(2, forking); pool.submit(int).result()",
        "pool = forking.Pool(2); pool.apply(int)",
        "forking.Process(target=time.sleep, args=(90,)).start()",
    ],
)
def test_no_worker_outlives_a_crash(program, start, crash):
    # A worker that lived on would hold our pipes open, and the wait would time out.
    done = program(f"""
        atexit.register(say, "the oldest handler")
        {FORKING}
        from concurrent.futures import ProcessPoolExecutor
        {start}
        {crash}
        """)
    if "fatal" in crash:
        assert (done.returncode, done.said) == (2, [])
    else:
        assert_one_report(done)
        assert done.said == ["the oldest handler"]


def test_a_crash_asks_a_worker_to_stop_so_that_its_defers_run(program):
    done = program(f"""{FORKING}
        started = forking.Event()

        @gofunc
        def work():
            defer(say, "worker's defer")
            started.set()
            block()

        forking.Process(target=run, args=(work,)).start()
        started.wait()
        run(panic, "boom")
        """)
    assert_one_report(done)
    assert done.said == ["worker's defer"]


def test_a_worker_that_is_half_started_at_the_crash_does_not_outlive_it(program):
    done = program(f"""{FORKING}
        forked, reported = threading.Event(), threading.Event()
        sys.excepthook = lambda *details: reported.set()

        def delay_the_start():
            forked.set()
            reported.wait()
            time.sleep(0.05)

        def crash_while_starting_a_worker():
            os.register_at_fork(after_in_parent=delay_the_start)
            go(forking.Process(target=lambda: (time.sleep(3), say("outlived"))).start)
            forked.wait()
            run(panic, "boom")

        say(status_of_child(crash_while_starting_a_worker))
        """)
    assert done.said == ["2"]
