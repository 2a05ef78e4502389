"""Recursive descent over RFC 8259. No method passes an error up: `_fail` panics."""

import re
from collections.abc import Iterator
from typing import NoReturn, TypeAlias

from goerr import panic

Value: TypeAlias = "dict[str, Value] | list[Value] | str | float | bool | None"

MAX_DEPTH = 200  # Arrays and objects, one inside the other.

_SPACE = re.compile(r"[ \t\n\r]*")
_WORD = re.compile(r"true|false|null")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_PLAIN_TEXT = re.compile(r'[^"\\\x00-\x1f]+')
_SHORT_ESCAPE = re.compile(r'\\(["\\/bfnrt])')
_UTF16_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_WORDS = {"true": True, "false": False, "null": None}
_ESCAPED = str.maketrans("bfnrt", "\b\f\n\r\t")


class ParseError(Exception):
    """The text is not JSON. Lines and columns count from 1."""

    def __init__(self, problem: str, line: int, column: int) -> None:
        super().__init__(problem, line, column)
        self.problem, self.line, self.column = problem, line, column

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.problem}"


class Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def document(self) -> Value:
        value = self._value(depth=0)
        if self._peek():
            self._expected("the end")
        return value

    def _value(self, depth: int) -> Value:
        first = self._peek()
        if first in ("[", "{") and depth == MAX_DEPTH:
            self._fail(f"nested more than {MAX_DEPTH} deep")
        if self._take("["):
            return [self._value(depth + 1) for _ in self._items("]")]
        if self._take("{"):
            return {self._key(): self._value(depth + 1) for _ in self._items("}")}
        if self._take('"'):
            return self._string()
        if word := self._match(_WORD):
            return _WORDS[word[0]]
        return self._number()

    def _items(self, closer: str) -> Iterator[None]:
        """Yield before each item of an array or object, for the caller to read it."""
        if self._take(closer):
            return
        yield
        while self._take(","):
            yield
        if not self._take(closer):
            self._expected(f"',' or '{closer}'")

    def _key(self) -> str:
        key = self._string() if self._take('"') else self._expected("a key in quotes")
        return key if self._take(":") else self._expected("':'")

    def _string(self) -> str:
        parts = []
        while not self._text.startswith('"', self._at):
            if text := self._match(_PLAIN_TEXT):
                parts.append(text[0])
            elif escape := self._match(_SHORT_ESCAPE):
                parts.append(escape[1].translate(_ESCAPED))
            elif escapes := self._match(_UTF16_ESCAPES):
                units = bytes.fromhex(escapes[0].replace("\\u", ""))
                parts.append(units.decode("utf-16-be", "surrogatepass"))
            elif self._text.startswith("\\", self._at):
                self._fail("invalid escape")
            else:
                self._expected("a closing quote")
        self._at += 1
        return "".join(parts)

    def _number(self) -> float:
        number = self._match(_NUMBER) or self._expected("a value")
        if any(number.groups()):
            return float(number[0])
        try:
            return int(number[0])
        except ValueError:  # Python limits the digits of an integer.
            self._at = number.start()
            self._fail("integer too long")

    def _peek(self) -> str:
        """Skip white space. Return the next character, or "" at the end."""
        self._match(_SPACE)
        return self._text[self._at : self._at + 1]

    def _take(self, character: str) -> bool:
        if self._peek() != character:
            return False
        self._at += 1
        return True

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _expected(self, wanted: str) -> NoReturn:
        found = repr(self._text[self._at]) if self._at < len(self._text) else "the end"
        self._fail(f"expected {wanted}, found {found}")

    def _fail(self, problem: str) -> NoReturn:
        line = self._text.count("\n", 0, self._at) + 1
        column = self._at - self._text.rfind("\n", 0, self._at)
        panic(ParseError(problem, line, column))
