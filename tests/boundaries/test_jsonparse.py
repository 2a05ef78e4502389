"""The example parser agrees with `json`, and converts only its own panics."""

import importlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import examples.jsonparse
from goerr import errors, runtime
from tests.boundaries.edges import functions_in

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)
documents = st.builds(
    json.dumps, values, ensure_ascii=st.booleans(), indent=st.sampled_from([None, 1, "\t"])
)
fragments = st.sampled_from(
    [*'[]{}:,"\\/-+.eE019 \n\r\f\x00\x7fu٣', "", "true", "nul", "NaN", "\\ud83d", "\\uDE00", "\\u0"]
)


@st.composite
def damaged_documents(draw):
    text = draw(documents)
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(fragments) + text[at + draw(st.integers(0, 2)) :]


noise = st.lists(fragments, max_size=8).map("".join)
texts = damaged_documents() | noise | noise.map('"{}"'.format)


@pytest.fixture
def jsonparse(path):
    """Decorate the package's edges afresh, on the path of this test."""
    module = importlib.reload(examples.jsonparse)
    assert runtime.defer_mode(module.parse).open_coded == (path == "open-coded")
    return module


def refuse(constant):
    raise ValueError(f"{constant} is not JSON")


def test_it_reads_what_json_writes(jsonparse):
    @given(documents)
    def check(text):
        # `repr` tells 1 from 1.0 and True, and 0.0 from -0.0.
        assert repr(jsonparse.parse(text)) == repr((json.loads(text), None))

    check()


def test_it_accepts_and_rejects_the_same_texts_as_json(jsonparse):
    verdicts = set()

    @settings(max_examples=500)
    @given(texts)
    def check(text):
        value, err = jsonparse.parse(text)
        verdicts.add(err is None)
        try:
            expected = json.loads(text, parse_constant=refuse)
        except ValueError:
            assert type(err) is jsonparse.ParseError
        else:
            assert repr((value, err)) == repr((expected, None))

    check()
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1, column 1: expected a value, found the end"),
        ('{\n  "a": [1,\n    oops]}', "line 3, column 5: expected a value, found 'o'"),
        ("[1 2]", "line 1, column 4: expected ',' or ']', found '2'"),
        ('{"a" 1}', "line 1, column 6: expected ':', found '1'"),
        ('{"a": 1,}', "line 1, column 9: expected a key in quotes, found '}'"),
        ('"a\n"', "line 1, column 3: expected a closing quote, found '\\n'"),
        ('"a\\x"', "line 1, column 3: invalid escape"),
        ("01", "line 1, column 2: expected the end, found '1'"),
        pytest.param(f"[{'9' * 5000}]", "line 1, column 2: integer too long", id="long"),
    ],
)
def test_both_edges_give_the_line_and_column(jsonparse, text, message):
    value, err = jsonparse.parse(text)
    assert (value, str(err)) == (None, message)
    assert functions_in(err)[-2:] == ["_fail", "panic"]
    with pytest.raises(jsonparse.InvalidJSON) as caught:
        jsonparse.loads(text)
    assert str(caught.value) == message
    assert errors.as_(caught.value, jsonparse.ParseError).args == err.args


@pytest.mark.parametrize(("opener", "closer"), [("[", "]"), ('{"a":', "}")])
def test_nesting_past_the_limit_gets_a_clear_error(jsonparse, opener, closer):
    deepest = opener * jsonparse.MAX_DEPTH + "0" + closer * jsonparse.MAX_DEPTH
    assert jsonparse.loads(deepest) == json.loads(deepest)
    for text in (opener + deepest + closer, opener * 100_000):
        _, err = jsonparse.parse(text)
        assert str(err) == f"line 1, column {200 * len(opener) + 1}: nested more than 200 deep"


def test_a_bug_is_not_taken_for_bad_json(jsonparse):
    for edge in (jsonparse.parse, jsonparse.loads):
        with pytest.raises(TypeError):
            edge(None)
