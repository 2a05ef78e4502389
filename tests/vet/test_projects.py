"""Vet follows imports. Every project here is checked whole and one file at a time."""

import random
from pathlib import Path
from textwrap import dedent, indent

import pytest

from goerr._vet import modules
from tests.vet.marked import marks

REPO = "from goerr import boundary\n@boundary\ndef save(): ...\n"
PLAIN = "def save(): ...\n"


@pytest.fixture
def project(vet):
    def check(files, broken=()):
        files = {name: dedent(source) for name, source in files.items()}
        _, whole, complaints = vet(files)
        assert [Path(line.partition(":")[0]) for line in complaints] == [*map(Path, broken)]
        for name, source in files.items():
            own = [line for line in whole if line.startswith(f"{Path(name)}:")]
            found = [(int(line.split(":")[1]), line.split()[1]) for line in own]
            assert found == marks(source), name
            assert not name.endswith(".py") or vet({}, name)[1] == own

    return check


@pytest.mark.parametrize("root", ["", "src/", "services/api/src/"])
@pytest.mark.parametrize("init", ["__init__.py", "namespace.txt"])
@pytest.mark.parametrize(
    "source",
    [
        "from shop.repo import save\nsave()",
        "from shop.repo import save as keep\nkeep()",
        "from shop.repo import *\nsave()",
        "from shop import repo\nrepo.save()",
        "import shop.repo\nshop.repo.save()",
        "import shop.repo as r\nkeep = r.save\nkeep()",
        "from ..repo import save\nsave()",
        "from .. import repo\nrepo.save()",
        "def f():\n    from shop.repo import save\n    save()",
    ],
)
def test_imports_in_every_layout(project, root, init, source):
    project(
        {
            f"{root}shop/{init}": "",
            f"{root}shop/repo.py": REPO,
            f"{root}shop/web/{init}": "",
            f"{root}shop/web/views.py": f"{source}  # GE006",
        }
    )


def test_tests_and_scripts_find_the_package_and_their_neighbours(project):
    project(
        {
            "src/shop/repo.py": REPO,
            "tests/helpers.py": REPO,
            "helpers.py": PLAIN,
            "tests/test_a.py": "import helpers, shop.repo\nhelpers.save()  # GE006\n"
            "shop.repo.save()  # GE006",
            "main.py": "import helpers\nhelpers.save()",
        }
    )


@pytest.mark.parametrize(
    ("wrapper", "user", "others"),
    [
        ("app/utils/json.py", "app/utils/config.py", {}),
        ("app/clients/redis.py", "app/clients/cache.py", {"app/__init__.py": ""}),
        ("app/clients/redis.py", "app/main.py", {}),
    ],
    ids=["a standard module", "inside a package", "itself"],
)
def test_a_file_in_a_namespace_package_does_not_hide_its_namesake(project, wrapper, user, others):
    name = Path(wrapper).stem
    wraps = f"import goerr, {name}\n@goerr.boundary\ndef save(): return {name}.save()"
    project({wrapper: wraps, user: f"import {name}\n{name}.save()", **others})


@pytest.mark.parametrize(
    "source", ["from app.db import save", "from app import db\nsave = db.save"]
)
def test_nor_does_it_hide_its_own_package(project, source):
    project({"app/app.py": "", "app/db.py": REPO, "app/views.py": f"{source}\nsave()  # GE006"})


def test_a_module_in_a_package_is_not_found_by_its_bare_name(project):
    project({"shop/__init__.py": "", "shop/repo.py": REPO, "shop/a.py": "import repo\nrepo.save()"})


def test_a_repository_that_is_itself_a_package(project, tmp_path):
    use = f"from {tmp_path.name}.repo import save\nsave()  # GE006"
    project({"__init__.py": "", "repo.py": REPO, "use.py": use})


def test_a_namespace_package_in_two_places(project):
    use = "from acme import a, b\na.save()  # GE006\nb.save()  # GE006"
    project({"acme/a.py": REPO, "src/acme/b.py": REPO, "main.py": use})


def test_a_folder_does_not_hide_the_installed_package_of_its_name(project):
    use = "import asyncio, goerr\nwith goerr.scope(): goerr.defer(asyncio.sleep, 1)  # GE004"
    project({"asyncio/notes.txt": "", "goerr/notes.txt": "", "main.py": use})


