"""What an expression can stand for."""

import ast
from typing import NamedTuple

from goerr._vet.modules import Module


class Instance(NamedTuple):
    """An object of which only the class is known, by its definition or its full name."""

    cls: ast.ClassDef | str


Meaning = str | Module | Instance | ast.AST | None
"""One of these, or `None` where vet cannot tell:

- the full name of something outside the project, such as `goerr.defer` or `builtins.print`;
- a module of the project;
- an instance;
- the definition, parameter or expression that gives the value, in whichever module that is.
"""
