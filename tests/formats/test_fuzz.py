"""A corrupt annotation gives a result or a one-line error. For a longer run: `python -m MODULE ITERATION_COUNT`."""

import gzip
import logging
import random
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from genecrf.converting import convert
from genecrf.errors import InputError
from genecrf.formats.annotations import read_annotated_genome, read_features, read_intervals
from genecrf.formats.destination import EXTENSIONS, Destination
from genecrf.formats.products import read_products
from genecrf.genome import Genome, reverse_complement
from tests.formats.helpers import format_rows
from tests.formats.test_gff_reader import SINGLE_TRANSCRIPT_CASES, TWO_GENE_CASES

MEMORY_LIMIT = 1 << 30
TOKENS = [
    *(
        b"",
        b" ",
        b"\t",
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        "²٣".encode(),
        b"//\n",
        b"complement(" * 2000,
        b"x " * 20_000,
    ),
    *b'" ; = , % %0A %FF %2C # . + - ? < > / ( ) .. -1 0 1 nan 1e999 CDS gene mRNA exon Parent= pseudo'.split(),
    *(b"9" * 11, b"9" * 15, b"9" * 5000),
]
ANNOTATION = format_rows(
    "region 1 50 + . ID=r;Is_circular=true",
    "gene 1 25 + . ID=a;Name=abc;Parent=r",
    "mRNA 1 25 + . ID=a.t1;Parent=a;probability=0.5;product=x%2C y",
    "exon 1 6 + . ID=e;Parent=a.t1,a.t2",
    "CDS 1 6 + 0 Parent=a.t1;transl_except=(pos:4..6%2Caa:Sec);transl_table=1",
    "CDS 20 25 + 0 Parent=a.t1",
    "intron 7 19 + . Parent=a.t1",
    "lnc_RNA 1 6 + . ID=a.t2;Parent=a",
    "protein 1 25 + . ID=p;Derives_from=a.t1",
    "exon 45 50 - . Parent=b.t1",
    "CDS 45 48 - 1 Parent=b.t1;end_range=48,.",
    "CDS 26 31 - 0 Parent=b.t1",
    "pseudogene 30 40 - . ID=q",
    "CDS 30 40 - 0 ID=s;Parent=q",
)


def corrupt_content(content, rng):
    for _ in range(rng.randint(1, 3)):
        tokens = re.split(rng.choice([rb"(\W)", rb"(\n)", rb"([0-9]+)"]), content)
        index = rng.randrange(len(tokens))
        tokens[index : index + rng.choice([0, 1, 1, 1, 3, 10**6])] = [
            rng.choice(rng.choice([TOKENS, tokens, tokens]))
        ]
        content = b"".join(tokens)
    return content


def run_fuzzer(directory, iteration_count):
    bases = b"ATGAAAGTAAAAAAAAAAGCCCTAG"
    genome = Genome.from_strings({"c": (bases + reverse_complement(bases)).decode()})
    input_path, output_path = directory / "input", directory / "output"
    input_path.write_text(ANNOTATION)
    seeds = [ANNOTATION.encode(), b'id,product\na.t1,"x, y"\nb.t1,z\n']
    for output_format in EXTENSIONS:
        convert(input_path, Destination(output_path, output_format, locus_tag="ABC"), genome)
        seeds.append(output_path.read_bytes())
    dialect_seeds = [
        format_rows(*rows).encode() for rows in (SINGLE_TRANSCRIPT_CASES | TWO_GENE_CASES).values()
    ]
    rng = random.Random(0)
    outcomes = Counter()

    @contextmanager
    def count_outcome(content):
        try:
            yield
            outcomes["result"] += 1
        except InputError as error:
            assert "\n" not in str(error), content
            outcomes["error"] += 1
        except Exception as error:
            error.add_note(repr(content[:3000]))
            raise

    for _ in range(iteration_count):
        content = corrupt_content(rng.choice(rng.choice([seeds, seeds, dialect_seeds])), rng)
        is_compressed = rng.random() < 0.05
        input_path.write_bytes(
            corrupt_content(gzip.compress(content, mtime=0), rng) if is_compressed else content
        )
        options = {"id_prefix": rng.choice(["", "P"]), "locus_tag": rng.choice([None, "XYZ"])}
        destination = Destination(output_path, rng.choice(list(EXTENSIONS)), **options)
        with count_outcome(content):
            convert(input_path, destination, rng.choice([genome, None]), keep_flawed=rng.random() < 0.5)
            try:
                read_features(output_path)
            except InputError as error:
                # An invalid attribute on a later row is copied unchecked.
                assert re.search("has no genes|not a table number", str(error)), (error, content)
        with count_outcome(content):
            rng.choice([read_annotated_genome, read_intervals, read_products])(input_path)
    return outcomes


def test_fuzzing_within_memory_and_time_limits():
    command = [sys.executable, "-m", "tests.formats.test_fuzz", "1000"]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=300, cwd=Path(__file__).parents[2]
    )
    assert result.returncode == 0, result.stderr
    assert min(map(int, result.stdout.split())) > 200


if __name__ == "__main__":
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    logging.disable()
    with tempfile.TemporaryDirectory() as temporary_directory:
        counts = run_fuzzer(Path(temporary_directory), int(sys.argv[1]))
    print(counts["result"], counts["error"])
