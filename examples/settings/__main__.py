"""Print the settings in a JSON file, after any overrides."""

import argparse
import sys
from pathlib import Path

from examples import settings
from goerr import errors


def main() -> None:
    parser = argparse.ArgumentParser("python -m examples.settings", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("overrides", nargs="*", metavar="name=JSON")
    arguments = parser.parse_args()

    values, err = settings.load(arguments.file, arguments.overrides)
    if errors.is_(err, settings.UNKNOWN_SETTING):
        sys.exit(f"{err}\nRun without overrides to list the settings.")
    if err is not None:
        sys.exit(str(err))
    for name, value in values.items():
        print(f"{name} = {value!r}")


if __name__ == "__main__":
    main()
