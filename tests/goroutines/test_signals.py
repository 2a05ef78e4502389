"""Real SIGINT and SIGTERM."""

import signal

import pytest

from tests.goroutines.helpers import posix_only
from tests.support import path as path

pytestmark = posix_only

both_signals = pytest.mark.parametrize(
    ("name", "status"), [("SIGINT", -signal.SIGINT), ("SIGTERM", 143)]
)


@both_signals
def test_a_signal_unwinds_a_sync_main_and_its_children(program, name, status):
    done = program(f"""
        everyone = threading.Barrier(3)

        @gofunc
        def child(group):
            defer(say, "child's defer")
            everyone.wait()
            group.sleep(60)

        @gofunc
        def main():
            defer(say, "main's defer")
            with Group(limit=2) as group:
                for _ in range(10):
                    group.go(child, group)
                go(lambda: (everyone.wait(), os.kill(os.getpid(), signal.{name})))
                block()

        run(main)
        """)
    assert (done.returncode, done.said) == (status, ["child's defer"] * 2 + ["main's defer"])


@both_signals
@pytest.mark.parametrize("mode", "01")
def test_no_thread_starts_while_deferred_calls_hold_the_signal_up(program, name, status, mode):
    done = program(
        f"""
        from concurrent.futures import wait

        running, unwinding = threading.Event(), threading.Event()

        @gofunc
        def body(group):
            group.go(lambda: (running.set(), unwinding.wait()))
            queued = group.go(say, "started too late")
            defer(lambda: (unwinding.set(), wait([queued]), say("deferred")))
            running.wait()
            signal.raise_signal(signal.{name})

        def main():
            with Group(limit=1) as group:
                body(group)

        run(main)
        """,
        GOERR_OPEN_CODE=mode,
    )
    assert (done.returncode, done.said) == (status, ["deferred"])


@both_signals
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_a_signal_unwinds_an_async_main_and_its_children(program, name, status, loop):
    pytest.importorskip(loop)
    done = program(f"""
        import {loop}
        asyncio.events.new_event_loop = {loop}.new_event_loop
        started = threading.Event()

        async def clean(who):
            for _ in range(5):
                await asyncio.sleep(0)
            say(who)

        @gofunc
        def thread(group):
            defer(say, "thread")
            started.set()
            group.sleep(60)

        @gofunc
        async def task():
            defer(clean, "task")
            started.wait()
            os.kill(os.getpid(), signal.{name})
            await forever()

        @gofunc
        async def middle():
            defer(clean, "middle")
            async with Group(limit=2) as group:
                group.go(thread, group)
                first = group.go(task)
                for _ in range(10):
                    group.go(task)
                    group.go(say, "started late")
                await first

        @gofunc
        async def main():
            defer(clean, "main")
            async with Group() as group:
                await group.go(middle)

        run(main)
        """)
    assert done.returncode == status, done.stderr
    assert (sorted(done.said[:2]), done.said[2:]) == (["task", "thread"], ["middle", "main"])


@both_signals
def test_no_task_starts_after_a_signal_even_in_the_same_turn_of_the_loop(program, name, status):
    done = program(f"""
        async def child(n):
            say(n)
            signal.raise_signal(signal.{name})

        async def main():
            async with Group() as group:
                for n in range(5):
                    group.go(child, n)

        run(main)
        """)
    assert (done.returncode, done.said) == (status, ["0"])


def test_a_signal_reaches_a_thread_group_that_blocks_an_async_main(program):
    done = program("""
        async def main():
            with Group() as group:
                group.go(lambda: (os.kill(os.getpid(), signal.SIGTERM), group.sleep(60)))
            say("went on")

        run(main)
        """)
    assert (done.returncode, done.said) == (143, [])


def test_a_program_that_handles_sigterm_keeps_it(program):
    done = program("""
        async def main():
            signal.raise_signal(signal.SIGTERM)
            await asyncio.sleep(0)

        signal.signal(signal.SIGTERM, lambda *_: say("handled"))
        run(signal.raise_signal, signal.SIGTERM)
        run(main)
        """)
    assert (done.returncode, done.said) == (0, ["handled"] * 2)


