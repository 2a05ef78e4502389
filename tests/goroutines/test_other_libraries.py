"""anyio, trio, gevent and greenlet."""

import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import greenlet
import pytest

from goerr import Group, UsageError, catch, defer, go, gofunc, panic
from goerr.runtime import getg
from tests.goroutines.helpers import forever, turns
from tests.support import run_program


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_cancelled_scope_finishes_all_its_deferred_awaits(backend):
    log = []

    async def clean(name):
        for _ in range(3):
            await anyio.sleep(0)
        log.append(name)

    @gofunc
    async def work(scope):
        defer(clean, "second")
        defer(clean, "first")
        scope.cancel()
        await anyio.sleep_forever()

    async def main():
        with anyio.CancelScope() as scope:
            await work(scope)
        return scope.cancelled_caught

    assert anyio.run(main, backend=backend)
    assert log == ["first", "second"]


@pytest.mark.parametrize("body_awaits", [True, False])
def test_an_anyio_scope_cancels_a_group_which_waits_without_spinning(body_awaits):
    log = []

    @gofunc
    async def child():
        defer(log.append, "cleaned")
        defer(turns, 50)
        await forever()

    async def main():
        with anyio.CancelScope() as scope:
            async with Group() as group:
                group.go(child)
                await turns()
                scope.cancel()
                if body_awaits:
                    await forever()
        return scope.cancelled_caught

    assert anyio.run(main)
    assert log == ["cleaned"]


def test_under_trio_a_group_takes_threads_only():
    async def main():
        with Group() as group:
            handle = group.go(str, "ran")
        with pytest.raises(UsageError, match="needs asyncio"):
            await Group().__aenter__()
        return handle.result()

    assert anyio.run(main, backend="trio") == "ran"


@pytest.mark.parametrize("imports", ["patch(); import goerr", "import goerr; patch()"])
@pytest.mark.parametrize("free_threaded", [False, True])
def test_under_gevent_goroutines_are_greenlets(tmp_path, imports, free_threaded):
    pytest.importorskip("gevent")
    source = f"""
        from gevent.monkey import patch_all as patch
        {imports}
        goerr._core.libraries._FREE_THREADED_BUILD = {free_threaded}
        import time
        from goerr import Chan, Group, defer, go, gofunc, panic, recover, runtime

        @gofunc
        def child(n):
            defer(lambda: (time.sleep(0.001), seen.append((recover(), runtime.getg().id))))
            panic(n)

        @gofunc
        def parent():
            defer(lambda: print(recover()))
            with Group(limit=4) as group:
                group.go(group.sleep, 60)
                for handle in [group.go(child, n) for n in range(6)]:
                    handle.result()
                ch = Chan()
                group.go(ch.send, "from a child")
                group.go(panic, ch.recv())
                ch.recv()

        seen = []
        parent()
        print(sorted(n for n, _ in seen), len({{id for _, id in seen}}))
        go(panic, "boom")
        time.sleep(60)
        """
    done = run_program(tmp_path, source)
    assert done.stdout == "from a child\n[0, 1, 2, 3, 4, 5] 6\n", done.stderr
    assert done.returncode == 2 and done.stderr.startswith("panic: boom\n")


def test_a_free_threaded_build_gives_no_thread_a_greenlet(monkeypatch):
    """greenlet can crash such a build as it frees the greenlet of a thread that has ended."""
    askers, getcurrent = set(), greenlet.getcurrent

    def watched():
        askers.add(threading.current_thread())
        return getcurrent()

    monkeypatch.setattr(greenlet, "getcurrent", watched)
    if not sysconfig.get_config_var("Py_GIL_DISABLED"):
        monkeypatch.setattr("goerr._core.libraries._FREE_THREADED_BUILD", True)

    def work():
        catch(panic, "boom")
        return go(getg).result().id != getg().id

    with Group() as group, ThreadPoolExecutor() as pool:
        handles = [go(work), group.go(work), pool.submit(work)]
    assert all(handle.result() for handle in handles)
    assert askers == {threading.main_thread()}


def test_a_free_threaded_build_still_tells_a_thread_from_its_greenlets(tmp_path):
    source = """
        import goerr
        from goerr.runtime import getg
        from greenlet import greenlet

        def ids():
            return [getg().id, *(greenlet(getg).switch().id for _ in range(2)), getg().id]

        goerr._core.libraries._FREE_THREADED_BUILD = True
        print(goerr.go(ids).result())
        """
    done = run_program(tmp_path, source)
    assert done.stdout == "[2, 3, 4, 2]\n", done.stderr
