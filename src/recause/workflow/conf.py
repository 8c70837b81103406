"""Loading conf/, so that the pipelines can be built from --env and --params."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from kedro.config import OmegaConfigLoader
from kedro.framework.project import pipelines, settings
from kedro.utils import find_kedro_project
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from recause.errors import RecauseError, suggest
from recause.workflow.scaffold import shipped_conf

if TYPE_CHECKING:
    from recause.pipelines.parameters import Parameters


class _LiteralFolders(LocalFileSystem):
    """Local files, among which a pattern's existing folders are taken as named. Kedro does not escape their `[`."""

    def glob(self, path: str, *_: Any, **__: Any) -> list[str]:
        folder = next(parent for parent in Path(path).parents if parent.is_dir())
        return [found.absolute().as_posix() for found in folder.glob(str(Path(path).relative_to(folder)))]


class ConfigLoader(OmegaConfigLoader):
    """Kedro's config loader, extended to validate the parameters.

    Kedro passes `register_pipelines` nothing, so the most recent loader is kept in `latest`.
    """

    latest: ClassVar[ConfigLoader | None] = None

    def __init__(self, conf_source: str, env: str | None = None, **options: Any) -> None:
        folder = Path(conf_source)
        if env == "demo" and not (folder / env).is_dir():  # so that a grid can name the default one
            env = None
        if env and folder.is_dir() and not (folder / env).is_dir():
            known = [path.name for path in folder.iterdir() if path.is_dir() and path.name != "base"]
            raise RecauseError(f"Unknown environment '{env}'. {suggest(env, [*known, 'demo'])}")
        if folder.is_dir() and not (folder / "base").is_dir():
            options["base_env"] = str(shipped_conf() / "base")
        super().__init__(conf_source, env, **options)
        ConfigLoader.latest = self
        pipelines.configure("recause.pipeline_registry")  # forget those built for another loader

    @cached_property
    def parameters(self) -> Parameters:
        from recause.pipelines.parameters import Parameters  # loads torch, which `kedro --help` does not need

        return Parameters.parse(self._read("parameters"))

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters":
            return self.parameters.for_kedro()
        conf = self._read(key)
        if key == "catalog":  # a catalog file cannot refer to a parameter
            conf = self._shipped_catalog() | conf
            for name, entry in conf.items():
                if "validator" in entry:  # workers load and save entries without the catalog that would apply it
                    raise RecauseError(
                        f"The catalog entry {name} has a validator, which recause's runner cannot apply. Remove it."
                    )
                if entry.get("type", "").endswith(".SourceDataset"):
                    entry.setdefault("source", getattr(self.parameters, entry.pop("parameter", "source")))
                elif entry.get("filepath", "").startswith("data/"):
                    entry["filepath"] = self.parameters.execution.storage.rstrip("/") + entry["filepath"][len("data") :]
        return conf

    def _shipped_catalog(self) -> dict[str, Any]:
        """Return the package's entries if the workspace has a copy of conf/base, which may lack the newer ones."""
        base = shipped_conf() / "base"
        if not (copy := Path(self.conf_source, self.base_env)).is_dir() or copy.samefile(base):
            return {}
        entries = self.load_and_merge_dir_config(str(base), self.config_patterns["catalog"], "catalog", set())
        return {name: entry for name, entry in entries.items() if not name.startswith("_")}

    @staticmethod
    def _initialise_filesystem_and_protocol(conf_source: str) -> tuple[AbstractFileSystem, str]:
        files, protocol = OmegaConfigLoader._initialise_filesystem_and_protocol(conf_source)
        return _LiteralFolders() if protocol == "file" else files, protocol

    def _is_hidden(self, path_str: str) -> bool:
        """Skip hidden files as Kedro does, except the package's own conf, which may lie under a folder like .venv."""
        return Path(path_str).parent != shipped_conf() / "base" and super()._is_hidden(path_str)

    def _read(self, key: str) -> dict[str, Any]:
        try:
            return super().__getitem__(key)
        except (YAMLError, OmegaConfBaseException) as error:
            raise RecauseError(f"Cannot read the {key}: {error}") from error


def current_parameters() -> Parameters:
    """Return the parameters of the most recent config loader.

    `kedro registry list` has no session and so no loader; it gets the default environment's.
    """
    if ConfigLoader.latest is not None:  # a loader is a mapping, and may be falsy
        return ConfigLoader.latest.parameters
    conf = (find_kedro_project(Path.cwd()) or Path.cwd()) / settings.CONF_SOURCE
    return ConfigLoader(str(conf), **settings.CONFIG_LOADER_ARGS).parameters
