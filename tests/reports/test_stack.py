"""`stack()`."""

import asyncio
import sys
import threading

from goerr import Chan, defer, go, goexit, gofunc, panic, recover, run, scope
from goerr._crash.all_stacks import format_goroutines
from goerr.runtime import getg, stack
from tests.reports.reading import functions, goroutines
from tests.support import run_program


def section_with(name, text):
    [section] = [part for part in goroutines(text) if name in functions(part)]
    return section


def test_the_stack_names_the_goroutine_its_frames_and_its_creator():
    @gofunc
    def work():
        return getg().id, stack(), sys._getframe().f_lineno

    handle, created_at = go(work), sys._getframe().f_lineno
    number, text, line = handle.result()
    assert text == (
        f"goroutine {number} [running]:\n"
        f"{__name__}.{work.__qualname__}(...)\n\t{__file__}:{line}\n"
        f"created by {__name__}.{sys._getframe().f_code.co_name} in goroutine {getg().id}\n"
        f"\t{__file__}:{created_at}\n"
    )


def test_a_handler_sees_down_to_the_panic_site_even_after_recovering():
    seen = []

    def handler():
        recover()
        seen.append(stack())

    def site():
        panic("boom")

    @gofunc
    def work():
        defer(lambda: seen.append(stack()))
        defer(handler)
        seen.append(sys._getframe().f_lineno + 1)
        site()

    run(work)
    line, during, after = seen
    assert functions(during) == ["handler", "site", "work"]
    assert during.endswith(f"work(...)\n\t{__file__}:{line}\n")
    assert functions(after) == ["<lambda>", "work"]


def test_a_handler_sees_every_panic_under_way():
    seen = []

    def handler():
        recover()
        seen.append(stack())

    def replace():
        panic("second")

    def site():
        panic("first")

    def cleanup():
        with scope():
            defer(handler)
            defer(replace)
            site()

    @gofunc
    def work():
        defer(cleanup)
        goexit()

    go(work).result()
    assert functions(seen[0]) == ["handler", "replace", "site", "cleanup", "work"]


async def test_an_async_handler_sees_the_panic_site_and_no_frame_of_the_loop():
    seen = []

    async def handler():
        recover()
        await asyncio.sleep(0)
        seen.append(stack())

    async def site():
        await asyncio.sleep(0)
        panic("boom")

    @gofunc
    async def work():
        defer(handler)
        await site()

    await go(work)
    assert functions(seen[0]) == ["handler", "site", "work"]


def test_all_adds_threads_whoever_started_them():
    arrived, done = threading.Barrier(3), threading.Event()

    def ours():
        arrived.wait()
        done.wait()

    @gofunc
    def foreign():
        arrived.wait()
        done.wait()

    with scope():
        thread = threading.Thread(target=foreign)
        thread.start()
        defer(thread.join)
        defer(go(ours).result)
        defer(done.set)
        arrived.wait()
        own, everything = stack(), stack(all=True)

    assert len(goroutines(own)) == 1
    assert everything.startswith(f"goroutine {getg().id} [running]:\n")
    assert "created by" in section_with("ours", everything)
    assert "created by" not in section_with("foreign", everything)


def test_all_adds_a_thread_that_runs_only_the_standard_library(tmp_path):
    source = """
        import threading
        from goerr.runtime import stack

        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(stack(all=True))
    """
    _, other = goroutines(run_program(tmp_path, source).stdout)
    assert functions(other)[-1] == "_bootstrap"


async def test_all_adds_tasks_whoever_started_them_and_from_any_thread():
    done = asyncio.Event()

    @gofunc
    async def ours():
        await done.wait()

    async def foreign():
        await done.wait()

    tasks = go(ours), asyncio.create_task(foreign())
    await asyncio.sleep(0)
    views = stack(all=True), await asyncio.to_thread(stack, all=True)
    done.set()
    await asyncio.gather(*tasks)

    for text in views:
        assert functions(section_with("ours", text)) == ["wait", "ours"]
        assert " [waiting]:" in section_with("foreign", text)
    assert ".foreign(" not in stack(all=True)


async def test_chosen_goroutines_are_shown_with_the_channel_call_that_they_wait_in():
    ids = []

    async def wait_in(call, *args):
        ids.append(getg().id)
        await call(*args)

    calls = [Chan().recv_async], [Chan().send_async, 1], [asyncio.Event().wait]
    tasks = [go(wait_in, *call) for call in calls]
    await asyncio.sleep(0)
    everything, chosen = stack(all=True), format_goroutines(ids[1:])
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)

    assert f"goroutine {ids[0]} [chan receive]:" in everything
    assert [section.partition("\n")[0] for section in goroutines(chosen)] == [
        f"goroutine {ids[1]} [chan send]:",
        f"goroutine {ids[2]} [waiting]:",
    ]


def test_a_task_that_blocks_its_loop_is_shown_once_with_the_frames_that_block():
    def block():
        return go(stack, all=True).result()

    async def main():
        return block()

    text = run(main)
    [section] = [part for part in goroutines(text) if part.startswith("goroutine 1 [runnable]")]
    assert functions(section)[-2:] == ["block", "main"]


def test_all_is_safe_while_other_threads_start_and_end_calls_and_tasks(tmp_path):
    source = """
        import asyncio, gc, sys
        from goerr import go, run
        from goerr.runtime import stack

        sys.setswitchinterval(1e-6)
        gc.set_threshold(5)

        async def main():
            for _ in range(10):
                looking = go(stack, all=True)
                while not looking.done():
                    await go(asyncio.sleep, 0)
                print("goroutine 1 [" in looking.result(), gc.isenabled())

        run(main)
    """
    finished = run_program(tmp_path, source)
    assert (finished.returncode, finished.stdout) == (0, "True True\n" * 10)
