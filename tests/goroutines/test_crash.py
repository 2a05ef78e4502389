"""How a process ends, seen from outside it."""

import gzip

import pytest

from tests.goroutines.helpers import posix_only
from tests.reports.crashing import UNFLUSHED, assert_flushed, assert_one_report
from tests.support import path as path
from tests.support import python


@pytest.mark.parametrize(
    ("start", "others"),
    [("go(panic, 'boom')", []), ("go(task)", []), ("panic('boom')", ["unwound"])],
)
def test_a_crash_runs_atexit_and_flushes_and_only_run_unwinds_other_tasks(
    program, tmp_path, start, others
):
    done = program(f"""{UNFLUSHED}
        atexit.register(lambda: print("atexit sees it open:", not plain.closed))

        async def task():
            panic("boom")

        async def bystander():
            try:
                await forever()
            finally:
                say("unwound")

        async def main():
            go(bystander)
            await asyncio.sleep(0)
            {start}
            await forever()

        run(main)
        """)
    assert_one_report(done)
    assert_flushed(done, tmp_path)
    assert done.said == [*others, "printed", "atexit sees it open: True"]


@pytest.mark.parametrize("mode", "01")
def test_a_parent_cannot_recover_a_goroutines_panic(program, mode):
    done = program(
        """
        @gofunc
        def child():
            defer(say, "child's defer")
            panic("boom")

        @gofunc
        def main():
            defer(lambda: say("recovered", recover()))
            go(child).result()

        run(main)
        """,
        GOERR_OPEN_CODE=mode,
    )
    assert_one_report(done)
    assert done.said == ["child's defer"]
    assert "\n__main__.child(...)\n" in done.stderr
    assert "\ncreated by __main__.main in goroutine 1\n" in done.stderr


def test_goroutines_that_crash_at_once_give_one_report(program):
    done = program("""
        together = threading.Barrier(8)
        for _ in range(8):
            go(lambda: (together.wait(), panic("boom")))
        block()
        """)
    assert_one_report(done)


def test_the_status_is_2_when_main_returns_during_the_crash(program):
    done = program("""
        reporting = threading.Event()
        atexit.register(say, "atexit")

        class Boom:
            def __str__(self):
                reporting.set()
                threading.main_thread().join()
                return "boom"

        go(panic, Boom())
        reporting.wait()
        """)
    assert_one_report(done)
    assert done.said == ["atexit"]


def test_the_status_is_2_when_main_is_already_running_atexit_handlers(program):
    done = program("""
        exiting, reporting = threading.Event(), threading.Event()
        atexit.register(say, "atexit")
        atexit.register(lambda: (exiting.set(), reporting.wait()))

        class Boom:
            def __str__(self):
                reporting.set()
                return "boom"

        go(lambda: (exiting.wait(), panic(Boom())))
        """)
    assert_one_report(done)
    assert done.said == ["atexit"]


def test_a_main_that_has_run_its_atexit_handlers_waits_for_a_slow_report(program):
    done = program("""
        exiting, reporting = threading.Event(), threading.Event()
        atexit.register(lambda: (exiting.set(), reporting.wait()))

        class Slow:
            def __str__(self):
                reporting.set()
                time.sleep(1.5)  # Longer than main waits for a goroutine that is only unwinding.
                return "boom"

        go(lambda: (exiting.wait(), panic(Slow())))
        """)
    assert_one_report(done)


def test_the_status_is_2_when_main_returns_while_a_panic_runs_its_defers(program):
    done = program("""
        atexit._clear()  # Or coverage would stop measuring before the part under test.
        unwinding = threading.Event()

        @gofunc
        def child():
            defer(time.sleep, 0.05)
            defer(threading.main_thread().join)
            defer(unwinding.set)
            panic("boom")

        go(child)
        unwinding.wait()
        """)
    assert_one_report(done)


def test_an_atexit_handler_that_crashes_in_turn_changes_nothing(program):
    done = program("""
        atexit.register(runtime.fatal, "again")
        run(panic, "boom")
        """)
    assert_one_report(done)


@pytest.mark.parametrize("start", ["go(task)", "goexit()", "panic('boom')"])
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_an_atexit_handler_may_run_an_event_loop(program, loop, start):
    pytest.importorskip(loop)
    done = program(f"""
        import {loop}
        asyncio.events.new_event_loop = {loop}.new_event_loop
        atexit.register(lambda: say(asyncio.run(asyncio.sleep(0, "closed"))))

        async def task():
            panic("boom")

        async def main():
            {start}
            await forever()

        run(main)
        """)
    assert (done.returncode, done.said) == (2, ["closed"]), done.stderr


@posix_only
def test_a_signal_does_not_cut_a_crash_short(program):
    done = program("""
        class Boom:
            def __str__(self):
                signal.raise_signal(signal.SIGINT)
                signal.raise_signal(signal.SIGTERM)
                return "boom"

        run(panic, Boom())
        """)
    assert_one_report(done)


