"""Hashes of the source code and library versions that a result depends on."""

import ast
import platform
from functools import cache
from hashlib import sha256
from pathlib import Path

import recause
from recause.dependencies import installed_versions
from recause.errors import RecauseError

_PACKAGE = Path(recause.__file__).parent
_IMPORTS_BY_NAME = {"recause.discovery", "importlib.import_module"}


def _read_sources() -> dict[str, bytes]:
    paths = {path.relative_to(_PACKAGE).with_suffix("").parts: path for path in _PACKAGE.rglob("*.py")}
    return {".".join(["recause", *parts]).removesuffix(".__init__"): path.read_bytes() for parts, path in paths.items()}


_SOURCES = _read_sources()  # by module. Kedro's settings import this before any node's code.


def require_unchanged_source() -> None:
    """Raise if recause's source has changed since this process loaded it.

    There is then no telling which code would run, as in a notebook that outlived an edit.
    """
    if _read_sources() != _SOURCES:
        raise RecauseError("recause's source has changed since this process loaded it. Restart the process.")


@cache
def _imports(module: str) -> set[str]:
    """Return the recause modules that `module` imports, anywhere in its file.

    A module that imports by name may reach any module under its package, so all of those count.
    """
    names = set()
    for node in ast.walk(ast.parse(_SOURCES[module])):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            taken = {f"{node.module}.{alias.name}" for alias in node.names}
            names |= taken if taken <= _SOURCES.keys() else {*taken, str(node.module)}
    if names & _IMPORTS_BY_NAME and module != "recause.discovery":
        package = module if _under(module) else module.rpartition(".")[0]
        names |= _under(package)
    return names & _SOURCES.keys()


def _under(package: str) -> set[str]:
    return {name for name in _SOURCES if name.startswith(f"{package}.")}


def reach(module: str) -> set[str]:
    """Return the recause modules whose code `module` can run, including itself."""
    reached: set[str] = set()
    waiting = {module} & _SOURCES.keys()
    while waiting:
        reached |= waiting
        waiting = {name for importer in waiting for name in _imports(importer)} - reached
    return reached


def _hash(modules: set[str]) -> str:
    return sha256(repr([(name, _SOURCES[name]) for name in sorted(modules)]).encode()).hexdigest()[:16]


@cache
def module_hash(module: str) -> str:
    """Hash the source of every module that `module` can run, and of their parent packages."""
    reached = reach(module)
    packages = {
        name for name in _SOURCES if any(member.startswith(f"{name}.") for member in reached)
    }  # Python runs these
    return _hash(reached | packages)


@cache
def platform_hash() -> str:
    """Hash what every node depends on: this package's source, and the versions of Python and each required library."""
    versions = platform.python_version_tuple()[:2], installed_versions("workflow", "embeddings")
    return sha256(repr([_hash(_under("recause.workflow")), versions]).encode()).hexdigest()[:16]


@cache
def code_hash() -> str:
    """Hash all of recause's source, with the versions of Python and the libraries."""
    return sha256((_hash(set(_SOURCES)) + platform_hash()).encode()).hexdigest()[:16]