@pytest.mark.parametrize(
    ("init", "name", "mark"),
    [
        ("from .repo import save", "save", "# GE006"),
        ("from .repo import *", "save", "# GE006"),
        ("from . import repo\nkeep = repo.save", "keep", "# GE006"),
        ("from .repo import save as repo", "repo", "# GE006"),
        ("from .repo import save\n__all__ = ['a']\n__all__ += ['save']", "save", "# GE006"),
        ("from .repo import *\n__all__ = [*others]", "save", "# GE006"),
        (f"import goerr\n{PLAIN}save = goerr.boundary(save)", "save", "# GE006"),
        ("from . import repo", "repo.save", "# GE006"),
        ("__all__ = ['repo']", "repo.save", "# GE006"),
        (f"{PLAIN}from .repo import *", "save", "# GE006"),
        (f"from .repo import *\n{PLAIN}", "save", ""),
        ("from .repo import save\nsave = unpacked(save)", "save", ""),
        (f"try: from .repo import save\nexcept ImportError:\n  {PLAIN}", "save", ""),
        (f"{PLAIN}if fast: from .repo import save", "save", ""),
        (f"{PLAIN}if fast: from .repo import *", "save", ""),
    ],
)
def test_what_a_package_exports(project, init, name, mark):
    project(
        {
            "shop/__init__.py": init,
            "shop/repo.py": REPO,
            "named.py": f"import shop\nshop.{name}()  {mark}",
            "starred.py": f"from shop import *\n{name}()  {mark}",
        }
    )


def test_a_star_brings_only_public_names(project):
    project(
        {
            "listed.py": f"{REPO}__all__ = ['other']",
            "private.py": REPO.replace("save", "_save"),
            "main.py": "from listed import *\nfrom private import *\nsave()\n_save()",
        }
    )


def test_import_cycles(project):
    project(
        {
            "a.py": "from b import *\nfrom repo import *\nfrom b import lost\nlost()\nprint()",
            "b.py": "from a import *\nfrom a import lost\nsave()  # GE006\nlost()\nprint()",
            "repo.py": f"import b\n{REPO}b.save()  # GE006",
        }
    )


@pytest.mark.parametrize("seed", range(10))
def test_random_star_imports_reach_what_a_search_of_the_graph_does(project, seed):
    choose = random.Random(seed)
    edges = {n: choose.sample(range(12), choose.randrange(3)) for n in range(12)}
    files = {}
    for module in edges:
        reached = [module]
        for each in reached:
            reached += [other for other in edges[each] if other not in reached]
        lines = [f"from m{other} import *" for other in edges[module]]
        lines.append(REPO.replace("save", f"save{module}"))
        lines += [f"save{n}()" + "  # GE006" * (n in reached) for n in edges]
        files[f"m{module}.py"] = "\n".join(lines)
    project(files)


@pytest.mark.parametrize("lost", ["broken", "missing"])
def test_a_lost_module_costs_only_what_it_would_have_told(project, lost):
    use = f"""
        from goerr import defer, gofunc
        from .repo import save
        from .{lost} import *
        from shop.{lost} import job, load
        load()
        save()  # GE006
        @job
        def may_have_a_scope(): defer(print)
        @gofunc
        @job
        def may_be_wrapped(): defer(print)
    """
    files = {"__init__.py": "", "repo.py": REPO, "broken.py": "(", "use.py": use}
    project({f"shop/{name}": text for name, text in files.items()}, broken=["shop/broken.py"])


def test_every_kind_of_definition_is_followed(project):
    library = """
        from goerr import *
        async def flush(): ...
        def report():
            recover()
        def fall_back():
            if recover() is not None: return 0
        def hold(lock): return lambda: lock.release()
        def job(fn): return gofunc(fn)
        def mark(fn): return fn
        def again(fn):
            def wrapper():
                try: return fn()
                except OSError: return fn()
            return wrapper
        class User: ...
        jobs = Chan()
        NOT_FOUND = errors.new("not found")
    """
    use = """
        from library import *
        @job
        def has_a_scope(): defer(print)
        @mark
        def has_none(): defer(print)  # GE001
        @gofunc
        @mark
        def f() -> User:  # GE007
            defer(flush)  # GE004
            defer(flush())  # GE003
            defer(lambda: report())  # GE002
            defer(hold, lock)  # GE010
            defer(fall_back)  # GE016
            report()
        @again  # GE014
        @boundary
        async def g():
            jobs.send(1)  # GE015
            return NOT_FOUND  # GE014
    """
    project({"library.py": library, "use.py": use})


