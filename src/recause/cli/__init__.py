"""The `recause` command. Heavy imports wait until a command needs them."""

from typing import Any

import click

from recause.cli import recommend, workspace
from recause.errors import RecauseError


class _ShortErrors(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RecauseError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:  # such as a full disk, or a folder that cannot be written
            raise click.ClickException(f"{error.strerror or error}: {error.filename or ''}".rstrip(": ")) from error


@click.group(name="recause", cls=_ShortErrors, commands=[*recommend.COMMANDS, *workspace.COMMANDS])
@click.version_option(package_name="recause")
def cli() -> None:
    """Learn what users like from biased click logs, and plan sessions that do not bore them."""