def test_fatal_in_a_finalizer_after_the_atexit_handlers_still_ends_the_process(program):
    done = program("""
        class Last:
            def __del__(self):
                runtime.fatal("late")

        go(int).result()
        atexit.register(lambda last: None, Last())
        """)
    assert (done.returncode, done.stderr.partition("\n")[0]) == (2, "fatal error: late")


def test_a_crash_needs_no_new_thread(program, tmp_path):
    done = program(f"""{UNFLUSHED}
        def refuse(thread):
            raise RuntimeError("can't start new thread")

        threading.Thread.start = refuse
        run(panic, "boom")
        """)
    assert_one_report(done)
    assert_flushed(done, tmp_path)


def test_a_compressed_file_can_be_read_up_to_the_crash(program, tmp_path):
    program("""
        import gzip
        packed = gzip.open("packed.gz", "wt")
        packed.write("written")
        run(panic, "boom")
        """)
    with gzip.open(tmp_path / "packed.gz") as packed:
        assert packed.read(7) == b"written"


def test_a_report_survives_a_stderr_that_cannot_encode_it(program):
    assert_one_report(program("run(panic, 'caf\\xe9')", PYTHONIOENCODING="ascii"), "panic: caf\\")


@pytest.mark.parametrize(
    "sabotage",
    ["sys.stdout = sys.stderr = None", "sys.stderr.close()"],
)
def test_a_report_goes_to_descriptor_2_when_stderr_is_gone(program, sabotage):
    assert_one_report(program(f"{sabotage}; go(panic, 'boom').result()"))


def test_a_report_goes_through_a_stderr_that_has_only_write(program):
    done = program("""
        class StandIn:
            def write(self, text):
                os.write(1, text.encode())

        sys.stderr = StandIn()
        go(panic, "boom").result()
        """)
    assert (done.returncode, done.stderr) == (2, "")
    assert done.stdout.startswith("panic: boom\n\ngoroutine 2 [running]:\n")


def test_fatal_flushes_but_runs_no_handler(program, tmp_path):
    done = program(f"""{UNFLUSHED}
        atexit.register(say, "atexit")
        set_crash_handler(say)
        runtime.fatal("broken")
        """)
    assert (done.returncode, done.said) == (2, ["printed"])
    assert done.stderr.startswith("fatal error: broken\n")
    assert_flushed(done, tmp_path)


def test_a_normal_exit_flushes_for_the_goroutines_that_it_abandons(program, tmp_path):
    done = program("""
        written = threading.Event()

        def writer():
            with open("plain.txt", "w") as plain:
                plain.write("written")
                written.set()
                block()

        go(writer)
        written.wait()
        """)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "plain.txt").read_text() == "written"


def test_the_search_for_open_files_does_not_disturb_a_busy_goroutine(program):
    done = program("""
        def build_tuples():
            while True:
                tuple(number for number in range(1000))

        sys.setswitchinterval(1e-4)
        much_to_search = [[] for _ in range(200_000)]
        go(build_tuples)
        go(build_tuples)
        """)
    assert (done.returncode, done.stderr) == (0, "")


@posix_only
def test_a_goroutine_that_is_stuck_in_a_write_does_not_hold_up_a_normal_exit(program):
    done = program("""
        reader, writer = os.pipe()
        go(lambda: open(writer, "wb").write(bytes(10**7)))
        os.read(reader, 1)
        """)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("code", "status", "stderr"), [("3", 3, ""), ("None", 0, ""), ("'bye'", 1, "bye\n")]
)
@pytest.mark.parametrize("child", ["sys.exit", "leave"])
def test_system_exit_in_a_goroutine_ends_the_process(program, child, code, status, stderr):
    done = program(f"""
        async def leave(code):
            sys.exit(code)

        async def main():
            go({child}, {code})
            await forever()

        atexit.register(print, "atexit")
        run(main)
        """)
    assert (done.returncode, done.stderr, done.said) == (status, stderr, ["atexit"])


@pytest.mark.parametrize("code", [0xC0000005, -(2**31) - 2, 2**70])
def test_a_status_too_large_for_the_system_is_cut_down_as_sys_exit_does(program, code):
    done = program(f"go(sys.exit, {code}).result()")
    assert done.returncode == python("-c", f"raise SystemExit({code})").returncode != 0


@pytest.mark.parametrize("kind", ["", "async "])
def test_a_goexit_that_a_task_group_has_wrapped_still_ends_main(program, kind):
    done = program(f"""
        {kind}def main():
            raise BaseExceptionGroup("from a task group", [Goexit()])

        run(main)
        """)
    assert done.returncode == 2 and "deadlock!" in done.stderr