STORE = """
    from goerr import boundary
    class Base:
        @boundary
        def save(self): ...
    class Store(Base):
        def __enter__(self): return self
    class Plain(Base):
        def save(self): ...
    class Opener(Base):
        def __enter__(self): return open(self.path)
    shared = Store()
    declared: Store = connect()
"""


def using_the_store(project, body):
    imports = "from typing import *\nimport goerr, store\nfrom store import *\n"
    project({"store.py": STORE, "use.py": imports + body})


@pytest.mark.parametrize(
    "body",
    [
        *("Store().save()", "store.Store().save()", "Store.save(x)"),
        *("shared.save()", "store.declared.save()"),
        "def f():\n  s = Store()\n  s.save()",
        "def f():\n  s: Store = make()\n  s = other()\n  s.save()",
        "def f():\n  with Store() as s: s.save()",
        "async def f():\n  async with goerr.scope(): (await goerr.enter_async(Store())).save()",
        "with goerr.scope(): goerr.enter(Store()).save()",
        *(
            f"def f(s: {annotation}): s.save()"
            for annotation in ("Store", "'store.Store'", "Store | None", "Optional['Store']")
        ),
        "def f(s: Annotated[Store[int], Depends()]): s.save()",
        "class Mine(Store):\n  def f(self): self.save()",
        "class Mine(Store):\n  def save(self): super().save()",
        "class Mine(Store, Unknown):\n  def f(self): self.save()",
    ],
)
def test_a_receiver_whose_class_is_known(project, body):
    using_the_store(project, f"{body}  # GE006")


@pytest.mark.parametrize(
    "body",
    [
        *("Plain().save()", "def f(s): s.save()", "def f(*s: Store): s.save()"),
        "def f(s: Store | Plain): s.save()",
        "def f(s: list[Store]): s.save()",
        "def f(s: 'not a type'): s.save()",
        "def f():\n  with Opener() as s: s.save()",
        "def f():\n  if a: s = Plain()\n  else: s = Store()\n  s.save()",
        "def f():\n  s = Store()\n  for _ in xs:\n    s.save()\n    s = Plain()",
        "s = Plain()\ndef f(): s.save()\nf()\ns = Store()",
        "class Mine(Unknown, Store):\n  def f(self): self.save()",
        "class Mine(Store, Plain):\n  def f(self): self.save()",
        "class Mine(Store):\n  @staticmethod\n  def f(self): self.save()",
        "class Mine(Store):\n  def f(self):\n    self.save = print\n    self.save()",
        "class A(B): ...\nclass B(A): ...\ndef f(): A().save()",
    ],
)
def test_a_receiver_that_is_in_doubt(project, body):
    using_the_store(project, body)


@pytest.mark.parametrize(
    ("members", "mark"),
    [
        ("s: Store", "# GE006"),
        ("s = Store()", "# GE006"),
        ("s: Store\n" + "def reset(self): self.s = g()\n" * 20, "# GE006"),
        ("def __init__(self): self.s = Store()", "# GE006"),
        ("def __init__(self, s: Store): self.s = s", "# GE006"),
        ("def a(self): self.s: Store = g()\ndef b(self): self.s = h()", "# GE006"),
        ("@property\ndef s(self) -> Store: ...", "# GE006"),
        ("def a(self): self.s = Store()\ndef b(self): self.s = Plain()", ""),
        ("def __init__(self, s): self.s = s", ""),
        ("def __init__(self): self.s = self.s.next", ""),
    ],
)
def test_an_attribute_as_the_receiver(project, members, mark):
    uses = f"  def f(self): self.s.save()  {mark}\nService().s.save()  {mark}"
    using_the_store(project, f"class Service:\n{indent(members, '  ')}\n{uses}")


def test_one_file_parses_only_what_it_needs_and_a_project_each_file_once(vet, monkeypatch):
    parsed = []
    parse = modules._parse
    monkeypatch.setattr(modules, "_parse", lambda at: parsed.append(Path(at).name) or parse(at))
    files = {
        f"m{n}.py": f"import m{(n + 1) % 9} as m, m{(n + 2) % 9}\n{REPO}m.save()" for n in range(9)
    }
    assert len(vet(files)[1]) == 9
    assert sorted(parsed) == sorted(files)
    parsed.clear()
    assert len(vet({}, "m0.py")[1]) == 1
    assert parsed == ["m0.py", "m1.py"]
