"""Behaviour that only a real process shows: its environment, redirections, limits and signals."""

import os
import signal
import subprocess
import sys
import time

import pytest

COMMAND = f"{sys.executable} -m genecrf"


@pytest.fixture
def run_shell(tmp_path, example_sequence):
    """Run a script with an empty HOME, in a directory that contains genome.fa."""
    (tmp_path / "genome.fa").write_text(f">a\n{example_sequence[:10_000]}\n")
    (tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}

    def run_script(script):
        return subprocess.run(
            ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )

    return run_script


def test_library_leaves_no_telemetry_files(run_shell, tmp_path):
    program = 'import genecrf; print(len(list(genecrf.predict("genome.fa", "arabidopsis"))))'
    assert int(run_shell(f"{sys.executable} -c '{program}'").stdout) > 0
    assert not list((tmp_path / "home").iterdir())


def test_dev_stdout_appends_to_redirected_file(run_shell, tmp_path):
    run_shell(f"echo earlier > log; {COMMAND} predict genome.fa -m arabidopsis -o /dev/stdout >> log")
    assert (tmp_path / "log").read_text().startswith("earlier\n##gff-version 3")
    assert not list((tmp_path / "home").iterdir())


def test_standard_output_is_utf8_in_any_locale(run_shell):
    result = run_shell(f"echo 'S1 TNF-α binds.' | LC_ALL=C PYTHONUTF8=0 {COMMAND} mentions tag -")
    assert result.stdout == "S1|0 4|TNF-α\n"


def test_write_errors_name_the_output_or_tmpdir(run_shell, tmp_path):
    message = run_shell(f"ulimit -f 1; {COMMAND} predict genome.fa -m arabidopsis").stderr
    assert f"Error: Cannot write a temporary file in {tmp_path} (set TMPDIR" in message
    message = run_shell(
        f"ulimit -f 1; yes 'S1 BRCA1 binds.' | head -999 | {COMMAND} mentions tag - -o out"
    ).stderr
    assert message.startswith("Error: Cannot write out ")
    assert sorted(os.listdir(tmp_path)) == ["genome.fa", "home"]


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_removes_partial_output(tmp_path, stop_signal):
    with subprocess.Popen(
        [sys.executable, "-m", "genecrf", "mentions", "tag", "-", "-o", tmp_path / "output"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop_signal, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        process.stdin.write(b"S1 BRCA1 binds.\n" * 20_000)
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not os.listdir(tmp_path):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(stop_signal)
        assert process.wait(60) == 128 + stop_signal
    assert not os.listdir(tmp_path)
