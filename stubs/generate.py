"""Write the public API to `stubs/goerr/*.pyi`: `python stubs/generate.py [FOLDER]`.

Each public module gets one file that stands alone. It holds every name in `__all__`,
wherever that is defined, and whatever their signatures mention.
"""

import ast
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
MODULES = {"goerr": "__init__", **{f"goerr.{m}": m for m in ("errors", "runtime", "testing")}}
HEADER = "# The public API, written by stubs/generate.py. Review each change to it.\n"
DECORATORS = {"classmethod", "overload", "property", "setter", "staticmethod"}
PUBLIC_DUNDERS = {
    "__init__",
    "__call__",
    "__del__",
    "__enter__",
    "__exit__",
    "__aenter__",
    "__aexit__",
    "__iter__",
    "__next__",
    "__aiter__",
    "__anext__",
    "__len__",
    "__bool__",
}


@cache
def definitions(module: str) -> dict[str, list[ast.stmt]]:
    """Return the statements that bind each top-level name of `module`."""
    path = ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    statements = ast.parse(path.read_bytes()).body
    found: dict[str, list[ast.stmt]] = {}
    for node in statements:
        match node:
            case ast.If(test=ast.Name("TYPE_CHECKING")):
                statements += node.body
            case ast.ImportFrom():
                for alias in node.names:
                    found[alias.name] = [ast.ImportFrom(node.module, [alias], 0)]
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                found[name] = [node]
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                found.setdefault(node.name, []).append(node)
    return found


def interface(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return the declarations, less bodies and the implementations of overloads."""
    overloaded = set()
    kept = []
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if "overload" in map(ast.unparse, node.decorator_list):
                overloaded.add(node.name)
            elif node.name in overloaded:
                continue
            node.body = [ast.Expr(ast.Constant(...))]
            node.decorator_list = [*filter(changes_the_type, node.decorator_list)]
            node.args.defaults = [stub_default(value) for value in node.args.defaults]
        elif isinstance(node, ast.ClassDef):
            node.body = interface([*filter(is_public, node.body)]) or [ast.Expr(ast.Constant(...))]
        kept.append(node)
    return kept


def changes_the_type(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).rpartition(".")[2] in DECORATORS


def stub_default(value: ast.expr) -> ast.expr:
    return value if isinstance(value, ast.Constant) else ast.Constant(...)


def is_public(member: ast.stmt) -> bool:
    match member:
        case (
            ast.FunctionDef(name=name)
            | ast.AsyncFunctionDef(name=name)
            | ast.AnnAssign(target=ast.Name(name))
            | ast.Assign(targets=[ast.Name(name)])
        ):
            return not name.startswith("_") or name in PUBLIC_DUNDERS
    return False


def collect(module: str, name: str, stub: dict[str, list[ast.stmt]]) -> None:
    """Add `name` to `stub`, after all that it mentions."""
    statements = definitions(module).get(name)
    if statements is None or name in stub:
        return
    match statements[0]:
        case ast.ImportFrom(module=str(source)) if source.startswith("goerr."):
            return collect(source, name, stub)
    stub[name] = []
    declarations = interface(statements)
    for node in (node for declaration in declarations for node in ast.walk(declaration)):
        if isinstance(node, ast.Name):
            collect(module, node.id, stub)
    del stub[name]
    stub[name] = declarations


def render(module: str) -> str:
    (exports,) = definitions(module)["__all__"]
    assert isinstance(exports, ast.Assign)
    stub: dict[str, list[ast.stmt]] = {}
    public = ast.literal_eval(exports.value)
    for name in public:
        collect(module, name, stub)
    statements = [*(node for nodes in stub.values() for node in nodes), exports]
    statements.sort(key=lambda node: not isinstance(node, ast.ImportFrom))
    text = "\n".join(map(ast.unparse, statements))
    for name, nodes in stub.items():
        if name not in public and isinstance(nodes[0], ast.Assign | ast.AnnAssign):
            text = re.sub(rf"\b{name}\b", f"_{name}", text)  # An alias or type variable.
    text = text.replace("(Any):", "(Any):  # type: ignore[misc]")  # Strict mypy wants no such base.
    if "@overload" in text:  # An async function is also a function; the first overload wins.
        text = f'# mypy: disable-error-code="overload-overlap"\n\n{text}'
    return f"{HEADER}{text}"


def main(folder: Path) -> None:
    (folder / "goerr").mkdir(parents=True, exist_ok=True)
    for module, stem in MODULES.items():
        (folder / "goerr" / f"{stem}.pyi").write_text(render(module), encoding="utf-8")
    for step in (["check", "--select=I", "--fix"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *step, "--quiet", "--config=pyproject.toml"]
        subprocess.run([*ruff, folder.resolve() / "goerr"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "stubs")
