import nbformat
import pytest
from nbclient import NotebookClient

from workspaces import REPOSITORY


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_from_its_folder_and_shows_something_in_each_cell(path, workspace):
    (workspace.path / "notebooks").mkdir()
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": workspace.path / "notebooks"}}).execute()
    assert all(cell.outputs for cell in notebook.cells if cell.cell_type == "code")