@pytest.mark.parametrize(("kind", "then"), [("", "int"), ("async ", "forever")])
@pytest.mark.parametrize("mode", "01")
def test_a_panic_that_sigterm_hides_is_printed(program, kind, then, mode):
    done = program(
        f"""
        @gofunc
        {kind}def main():
            defer({then})
            defer(signal.raise_signal, signal.SIGTERM)
            panic("hidden")

        run(main)
        """,
        GOERR_OPEN_CODE=mode,
    )
    assert done.returncode == 143
    assert done.stderr.startswith("panic: hidden\n") and done.stderr.count("panic: ") == 1


def test_a_second_ctrl_c_stops_the_wait_of_every_thread_group(program):
    done = program("""
        def stubborn(group):
            os.kill(os.getpid(), signal.SIGINT)
            try:
                group.sleep(60)
            finally:
                say("cancelled")
                os.kill(os.getpid(), signal.SIGINT)
                block()

        def main():
            with Group() as outer, Group() as inner:
                outer.go(block)
                inner.go(stubborn, inner)

        run(main)
        """)
    assert (done.returncode, done.said) == (-signal.SIGINT, ["cancelled"])


@pytest.mark.parametrize("runner", ["run(main)", "asyncio.run(main())"])
def test_a_second_ctrl_c_stops_the_wait_of_every_task_group(program, runner):
    done = program(f"""
        async def second_ctrl_c():
            try:
                os.kill(os.getpid(), signal.SIGINT)
                await forever()
            finally:
                asyncio.get_running_loop().call_later(0, signal.raise_signal, signal.SIGINT)
                await forever()

        async def main():
            started = threading.Barrier(3)
            async with Group() as outer, Group() as inner:
                for group in outer, inner:
                    group.go(lambda: (started.wait(), block()))
                started.wait()
                inner.go(second_ctrl_c)

        {runner}
        """)
    assert done.returncode == -signal.SIGINT, done.stderr


def test_a_group_that_cleans_up_after_one_ctrl_c_still_waits(program):
    done = program("""
        async def interrupted():
            signal.raise_signal(signal.SIGINT)
            await forever()

        async def clean_up():
            async with asyncio.timeout(0), Group() as group:
                started = threading.Event()
                group.go(lambda: (started.set(), time.sleep(0.05), say("waited for")))
                started.wait()

        try:
            asyncio.run(interrupted())
        except KeyboardInterrupt:
            say(type(catch(asyncio.run, clean_up())[1]).__name__)
        """)
    assert done.said == ["waited for", "TimeoutError"], done.stderr


def test_a_child_that_fails_after_the_wait_was_stopped_is_printed(program):
    done = program("""
        gate, started = threading.Event(), threading.Event()
        try:
            with Group() as group:
                child = group.go(lambda: (started.set(), gate.wait(), panic("late")))
                started.wait()
                try:
                    signal.raise_signal(signal.SIGINT)
                finally:
                    signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            gate.set()
            child.exception()
        """)
    assert done.returncode == 0 and done.stderr.startswith("panic: late\n")


TRIO_MAIN = """
        import trio

        async def close(who):
            await trio.sleep(0)
            say(who)

        @gofunc
        async def child():
            defer(close, "child")
            {in_child}
            await trio.sleep_forever()

        @gofunc
        async def main():
            defer(close, "main")
            async with trio.open_nursery() as nursery:
                nursery.start_soon(child)

        def terminate():
            os.kill(os.getpid(), signal.SIGTERM)

        def in_the_scheduler():
            trio.lowlevel.current_trio_token().run_sync_soon(terminate)

        {before}
        run(trio.run, main)
"""


