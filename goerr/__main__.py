"""The `goerr` command."""

import argparse
import sys
from collections.abc import Sequence

from goerr._vet.command import vet


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    parser = argparse.ArgumentParser(prog="goerr", description="Tools for code that uses goerr.")
    commands = parser.add_subparsers(dest="command", required=True)
    vet_parser = commands.add_parser(
        "vet",
        help="find mistakes in the use of goerr",
        description="Find mistakes in the use of goerr. The source is read, never imported.",
        epilog="Exit status: 0 if clean, 1 with findings, 2 if a file cannot be read or parsed.",
    )
    vet_parser.add_argument("paths", nargs="+", metavar="PATH", help="a Python file or a folder")
    return vet(parser.parse_args(argv).paths)


if __name__ == "__main__":
    sys.exit(main())
