"""The rules, by code. Each flags only what is plainly wrong, and stays silent when in doubt."""

from collections.abc import Callable

from goerr._vet.program import Problems, Program
from goerr._vet.rules import (
    awaiting,
    boundaries,
    calls,
    loops,
    recovery,
    results,
    returns,
    scopes,
    timing,
)

RULES: tuple[tuple[str, Callable[[Program], Problems]], ...] = (
    ("GE001", scopes.verb_without_scope),
    ("GE001", scopes.decorators_out_of_order),
    ("GE002", recovery.recover_not_deferred),
    ("GE002", recovery.recover_too_deep),
    ("GE002", recovery.recover_deferred_itself),
    ("GE003", calls.called_too_soon),
    ("GE004", awaiting.deferred_in_sync_scope),
    ("GE004", awaiting.missing_await),
    ("GE005", loops.captured_loop_variable),
    ("GE005", loops.defer_in_endless_loop),
    ("GE006", results.unchecked_result),
    ("GE007", returns.none_after_recovery),
    ("GE007", returns.named_result_not_returned),
    ("GE008", recovery.recover_tested_for_truth),
    ("GE009", returns.error_returned_from_block),
    ("GE010", calls.setup_is_deferred),
    ("GE011", timing.elapsed_time_as_argument),
    ("GE012", timing.used_after_its_block),
    ("GE013", boundaries.nested_pair),
    ("GE014", boundaries.failure_hidden_from_decorator),
    ("GE015", awaiting.channel_blocks_the_loop),
    ("GE016", recovery.handler_returns_a_value),
)
CODES = frozenset(code for code, _ in RULES)