@pytest.mark.parametrize(
    ("in_child", "before"),
    [
        ("terminate()", ""),
        ("threading.Timer(0.05, terminate).start()", ""),
        ("in_the_scheduler()", "signal.signal(signal.SIGINT, signal.SIG_IGN)"),
    ],
)
def test_sigterm_unwinds_a_main_that_trio_runs(program, in_child, before):
    done = program(TRIO_MAIN.format(in_child=in_child, before=before))
    assert (done.returncode, done.said, done.stderr) == (143, ["child", "main"], "")


def test_a_trio_task_that_fails_as_sigterm_unwinds_it_is_printed(program):
    in_child = "defer(panic, 'cleanup failed'); in_the_scheduler()"
    done = program(TRIO_MAIN.format(in_child=in_child, before=""))
    assert (done.returncode, done.said) == (143, ["child", "main"])
    assert "cleanup failed" in done.stderr


def test_a_signal_while_run_cancels_leftover_tasks_does_not_hide_the_panic(program):
    done = program("""
        async def leftover():
            try:
                await forever()
            finally:
                asyncio.get_running_loop().call_soon(signal.raise_signal, signal.SIGTERM)
                await forever()

        async def main():
            go(leftover)
            await asyncio.sleep(0)
            panic("boom")

        run(main)
        """)
    assert done.returncode == 143 and done.stderr.startswith("panic: boom\n")


def test_a_signal_that_lands_on_another_thread_reaches_an_idle_async_main(program):
    done = program("""
        def signal_this_thread():
            time.sleep(0.05)  # Until the loop has nothing to do.
            signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

        async def main():
            go(signal_this_thread)
            await asyncio.sleep(10)

        began = time.monotonic()
        atexit.register(lambda: say("woken early:", time.monotonic() - began < 10))
        run(main)
        """)
    assert (done.returncode, done.said) == (143, ["woken early: True"])


@both_signals
def test_a_panic_that_follows_a_signal_before_the_next_await_is_printed(program, name, status):
    done = program(f"""
        async def main():
            signal.raise_signal(signal.{name})
            panic("commit failed")

        run(main)
        """)
    assert (done.returncode, done.stderr.count("panic: commit failed\n")) == (status, 1)


@both_signals
def test_a_signal_that_lands_in_a_go_task_unwinds_a_sync_main(program, name, status):
    done = program(f"""
        async def busy():
            signal.raise_signal(signal.{name})

        @gofunc
        async def serve():
            defer(say, "serve")
            go(busy)
            await forever()

        @gofunc
        def main():
            defer(say, "main")
            asyncio.run(serve())

        run(main)
        """)
    assert (done.returncode, done.said) == (status, ["serve", "main"]), done.stderr


@pytest.mark.parametrize(
    ("sender", "call"),
    [("ch.send", "done"), ("ch.send", "remove_done_callback"), ("ch.send_async", "done")],
)
def test_a_signal_that_cancels_a_receiver_as_it_is_woken_ends_main(program, sender, call):
    done = program(f"""
        def signal_after(frame, event, function):
            is_waking = frame.f_code.co_filename.endswith(("waiters.py", "cpython.py"))
            if event == "c_return" and is_waking and function.__name__ == "{call}":
                sys.setprofile(None)
                signal.raise_signal(signal.SIGTERM)

        @gofunc
        async def main():
            defer(say, "unwound")
            ch = Chan()
            async with Group() as group:
                asyncio.get_running_loop().call_soon(group.go, {sender}, 1)
                sys.setprofile(signal_after)
                await ch.recv_async()
                await forever()

        run(main)
        """)
    assert (done.returncode, done.said, done.stderr) == (143, ["unwound"], "")


def test_a_signal_that_lands_as_an_async_group_starts_a_thread_ends_the_block(program):
    done = program("""
        def signal_in(frame, event, _):
            if event == "call" and frame.f_code.co_name == "call_sheltered":
                sys.setprofile(None)
                signal.raise_signal(signal.SIGTERM)

        async def serve():
            async with Group(limit=1) as group:
                sys.setprofile(signal_in)
                group.go(say, "started")

        run(lambda: asyncio.run(serve()))
        """)
    assert (done.returncode, done.said) == (143, []), done.stderr
