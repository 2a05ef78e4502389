"""The interpreter's own errors are panics: `test/recover2.go` and `runtime/crash_test.go`."""

import pytest

from goerr import UsageError, defer, go, gofunc, named_result, recover
from goerr.runtime import ErrorKind, error_kind, index, stack, subslice


def panic_of(action):
    @gofunc
    def attempt():
        value = named_result(None)

        @defer
        def keep():
            value.value = recover()

        action()

    return attempt()


@pytest.mark.parametrize(
    ("action", "kind"),
    [
        pytest.param(lambda: bytes(4)[40], ErrorKind.INDEX, id="test1"),
        pytest.param(lambda: index(bytes(4), 40), ErrorKind.INDEX, id="test1, checked"),
        pytest.param(lambda: subslice(bytes(4), 2, 6), ErrorKind.SLICE, id="test2"),
        pytest.param(lambda: subslice(bytes(4), 3, 1), ErrorKind.SLICE, id="test3"),
        pytest.param(lambda: divmod(0, 0), ErrorKind.DIVIDE, id="test7"),
        pytest.param(
            lambda: None.__setitem__("key", 1),
            ErrorKind.MEMORY,
            id="TestRuntimePanicWithRuntimeError",
        ),
    ],
)
def test_a_runtime_error_is_recovered_and_has_its_kind(action, kind):
    assert error_kind(panic_of(action)) is kind


@pytest.mark.parametrize(
    ("action", "message"),
    [
        pytest.param(lambda: float.hex(1), "'float'", id="test4"),
        pytest.param(lambda: {} < {}, "not supported", id="test5"),
        pytest.param(lambda: {(1, []): 1}, "unhashable type", id="test6"),
    ],
)
def test_a_value_of_the_wrong_type_is_a_type_error_that_can_be_recovered(action, message):
    error = panic_of(action)
    assert type(error) is TypeError
    assert message in str(error)


def test_using_none_is_recoverable_on_any_thread():
    """TestCrashHandler"""

    def attempt():
        return error_kind(panic_of(lambda: None.field))

    kinds = [attempt(), go(attempt).result(), go(attempt).result(), attempt()]
    assert kinds == [ErrorKind.MEMORY] * 4


def test_a_handler_sees_the_method_that_failed_on_its_stack():
    """TestPanicInlined"""
    seen = []

    class Account:
        owner = None

        def greet(self):
            return self.owner.name

    @gofunc
    def work():
        defer(lambda: seen.extend([recover(), stack()]))
        Account().greet()

    work()
    assert error_kind(seen[0]) is ErrorKind.MEMORY
    assert "Account.greet(...)" in seen[1]


def test_starting_none_is_refused():
    """TestGoNil. Go makes it fatal."""
    error = panic_of(lambda: go(None))
    assert type(error) is UsageError
    assert "needs a function" in str(error)


def test_endless_recursion_can_be_recovered():
    """TestStackOverflow. Go makes it fatal."""

    def forever():
        forever()

    assert type(panic_of(forever)) is RecursionError
