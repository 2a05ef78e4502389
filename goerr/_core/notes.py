"""Show one exception wherever another is printed."""

from goerr._core.raising import set_context


def show_with(exception: BaseException, heading: str, other: BaseException) -> None:
    """Make `other` appear wherever `exception` is printed."""
    from traceback import format_exception

    # Contexts lead back to `exception` and its notes, so printing them would compound.
    context = other.__context__
    set_context(other, None)
    try:
        text = "".join(format_exception(other)).rstrip()
    finally:
        set_context(other, context)
    vars(exception).setdefault("__notes__", []).append(f"{heading}\n{text}")