@pytest.mark.parametrize("start", ["run(main)", "go(run, main).result()"])
@pytest.mark.parametrize("kind", ["", "async "])
def test_goexit_in_main_waits_for_the_others_and_then_fails(program, kind, start):
    done = program(f"""
        {kind}def main():
            go(lambda: (time.sleep(0.05), say("other")))
            goexit()

        {start}
        """)
    assert (done.returncode, done.said) == (2, ["other"])
    assert done.stderr == "fatal error: no goroutines (main called runtime.Goexit) - deadlock!\n"


def test_none_restores_the_crash(program):
    done = program("""
        set_crash_handler(lambda exception, report: say("handled"))
        go(panic, "first").exception()
        set_crash_handler(None)
        go(panic, "boom").exception()
        """)
    assert_one_report(done)
    assert done.said == ["handled"]


@pytest.mark.parametrize("start", ["go(panic, 'boom').exception()", "run(panic, 'boom')"])
def test_a_crash_handler_that_fails_crashes_with_both_errors(program, start):
    done = program(f"""
        set_crash_handler(lambda exception, report: panic("in the handler"))
        {start}
        """)
    assert done.returncode == 2
    assert done.stderr.startswith("panic: boom\n\tpanic: in the handler\n")


def test_a_crash_handler_can_choose_the_status(program):
    done = program("""
        set_crash_handler(lambda exception, report: sys.exit(70))
        go(panic, "boom").exception()
        """)
    assert (done.returncode, done.stderr) == (70, "")


@posix_only
def test_a_forked_child_waits_for_none_of_its_parents_goroutines(program):
    done = program(
        """
        def main():
            with Group() as group:
                group.go(group.sleep, 60)
                if pid := os.fork():
                    say(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                    group.cancel()
                    return
            say(go(str, "forked").result())
            goexit()

        go(block)
        run(main)
        """,
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )
    assert (done.returncode, done.said) == (0, ["forked", "2"])


def test_a_broken_channel_is_no_crash_unless_it_replaces_another_panic(program):
    done = program("""
        async def task():
            raise ChanBroken

        async def main():
            [ended], _ = await asyncio.wait([go(task)])
            say(type(ended.exception()).__name__)

        @gofunc
        def failing():
            defer(panic, ChanBroken)
            panic("boom")

        say(type(go(panic, ChanBroken).exception()).__name__)
        say(go(panic, errors.wrap(ChanBroken("broken"), "read")).exception())
        run(main)
        go(failing).exception()
        """)
    assert done.said == ["ChanBroken", "read: broken", "ChanBroken"]
    assert done.returncode == 2 and done.stderr.startswith("panic: boom\n\tpanic: ChanBroken")


def test_run_loads_asyncio_for_an_async_main():
    source = "import goerr\nasync def main(): return 7\nprint(goerr.run(main))"
    assert python("-c", source).stdout == "7\n"


def test_import_loads_nothing_heavy_and_changes_no_global_state():
    source = """if True:
        import atexit, gc, signal, sys, threading, warnings

        def state():
            handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
            hooks = sys.excepthook, sys.unraisablehook, threading.excepthook, sys.gettrace()
            lists = [*sys.meta_path, *gc.callbacks, *warnings.filters, *threading.enumerate()]
            return handlers, hooks, lists, atexit._ncallbacks()

        before, loaded = state(), set(sys.modules)
        import goerr, goerr.testing
        heavy = {"asyncio", "logging", "concurrent.futures", "multiprocessing", "pytest"}
        print(state() == before, heavy & (set(sys.modules) - loaded))
        """
    assert python("-c", source).stdout == "True set()\n"


@pytest.mark.parametrize(("code", "status"), [(0, 2), (7, 7)])
def test_a_goroutine_that_exits_as_it_is_cancelled_does_not_hide_mains_panic(program, code, status):
    done = program(f"""
        @gofunc
        async def watcher():
            defer(sys.exit, {code})
            await forever()

        async def main():
            go(watcher)
            await asyncio.sleep(0)
            panic("boom")

        run(main)
        """)
    assert (done.returncode, done.stderr.count("main had failed: boom\n")) == (status, 1)


@posix_only
def test_a_goroutine_that_is_unwinding_crashes_a_forked_worker_that_is_just_ending(program):
    done = program("""
        import multiprocessing

        @gofunc
        def fails(unwinding):
            defer(time.sleep, 0.1)
            defer(unwinding.set)
            panic("boom")

        def work():
            go(fails, unwinding := threading.Event())
            unwinding.wait()

        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
        say(worker.exitcode)
        """)
    assert (done.said, done.stderr.count("panic: boom\n")) == (["2"], 1)


def test_a_program_ends_although_a_generator_is_suspended_inside_a_group(program):
    done = program("""
        def pages():
            with Group() as group:
                yield group.go(time.sleep, 1000)

        child = next(source := pages())
        while not child.running():
            time.sleep(0.001)
        say("ending")
        """)
    assert (done.returncode, done.said, done.stderr) == (0, ["ending"], "")
