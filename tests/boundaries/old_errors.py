"""The errors in `old_errors.pickle`, which goerr 0.1.0 wrote at commit d8dfd75.

The file also holds how each error read in that version. It was made with Python 3.11:

    mkdir old && git archive d8dfd75 goerr | tar -x -C old
    PYTHONPATH=old python tests/boundaries/old_errors.py > tests/boundaries/old_errors.pickle
"""

import pickle
import sys
from functools import reduce

from goerr import Goexit, Panic, PanicNilError, UsageError, boundary, errors

ErrNotFound = errors.new("not found")


def noted(err):
    err.add_note("a note")
    err.attempt = 3
    return err


def samples():
    return {
        "panic": Panic({"code": 7}),
        "panic with a value that cannot be pickled": Panic(sys),
        "nil panic": PanicNilError(),
        "goexit": Goexit(),
        "usage error": UsageError("misuse"),
        "sentinel": ErrNotFound,
        "sentinel with a note": noted(errors.new("busy")),
        "wrapped": errors.wrap(noted(errors.wrap(ErrNotFound, "read")), "load"),
        "joined": noted(errors.join(errors.wrap(Panic(1), "a"), errors.join(KeyError("k")))),
        "joined in a loop": reduce(errors.join, map(OSError, range(40))),
        "interrupt": errors.from_panic(KeyboardInterrupt()),
        "failure": boundary(lambda: (None, ErrNotFound))()[1],
    }


def reading(err):
    """Return all that a program can read of `err`, as plain data."""
    if err is None:
        return None
    kind = type(err)
    return {
        "type": f"{kind.__module__}.{kind.__name__}",
        "text": str(err),
        "repr": repr(err),
        "attributes": {
            name: getattr(err, name, None) for name in ("value", "attempt", "__notes__")
        },
        "holds": [errors.is_(err, target) for target in (KeyError, OSError, Panic)],
        "unwrapped": reading(errors.unwrap(err)),
    }


if __name__ == "__main__":
    pickles = {name: pickle.dumps(err) for name, err in samples().items()}
    records = {name: (data, reading(pickle.loads(data))) for name, data in pickles.items()}
    pickle.dump(records, sys.stdout.buffer)
