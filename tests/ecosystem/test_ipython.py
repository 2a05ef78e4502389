"""goerr in the cells of a real IPython shell."""

import json

from tests.support import run_program

SHELL = """
    import json
    import sys

    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance(colors="nocolor")
    for cell in json.loads(sys.argv[1]):
        shell.run_cell(cell, store_history=True)
"""

CELLS = [
    "import asyncio\nfrom goerr import *",
    """
@gofunc
def work():
    defer(lambda: print("recovered", recover()))
    panic("first version")
""",
    "work()\nprint('open-coded:', runtime.defer_mode(work).open_coded)",
    """
%config InteractiveShell.xmode = "Context"
old = work
@gofunc
def work():
    defer(print, "second version")
work()
old()
""",
    """
with scope():
    defer(print, "block ended")
    print("in a block")
""",
    """
async with scope():
    defer(print, "async block ended")
    defer(asyncio.sleep, 0)
    await asyncio.sleep(0)
""",
    """
@gofunc
def doomed():
    defer(print, "cleaned up")
    panic("nobody recovers this")
run(doomed)
""",
    "print('the shell goes on:', recover(), len(runtime.getg().panics))",
]


def test_cells_define_redefine_await_and_survive_a_panic(tmp_path, path):
    result = run_program(tmp_path, SHELL, json.dumps(CELLS), IPYTHONDIR=str(tmp_path))
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    assert lines[:8] == [
        "recovered first version",
        f"open-coded: {path == 'open-coded'}",
        "second version",
        "recovered first version",
        "in a block",
        "block ended",
        "async block ended",
        "cleaned up",
    ]
    assert any(line.startswith("---") and 'panic("nobody' in line for line in lines)
    assert lines[-2:] == ["Panic: nobody recovers this", "the shell goes on: None 0"]
