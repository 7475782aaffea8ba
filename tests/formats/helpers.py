"""Builders and external tools for the annotation tests."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest
from Bio import SeqIO
from xopen import xopen

DATA_DIRECTORY = Path(__file__).parent.parent / "data" / "annotations"
GENOME_PATH = DATA_DIRECTORY / "genome.fa.gz"


def format_rows(*rows):
    """Return GFF text on the sequence `c`, from rows of the form `type start end strand phase attributes`."""
    lines = []
    for row in rows:
        feature_type, start, end, strand, phase, attributes = row.split(" ", 5)
        lines.append("\t".join(["c", "src", feature_type, start, end, ".", strand, phase, attributes]) + "\n")
    return "".join(lines)


def format_record(features, bases="acgt" * 15, topology="linear"):
    """Return the GenBank record `x`, from features of the form `key location /qualifier /qualifier`."""
    lines = [f"LOCUS       x   {len(bases)} bp  DNA  {topology}", "FEATURES             Location/Qualifiers"]
    for feature in features:
        head, *qualifiers = feature.split(" /")
        key, location = head.split(" ", 1)
        lines += [f"     {key:<16}{location}", *(f"{'':21}/{qualifier}" for qualifier in qualifiers)]
    return "\n".join([*lines, "ORIGIN", f"        1 {bases}", "//\n"])


def parse_gff3(text):
    """Count the rows of `text`, each as its first eight columns and a set of attributes. Independent of genecrf."""
    rows = Counter()
    for line in text.partition("##FASTA")[0].splitlines():
        if line.strip() and not line.startswith("#"):
            *columns, attributes = line.split("\t")
            pairs = (pair.split("=", 1) for pair in attributes.split(";") if "=" in pair)
            rows[
                *columns, frozenset((key, frozenset(map(unquote, value.split(",")))) for key, value in pairs)
            ] += 1
    return rows


def read_text(path):
    with xopen(path, threads=0) as stream:
        return stream.read()


def read_fasta(path):
    with open(path) as stream:
        return {record.id: str(record.seq) for record in SeqIO.parse(stream, "fasta")}


def run_tool(name, *arguments, **options):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    result = subprocess.run(
        [name, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
