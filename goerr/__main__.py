"""The `goerr` command."""

import argparse
import gc
import io
import signal
import sys
from collections.abc import Sequence

from goerr._vet.command import vet
from goerr._vet.output import FORMATS


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status. With no `argv`, it owns the process."""
    if argv is not None:
        return _run(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As stderr already does.
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Stop quietly in `goerr vet | head`.
    # Every syntax tree is kept to the end, so the collector would search them and free nothing.
    gc.disable()
    status = _run(sys.argv[1:])
    gc.freeze()  # Skips the collection at exit too.
    return status


def _run(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="goerr", description="Tools for code that uses goerr.")
    parser.add_argument("--version", action="store_true", help="show goerr's version and exit")
    vet_parser = parser.add_subparsers(dest="command").add_parser(
        "vet",
        help="find mistakes in the use of goerr",
        description="Find mistakes in the use of goerr. The source is read, never imported.",
        epilog="Exit status: 0 if clean, 1 with findings, 2 if a file cannot be checked.",
    )
    vet_parser.add_argument(
        "paths",
        nargs="*",
        default=["."],
        metavar="PATH",
        help="a Python file or a folder (default: the current folder)",
    )
    vet_parser.add_argument(
        "--output-format", choices=FORMATS, default="text", help="how to print the findings"
    )
    arguments = parser.parse_args(argv)
    if arguments.version:
        from importlib.metadata import version  # Slow to import, and seldom needed.

        print("goerr", version("goerr-runtime"))
        return 0
    if arguments.command is None:
        parser.error("name a command, as in `goerr vet src`")
    return vet(arguments.paths, arguments.output_format)


if __name__ == "__main__":
    sys.exit(main())
