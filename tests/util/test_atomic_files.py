import os
import stat

import pytest

from genecrf.errors import InputError
from genecrf.util.atomic_files import (
    check_output_paths,
    is_standard_output,
    open_text_output,
    write_atomically,
)


def test_failed_write_keeps_previous_file(tmp_path):
    (path := tmp_path / "output").write_text("old")
    with pytest.raises(ZeroDivisionError), open_text_output(path) as stream:
        stream.write("new")
        raise ZeroDivisionError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replaced_file_keeps_mode_and_symbolic_link(tmp_path, mode):
    (target := tmp_path / ("n" * 250)).touch()
    target.chmod(mode)
    (link := tmp_path / "link").symlink_to(target)
    with write_atomically(link) as temporary_path:
        temporary_path.write_text("new")
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode), link.is_symlink()) == ("new", mode, True)


def test_new_file_follows_umask(tmp_path):
    (tmp_path / "expected").touch()
    with write_atomically(tmp_path / "output"):
        pass
    assert (tmp_path / "output").stat().st_mode == (tmp_path / "expected").stat().st_mode


@pytest.mark.parametrize("mode", ["wb", "ab"])
def test_redirected_descriptor_continues_at_its_offset(tmp_path, mode):
    with open(tmp_path / "log", mode, buffering=0) as file:
        (link := tmp_path / "link").symlink_to(f"/dev/fd/{file.fileno()}")
        file.write(b"first ")
        with write_atomically(link) as temporary_path:
            temporary_path.write_text("second ")
        file.write(b"third")
    assert (tmp_path / "log").read_text() == "first second third"


def test_names_of_standard_output():
    assert all(map(is_standard_output, ["-", "/dev/stdout", "/dev/fd/1"]))
    assert not any(map(is_standard_output, [None, "/dev/stderr", "/dev/null", "1"]))


def test_output_conflicts_are_detected_through_links(tmp_path):
    (path := tmp_path / "input").touch()
    os.link(path, tmp_path / "hard link")
    with pytest.raises(InputError, match="hard link is also an input"):
        check_output_paths([path], [tmp_path / "hard link"])
    with pytest.raises(InputError, match="also another output"):
        check_output_paths([], [tmp_path / "new", tmp_path / "x" / ".." / "new"])
    check_output_paths(["/dev/null"], ["/dev/null", "/dev/null", None, None])
