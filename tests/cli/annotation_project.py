"""The input files of the annotation guide and the workflow, simulated from the start of the example."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from genecrf import Destination, write_genes
from genecrf.genome import reverse_complement

ROOT = Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
SEQUENCE = "chr1_slice"
SEQUENCE_LENGTH = 100_000
UTR_LENGTH = 60
REPEAT_LENGTH = 90
PRODUCT = "serine protease"


def require_programs(*programs):
    missing = [program for program in programs if not shutil.which(program, path=ENVIRONMENT["PATH"])]
    return pytest.mark.skipif(bool(missing), reason=f"requires {', '.join(missing)}")


def get_mrna_exons(transcript):
    return [
        (start - UTR_LENGTH * (start == transcript.start), end + UTR_LENGTH * (end == transcript.end))
        for start, end in transcript.exons
    ]


def write_project(dataset, directory):
    """Write the inputs to `directory`, and return the primary transcripts that they were made from."""
    genome = dataset.genome
    genes = [
        gene for gene in dataset.genes if gene.start > UTR_LENGTH and gene.end < SEQUENCE_LENGTH - UTR_LENGTH
    ]
    transcripts = [gene.primary_transcript for gene in genes]
    bases = genome.fetch(SEQUENCE, 0, SEQUENCE_LENGTH).upper()
    write_genes(genes[:1], Destination(directory / "curated.gff3"))
    repeat_start = transcripts[1].start
    fragments = [
        mrna[start : start + 200]
        for mrna in (b"".join(bases[start:end] for start, end in get_mrna_exons(t)) for t in transcripts)
        for start in (*range(0, len(mrna) - 200, 12), len(mrna) - 200)
    ]
    files = {
        "genome.fa": [f">{SEQUENCE}\n{bases.decode()}\n"],
        "genome.fa.out": [
            "   SW   perc perc perc  query      position in query   matching  repeat        position in repeat\n",
            "score   div. del. ins.  sequence   begin end   (left)  repeat    class/family  begin end (left)  ID\n\n",
            f"  500   1.0  0.0  0.0  {SEQUENCE} {repeat_start + 1} {repeat_start + REPEAT_LENGTH} (0) "
            "+ family-1 LTR/Copia 1 90 (0) 1\n",
        ],
        "relatives.faa": (
            f">sp|P{index:05}|P{index}_TEST {PRODUCT.capitalize()} OS=Test species OX=1 PE=1 SV=1\n"
            f"{transcript.translate(genome)}\n"
            for index, transcript in enumerate(transcripts)
        ),
        "transcripts.gtf": (
            f'{SEQUENCE}\t.\texon\t{start + 1}\t{end}\t.\t{t.strand}\t.\tgene_id "{t.id}"; transcript_id "{t.id}";\n'
            for t in transcripts
            for start, end in get_mrna_exons(t)
        ),
        "reads_1.fq": _format_reads(fragments),
        "reads_2.fq": _format_reads(map(reverse_complement, fragments)),
    }
    for name, lines in files.items():
        (directory / name).write_text("".join(lines))
    return transcripts


def _format_reads(fragments):
    return (
        f"@r{index}\n{fragment[:100].decode()}\n+\n{'I' * 100}\n" for index, fragment in enumerate(fragments)
    )
