"""A tour of goerr. Add `--crash` to see a panic that nothing recovers."""

import asyncio
import sys
import tempfile
from pathlib import Path

from goerr import (
    boundary,
    defer,
    enter,
    go,
    gofunc,
    must,
    named_result,
    panic,
    recover,
    run,
)


def remove(path: Path) -> None:
    path.unlink()
    print("  removed", path.name)


@gofunc
def cleanup_in_reverse() -> None:
    folder = Path(enter(tempfile.TemporaryDirectory()))
    for name in ("first.txt", "second.txt", "third.txt"):
        path = folder / name
        path.write_text(name)
        print("  created", name)
        defer(remove, path)


@gofunc
def divide(a: int, b: int) -> str:
    answer = named_result("")

    @defer
    def explain() -> None:
        if error := recover(ZeroDivisionError):
            answer.value = f"no answer ({type(error).__name__})"

    return str(a // b)


def try_to_recover(how: str) -> None:
    print(f"  {how}: recover() gave {recover()!r}")


@gofunc
def direct_and_indirect() -> None:
    defer(try_to_recover, "called by defer")
    defer(lambda: try_to_recover("one call deeper"))  # noqa: GE002
    panic("boom")


@gofunc
async def worker(number: int) -> None:
    @defer
    async def report() -> None:
        await asyncio.sleep(0)  # The others panic meanwhile.
        print(f"  goroutine {number} recovered {recover()!r}")

    panic(f"trouble in {number}")


@boundary
def parse_port(text: str) -> int:
    """Callers get `(value, err)`, wherever inside this call a panic starts."""
    port = int(text)
    if not 0 < port < 65536:
        panic(f"{port} is not a port")
    return port


@gofunc
async def doomed() -> None:
    defer(print, "  its defers still run")
    panic("nobody recovers this")


async def main() -> None:
    print("1. Deferred calls run last in, first out")
    cleanup_in_reverse()

    print("2. A recovered panic sets a named result")
    print("  6 / 3 =", divide(6, 3))
    print("  6 / 0 =", divide(6, 0))

    print("3. Only the deferred function itself can recover")
    direct_and_indirect()

    print("4. Each goroutine recovers its own panic")
    await asyncio.gather(*(go(worker, number) for number in (1, 2, 3)))

    print("5. A panic leaves a package as an error")
    print("  port", must(parse_port("8080")))
    _, err = parse_port("99999")
    print("  error:", err)

    if "--crash" in sys.argv:
        print("6. A panic that nothing recovers ends the process")
        await go(doomed)


if __name__ == "__main__":
    run(main)
