import logging
import sys

import pytest

from genecrf.util.progress import create_progress_bar


@pytest.mark.parametrize("is_terminal", [False, True])
def test_bar_shows_only_on_a_terminal(is_terminal, caplog, capsys, monkeypatch):
    caplog.set_level(logging.INFO, "genecrf")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert list(create_progress_bar("Counting", iterable=range(3))) == [0, 1, 2]
    with create_progress_bar("Counting", total=5) as bar:
        bar.update(2 - bar.n)
        bar.set_postfix_str("loss 1", refresh=False)
    assert ("Counting" in capsys.readouterr().err) == is_terminal
