"""Pieces of programs that crash, and checks of what they leave."""

# Text that is still in a buffer of each kind.
UNFLUSHED = """
        import gc, logging, logging.handlers
        plain = open("plain.txt", "w")
        plain.write("written")
        target = logging.FileHandler("log.txt")
        logging.getLogger().addHandler(logging.handlers.MemoryHandler(100, target=target))
        logging.warning("logged")
        print("printed")
        gc.freeze()
"""


def assert_flushed(done, folder):
    assert (folder / "plain.txt").read_text() == "written"
    assert (folder / "log.txt").read_text() == "logged\n"
    assert "printed" in done.said


def assert_one_report(done, heading="panic: boom\n"):
    assert done.returncode == 2, done.stderr
    assert done.stderr.startswith(heading) and done.stderr.count("panic: ") == 1, done.stderr
