"""The commands of docs/annotation-guide.md."""

import re
import subprocess

import pytest

from genecrf import read_annotation
from tests.cli.annotation_project import ENVIRONMENT, PRODUCT, ROOT, require_programs, write_project

# These need downloads or hours. write_project provides the output of the first three.
UNTESTED_PROGRAMS = ("BuildDatabase", "RepeatModeler", "RepeatMasker", "busco", "table2asn")


@require_programs("hisat2", "samtools", "stringtie", "diamond", "tbl2asn", "gt")
def test_guide_produces_a_valid_submission(example_dataset, tmp_path):
    pytest.importorskip("torch")
    expected = {transcript.key for transcript in write_project(example_dataset, tmp_path)}
    (tmp_path / "transcripts.gtf").unlink()
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/annotation-guide.md").read_text(), re.DOTALL)
    commands = "".join(blocks).replace("\\\n", "").replace("--minutes 10", "--steps 1").splitlines()
    for command in (*commands, "gt gff3validator genes.gff3"):
        if not command.startswith(UNTESTED_PROGRAMS):
            arguments = ["bash", "-o", "pipefail", "-c", command]
            result = subprocess.run(arguments, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
            assert result.returncode == 0, f"{command}\n{result.stderr}"

    transcripts = [gene.primary_transcript for gene in read_annotation(tmp_path / "genes.gff3")]
    complete = [t for t in transcripts if t.key in expected and t.utrs and t.product == PRODUCT]
    assert len(complete) > 0.7 * len(expected)
    assert any(transcript.masked_share for transcript in transcripts)
    assert "Database proteins recovered" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "check.sqn").read_text().count(PRODUCT) >= len(complete)
    validation = tmp_path / "genome.val"
    assert not re.findall("(?:ERROR|REJECT|FATAL).*SEQ_FEAT.*", validation.read_text())
