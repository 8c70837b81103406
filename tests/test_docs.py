"""The manual's Python examples run, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest

from workspaces import REPOSITORY, Workspace

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, world, tmp_path):
    world.log.rows.query("click and user < 100")[["user", "item"]].to_csv(tmp_path / "clicks.csv", index=False)
    if "kedro" in "".join(examples(page)):
        Workspace.create(tmp_path).run("--to-outputs", "demo.rules")
    for example in examples(page):
        result = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(), re.MULTILINE)
        assert not anchor or anchor in {re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings}
