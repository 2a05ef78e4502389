"""`err = join(err, new)` in a loop stays brief, splittable and linear."""

import io
import logging
import pickle
import re
from functools import reduce
from itertools import accumulate

import pytest

from goerr import catch, errors, panic
from tests.core.counting import count_lines
from tests.support import path as path


def rows(count):
    return [(KeyError if number % 2 else OSError)(f"row {number}.") for number in range(count)]


def appended(members):
    return reduce(errors.join, members, None)


def prepended(members):
    return reduce(lambda err, new: errors.join(new, err), reversed(members), None)


def leaves(err):
    """Return the errors under `err` as Python's own tools find them."""
    if not isinstance(err, ExceptionGroup):
        return [err]
    return [leaf for member in err.exceptions for leaf in leaves(member)]


def logged(err):
    log = logging.Logger("import")
    log.addHandler(logging.StreamHandler(stream := io.StringIO()))
    log.error("import failed", exc_info=err)
    return stream.getvalue()


each_loop = pytest.mark.parametrize("loop", [appended, prepended])
each_count = pytest.mark.parametrize("count", [2, 7, 33, 2_000])


@each_loop
@each_count
def test_it_reads_as_its_members_in_order(loop, count):
    err = loop(members := rows(count))
    assert str(err).splitlines() == [str(member) for member in members]
    assert leaves(err) == members


@each_loop
@each_count
def test_it_logs_every_member_in_about_one_line_each(loop, count):
    text = logged(loop(rows(count)))
    assert set(re.findall(r"row (\d+)\.", text)) == set(map(str, range(count)))
    assert text.count("\n") <= 1.6 * count + 60


@each_loop
@each_count
def test_except_star_splits_it(loop, count):
    members, found = rows(count), []
    try:
        raise loop(members)
    except* OSError as group:
        found.append(group)
    except* KeyError as group:
        found.append(group)
    assert list(map(leaves, found)) == [members[::2], members[1::2]]
    assert str(found[0]).splitlines() == [str(member) for member in members[::2]]


@each_loop
@each_count
def test_it_pickles(loop, count):
    arrived = pickle.loads(pickle.dumps(err := loop(rows(count))))
    assert str(arrived) == str(err)
    assert list(map(repr, leaves(arrived))) == list(map(repr, leaves(err)))


def test_the_searches_find_every_member_and_every_inner_join():
    joins = list(accumulate(members := rows(100), errors.join))
    assert all(errors.is_(joins[-1], target) for target in [*joins, *members])
    assert not errors.is_(joins[50], joins[51])
    assert errors.as_(joins[-1], KeyError) is members[1]


def test_an_inner_join_keeps_its_note_and_its_traceback():
    noted, raised = errors.join(OSError()), catch(panic, errors.join(OSError()))[1]
    noted.add_note("in the first file")
    text = logged(appended([noted, raised, *rows(10)]))
    assert "in the first file" in text
    assert "in panic" in text


def test_a_loop_that_raises_each_join_can_be_split_too():
    err = None
    for member in (members := rows(2_000)):
        _, err = catch(panic, errors.join(err, member))
    assert leaves(err.subgroup(OSError)) == members[::2]
    assert len(set(re.findall(r"row \d+\.", logged(err)))) == 2_000


@pytest.mark.untraced
@each_loop
def test_the_work_is_linear_in_the_count(loop):
    def cost(count):
        members = rows(count)
        return count_lines(lambda: loop(members))

    assert cost(2_200) < 2.2 * cost(1_100)  # Quadratic work would be four times as much.
    assert len(loop(rows(5_000)).exceptions) < 100  # Each join copies that, in no line at all.
