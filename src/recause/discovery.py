"""Finding models, policies and sources by their files, so that adding one touches nothing else."""

from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules

from recause.errors import RecauseError, suggest


class Registry[T]:
    """A look-up by name of everything that the modules of `package` list under `attribute`."""

    def __init__(self, kind: str, package: str, attribute: str) -> None:
        self._kind, self._package, self._attribute = kind, package, attribute

    @cached_property
    def all(self) -> dict[str, T]:
        found = iter_modules(import_module(self._package).__path__, prefix=f"{self._package}.")
        modules = (import_module(module.name) for module in found)
        entries: dict[str, T] = {}
        for module in modules:
            for entry in getattr(module, self._attribute, []):
                if entries.setdefault(entry.name, entry) is not entry:
                    raise RecauseError(f"{module.__name__} defines a second {self._kind} named '{entry.name}'.")
        return entries

    def __getitem__(self, name: str) -> T:
        if name not in self.all:
            raise RecauseError(f"Unknown {self._kind} '{name}'. {suggest(name, self.all)}")
        return self.all[name]
