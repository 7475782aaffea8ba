"""The public names, and their reference in docs/api.md."""

import inspect
import re
from pathlib import Path

import pytest

import genecrf
from genecrf.models.model import SCORERS

API_PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")


def test_api_page_examples_run(examples_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(SCORERS, "strong", None)  # removes the page's entry at teardown
    (tmp_path / "examples").symlink_to(examples_directory)
    namespace = {}
    exec("".join(re.findall(r"```python\n(.*?)```", API_PAGE, re.DOTALL)), namespace)
    assert namespace["model"].scorers[1].weights.any()
    assert len(genecrf.read_annotation("genes.gff3")) == len(namespace["genes"]) > 50


@pytest.mark.parametrize("name", genecrf.__all__)
def test_public_name_is_documented_with_its_parameters(name):
    value = getattr(genecrf, name)
    assert name in dir(genecrf)
    assert value.__doc__
    assert f"`{name}" in API_PAGE
    if inspect.isfunction(value):
        documented = re.search(rf"`{name}\((.*?)\)`", API_PAGE)[1]
        assert re.findall(r"(?:^|, )(\w+)", documented) == list(inspect.signature(value).parameters)
