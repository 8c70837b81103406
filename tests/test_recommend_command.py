import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from click.testing import CliRunner

import recause
from recause.cli import cli

HOSTILE = "=HYPERLINK(<script>)"


@pytest.fixture(autouse=True)
def log(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = world.log.rows.query("user < 100")
    names = {item: f"{HOSTILE}{item}" for item in range(5, 300)}
    table = pd.DataFrame(
        {
            "User ID": rows.user.map("{:05}".format),
            "sku": rows.item.map(lambda item: names.get(item, f"i{item}")),
            "clicked": rows.click,
        }
    )
    table.to_csv("log.csv", index=False)
    return table


def run(*arguments, code=0):
    result = CliRunner(env={"COLUMNS": "200"}).invoke(cli, ["recommend", *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.mark.parametrize("name", ["top.csv", "top.tsv.gz", "new/top.parquet"])
def test_the_file_the_saved_model_and_the_api_agree(log, name):
    output = run("log.csv", "--out", name, "-k", "3", "--save-model", "model", "--exact-text")
    read = (
        pd.read_parquet
        if "parquet" in name
        else lambda path: pd.read_csv(path, sep="\t" if "tsv" in path else ",", dtype={"user": str})
    )
    for model in (recause.load("model"), recause.fit(log, user="User ID", item="sku", label="clicked")):
        pd.testing.assert_frame_equal(read(name), model.recommend(k=3).drop(columns="basis"), check_dtype=False)
    assert "Clicks: rows where 'clicked' is true" in output
    assert "popularity." in output


def test_ids_stay_text_in_the_report_and_in_a_sheet():
    run("log.csv", "--out", "top.xlsx", "--report", "report.html")
    page = Path("report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "Reliability on impressions" in page
    with ZipFile("top.xlsx") as sheet:
        assert b"<f>" not in sheet.read("xl/worksheets/sheet1.xml")
        assert b"=HYPERLINK(" in sheet.read("xl/sharedStrings.xml")
    assert "could run as formulas" in run("log.csv", "--out", "top.csv")


def test_lists_and_features():
    Path("items.csv").write_text("sku,genre\ni2,a\ni3,a\ni4,b\nnew,a\n")
    Path("allow.txt").write_text("i2\ni3\nnew\n")
    Path("block.txt").write_text("item\ni3\n")
    run("log.csv", "--out", "top.csv", "--item-features", "items.csv", "--allow", "allow.txt", "--block", "block.txt")
    assert set(pd.read_csv("top.csv").item) == {"i2", "new"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "log.csv"], "another of this command's files"),
        (["--out", "top.csv", "--save-model", "."], "another of this command's files"),
        (["--out", "top.csv", "--save-model", "notes"], "something other than a saved model"),
        (["--out", "top.json"], "--out must end in"),
        (["--out", "log.csv/top.csv"], "another of this command's files"),
        (["--out", "top.csv", "--model", "recrek-i"], "Did you mean 'recrec-i'"),
        (["--out", "top.csv", "--user", "name"], "--user names 'name'"),
    ],
)
def test_a_refusal_loses_nothing(arguments, message):
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("mine")
    Path("top.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert message in run("log.csv", *arguments, code=1)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_help_loads_no_heavy_library():
    code = "import sys, recause.cli; print({'torch', 'pandas', 'numpy', 'mlflow', 'kedro'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
