"""`recause recommend`: a log in, each user's best items out."""

from pathlib import Path
from typing import Any

import click

from recause.errors import RecauseError

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_OUTPUTS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")


def _weights(context: click.Context, option: click.Parameter, text: str | None) -> dict[str, float] | None:
    try:
        return (
            {name: float(weight) for name, weight in (part.rsplit("=", 1) for part in text.split(","))}
            if text
            else None
        )
    except ValueError:
        raise click.BadParameter("write them as view=1,buy=5.") from None


@click.command()
@click.argument("log", type=_FILE)
@click.option("--out", required=True, type=_NEW_FILE, help=f"Where the lists go: {', '.join(_OUTPUTS)}.")
@click.option("-k", "--k", "--top", default=10, show_default=True, type=click.IntRange(1), help="Items for each user.")
@click.option("--user", metavar="COLUMN", help="The users' ids. Usual column names are found without these options.")
@click.option("--item", metavar="COLUMN", help="The items' ids.")
@click.option("--label", metavar="COLUMN", help="Which rows were clicked, or their ratings; 'none' counts every row.")
@click.option("--threshold", type=float, help="The lowest rating that counts as a click.  [default: 4 of 5, 8 of 10]")
@click.option("--time", metavar="COLUMN", help="When each row happened; 'none' leaves the times out.")
@click.option("--day-first", "--day_first", type=bool, metavar="true|false", help="For dates such as 01/02/2024.")
@click.option("--order", metavar="COLUMN", help="The order of each user's rows, for a log without times.")
@click.option("--event", metavar="COLUMN", help="The type of each row, such as view, cart or purchase.")
@click.option("--weights", metavar="TYPE=N,...", callback=_weights, help="Of the event types: view=1,buy=5,dislike=-1.")
@click.option("--weight", metavar="COLUMN", help="How much each row counts, such as a quantity.")
@click.option("--encoding", default="utf-8", show_default=True, help="Of the text files.")
@click.option("--separator", metavar="TEXT", help="Of the log's columns, such as ';' or tab.  [default: found]")
@click.option("--header", type=bool, metavar="true|false", help="Whether the log has a header.  [default: found]")
@click.option("--quotes", type=bool, metavar="true|false", help="Whether quotes enclose cells, or are plain text.")
@click.option("--user-features", type=_FILE, help="A table that describes users.")
@click.option("--item-features", type=_FILE, help="A table that describes items, which may be new ones.")
@click.option(
    "--text-model", metavar="NAME", help="A sentence-embedding model for the items' text: a name or a folder."
)
@click.option("--random-rows", type=_FILE, help="Randomly exposed rows with a label. They choose the settings.")
@click.option("--allow", type=_FILE, help="A list of the only items to recommend, one id on each line.")
@click.option("--block", type=_FILE, help="A list of items never to recommend, or a table of users and items.")
@click.option("--include-seen", is_flag=True, help="Also recommend items that the user has a row for.")
@click.option(
    "--by",
    type=click.Choice(["preference", "click", "next"]),
    help="The question to answer.  [default: next with times or an order, else preference]",
)
@click.option("--reasons", is_flag=True, help="Add a column that says why each item is listed.")
@click.option("--exact-text", is_flag=True, help="Do not guard ids such as =1+1 in a CSV against running as formulas.")
@click.option("--model", default="auto", show_default=True)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@click.option("--device", default="cpu", show_default=True, type=click.Choice(["auto", "cpu", "cuda"]))
@click.option("--save-model", type=click.Path(file_okay=False, path_type=Path), help="A folder for recause.load.")
@click.option("--report", type=_NEW_FILE, help="An HTML page on the model and on what was under-exposed.")
def recommend(log: Path, out: Path, save_model: Path | None, report: Path | None, **options: Any) -> None:
    """Learn from LOG, and write each user's best unseen items.

    LOG is CSV, TSV, gzip or Parquet, with a row for each click, impression or rating.
    """
    if not out.name.lower().endswith(_OUTPUTS):
        raise RecauseError(f"--out must end in one of {', '.join(_OUTPUTS)}.")
    _require_apart(
        [log, *(option for option in options.values() if isinstance(option, Path))], [out, save_model, report]
    )

    from rich.console import Console

    from recause.data.user_log.files import replacing, require_room, write_table
    from recause.data.user_log.lists import read_list
    from recause.data.user_log.reading import Reading, read_user_log
    from recause.devices import computing_on
    from recause.reports.recommender import recommender_report
    from recause.reports.terminal import print_report
    from recause.serving.requests import require_k
    from recause.serving.saving import require_replaceable
    from recause.training.fit import fit_log, model_named

    model_named(options["model"])
    if save_model:
        require_replaceable(save_model)
    console = Console(markup=False, highlight=False)
    reading = Reading.parse(
        {"reward": "none", **{name: options[name] for name in Reading.model_fields.keys() & options}}
    )
    with computing_on(options["device"]), console.status("Reading") as status:
        files = {name: options[name] for name in ("user_features", "item_features", "random_rows")}
        indexed, origin = read_user_log(log, reading, "--{}", **files)
        lists: dict[str, Any] = {}
        for name in ("allow", "block"):
            if options[name]:
                lists[name], counts = read_list(options[name], indexed, origin.columns, reading, "--{}")
                indexed = indexed.model_copy(update={"counts": indexed.counts | counts})
        users, items = indexed.shape
        if "allow" in lists and lists["allow"].ndim == 1:
            items = min(items, lists["allow"].nunique())
        require_k(options["k"], users, items)
        require_room(out, users * min(options["k"], items))
        status.update("Choosing settings and fitting")
        model = fit_log(
            indexed, origin, options["model"], options["seed"], {"by": options["by"], "text_model": reading.text_model}
        )
        status.update("Ranking")
        top = model.recommend(k=options["k"], include_seen=options["include_seen"], reasons=options["reasons"], **lists)
        if save_model:
            model.save(save_model)
        guarded = write_table(top.drop(columns="basis").astype({"score": "float32"}), out, options["exact_text"])
        if report:
            with replacing(report) as draft:
                draft.write_text(recommender_report(log.name, model, whole=True).html(), encoding="utf-8")

    print_report(recommender_report(log.name, model, whole=False), console)
    console.print(f"\nWrote {len(top):,} recommendations, by {model.settings['by']}, to {out}", soft_wrap=True)
    for title, path in (("Model", save_model), ("Report", report)):
        if path:
            console.print(f"{title}: {path}", soft_wrap=True)
    if guarded:
        console.print(
            f"{guarded:,} cells could run as formulas, so each has a ' in front. For exact text, use --exact-text, "
            "or write .xlsx or .parquet."
        )


def _require_apart(inputs: list[Path], outputs: list[Path | None]) -> None:
    """Raise if an output is, holds or lies inside another of the command's files."""
    taken = [path.resolve() for path in inputs]
    for path in (output.resolve() for output in outputs if output):
        if any(other.is_relative_to(path) or path.is_relative_to(other) for other in taken):
            raise RecauseError(f"{path} is, or holds, another of this command's files. Choose another name.")
        taken.append(path)


COMMANDS = [recommend]
