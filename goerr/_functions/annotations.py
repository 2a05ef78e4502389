"""Make a boundary's annotations say what it returns, without evaluating the user's."""

import sys
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

T = TypeVar("T")

# With `None` in place of `Any`, checkers would reject a use of `value` after `if err:`.
if TYPE_CHECKING:

    class _NoValue(Any):  # type: ignore[misc]
        """As `Any`, but with that, mypy would merge `_Failed` into the plain pair."""

    class _Failed(tuple[_NoValue, Exception]):
        """Tells checkers that a pair can be false."""

        def __bool__(self) -> Literal[False]: ...

    Result: TypeAlias = tuple[T, None] | tuple[Any, Exception] | _Failed
else:
    Result = tuple[T, None] | tuple[object, Exception]  # Builtins only. See `_result_of`.


def annotate_result(decorated: FunctionType) -> None:
    """Turn the `-> T` that `decorated` has copied from its `def` into `-> Result[T]`."""
    if sys.version_info >= (3, 14) and decorated.__annotate__ is not None:
        decorated.__annotate__ = partial(_annotate_later, decorated.__annotate__)
    elif "return" in decorated.__annotations__:
        decorated.__annotations__ = _with_result(decorated.__annotations__)
    else:
        return
    # `inspect.signature` follows `__wrapped__` to its end, and reads the annotations there.
    inner = vars(decorated).get("__wrapped__")
    while inner is not None and type(inner) is not FunctionType:
        inner = getattr(inner, "__wrapped__", None)
    if inner is not None:
        vars(decorated)["__wrapped__"] = twin = _copy(inner)
        annotate_result(twin)


def _copy(fn: FunctionType) -> FunctionType:
    twin = FunctionType(fn.__code__, fn.__globals__, fn.__name__, fn.__defaults__, fn.__closure__)
    twin.__kwdefaults__ = fn.__kwdefaults__
    copy_metadata(fn, twin)
    vars(twin).update(vars(fn))
    return twin


def copy_metadata(source: Any, target: Any) -> None:
    """Do what `functools.wraps` does for all but the name and `__dict__`, in half the time.

    Both are functions, but which attributes those have depends on the version of Python.
    """
    target.__qualname__ = source.__qualname__
    target.__module__ = source.__module__
    target.__doc__ = source.__doc__
    if _HAS_TYPE_PARAMS and source.__type_params__:
        target.__type_params__ = source.__type_params__
    if _HAS_ANNOTATE and source.__annotate__ is not None:
        target.__annotate__ = source.__annotate__
    elif annotations := source.__annotations__:
        target.__annotations__ = annotations


_HAS_TYPE_PARAMS, _HAS_ANNOTATE = sys.version_info >= (3, 12), sys.version_info >= (3, 14)


def _with_result(annotations: dict[str, Any]) -> dict[str, Any]:
    if "return" not in annotations:
        return annotations
    return {**annotations, "return": _result_of(annotations["return"])}


def _result_of(annotation: object) -> object:
    try:
        result = Result[annotation]  # type: ignore[valid-type]
    except (TypeError, SyntaxError):  # It is no type.
        return Result[Any]  # type: ignore[misc]
    if type(annotation) is str:
        # It stays a string, as `inspect.signature` and others evaluate none that is nested.
        # They do so in the user's module, which may have no name for `Result`.
        return f"tuple[{annotation}, None] | tuple[object, Exception]"
    return result


if sys.version_info >= (3, 14):

    def _annotate_later(annotate: Callable[[Any], dict[str, Any]], form: int) -> dict[str, Any]:
        from annotationlib import Format, call_annotate_function

        if form == Format.VALUE_WITH_FAKE_GLOBALS:
            raise NotImplementedError
        annotations = call_annotate_function(annotate, Format(form))
        if form == Format.STRING and "return" in annotations:
            return {**annotations, "return": f"Result[{annotations['return']}]"}
        return _with_result(annotations)
