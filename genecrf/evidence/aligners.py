"""Runs DIAMOND or BLAST+, and reads their databases."""

import re
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from Bio.SeqIO.FastaIO import SimpleFastaParser

from genecrf.errors import InputError
from genecrf.evidence.search_settings import Search
from genecrf.formats.streams import open_text
from genecrf.util.atomic_files import FilePath

COLUMNS = ("qseqid", "sseqid", "pident", "qstart", "qend", "sstart", "send", "slen", "bitscore")
MAX_EVALUE = "0.1"  # a query is one short ORF, and a short exon has a low score
_OPTIONS = {
    "diamond": (
        *("--sensitive", "--evalue", MAX_EVALUE, "--max-target-seqs", "0", "--max-hsps", "0"),
        *("--gapped-filter-evalue", "0"),  # the filter drops short exons, and saves little time
        *("--algo", "0"),  # the automatic choice depends on the query count, and so on the shard
        *("--index-chunks", "1", "--block-size", "0.2"),  # twice as fast, in about 2 GB
    ),
    "blast": ("-evalue", MAX_EVALUE, "-max_target_seqs", "1000000", "-seg", "yes"),
}
_SEED_SHAPE_COUNT = "4"  # of 16: half the time, and 99% of the ORFs with a strong hit
_DIAMOND_STEP = re.compile(r"reference block (\d+)/(\d+), shape (\d+)/(\d+)")
_PROBE = "MKVLAWDEFG"


class Aligner:
    """A search tool, and a protein database in its format."""

    def __init__(self, search: Search, temporary_directory: Path) -> None:
        """Choose the tool for `search`, and convert its database in `temporary_directory` if necessary."""
        self.temporary_directory, self._threads = temporary_directory, str(search.threads)
        self._source, self._is_exhaustive = search.database, search.exhaustive
        self._diamond_file, self._blast_prefix = _find_databases(Path(search.database))
        if not (shutil.which("diamond") or shutil.which("blastp")):
            raise InputError(
                "A protein search needs DIAMOND or BLAST+, and neither is on the PATH. Install one with "
                "`conda install -c bioconda diamond` or `apt install diamond-aligner`, or give --hits."
            )
        self.tool = search.tool or ("diamond" if self._diamond_file or shutil.which("diamond") else "blast")
        if self.tool not in _OPTIONS:
            raise InputError(f"tool must be diamond or blast, not {self.tool!r}.")
        self._fasta = temporary_directory / "proteins.faa"
        prebuilt = self._diamond_file if self.tool == "diamond" else self._blast_prefix
        self._database = prebuilt or self._build_database()

    def read_version(self) -> str:
        """Return the tool's name and version, as it prints them."""
        return self._run(["diamond", "version"] if self.tool == "diamond" else ["blastp", "-version"])[0]

    def search(self, queries: Path, table: Path, report: Callable[[float], object]) -> None:
        """Write the hits of `queries` to `table`, and call `report` with the completed fraction."""

        def report_step(line: str) -> None:
            if step := _DIAMOND_STEP.search(line):
                block, block_count, shape, shape_count = map(int, step.groups())
                report((block - 1 + shape / (shape_count + 1)) / block_count)

        if self.tool == "diamond":
            command = ["diamond", "blastp", "--db", self._database, "--query", queries, "--out", table]
            command += ["--threads", self._threads, "--tmpdir", ".", "--outfmt", "6", *COLUMNS]
            command += [] if self._is_exhaustive else ["--shapes", _SEED_SHAPE_COUNT]
        else:
            command = ["blastp", "-db", _quote_path(self._database), "-query", queries, "-out", table]
            command += ["-num_threads", self._threads, "-outfmt", " ".join(["6", *COLUMNS])]
        self._run([*command, *_OPTIONS[self.tool]], report_step)

    def read_proteins(self) -> Iterator[tuple[str, str]]:
        """Yield the title and the sequence of each protein in the database."""
        if self._fasta.exists():
            return _read_fasta(self._fasta)
        exported = self.temporary_directory / "exported.faa"
        if self._diamond_file:
            excess = self._count_appended_residues()
            self._run(["diamond", "getseq", "--db", self._diamond_file, "--out", exported])
            return ((title, sequence[: len(sequence) - excess]) for title, sequence in _read_fasta(exported))
        if self._blast_prefix:
            self._run(
                ["blastdbcmd", "-db", _quote_path(self._blast_prefix), "-entry", "all", "-out", exported]
            )
            return _read_fasta(exported)
        return _read_fasta(self._source)

    def _count_appended_residues(self) -> int:
        """Measure a fault of some versions before 2.2.10, whose getseq appends a residue to every sequence."""
        probe = self.temporary_directory / "probe.faa"
        probe.write_text(f">probe\n{_PROBE}\n")
        self._run(["diamond", "makedb", "--in", probe, "--db", "probe", "--threads", "1"])
        self._run(["diamond", "getseq", "--db", "probe.dmnd", "--out", probe])
        [(_, sequence)] = _read_fasta(probe)
        return len(sequence) - len(_PROBE)

    def _build_database(self) -> Path:
        _write_proteins(self.read_proteins(), self._fasta, str(self._source))
        if self.tool == "diamond":
            self._run(
                ["diamond", "makedb", "--in", self._fasta, "--db", "proteins", "--threads", self._threads]
            )
            return self.temporary_directory / "proteins.dmnd"
        self._run(["makeblastdb", "-in", self._fasta.name, "-dbtype", "prot", "-out", "proteins"])
        return self.temporary_directory / "proteins"

    def _run(self, command: list, on_line: Callable[[str], None] = lambda line: None) -> list[str]:
        """Run `command` in the temporary directory, and return the last lines of its output."""
        program = command[0]
        if not (executable := shutil.which(program)):
            package = (
                "diamond-aligner; conda: diamond" if program == "diamond" else "ncbi-blast+; conda: blast"
            )
            raise InputError(f"This search needs {program}, which is not on the PATH (Debian: {package}).")
        last_lines: deque[str] = deque(maxlen=5)
        with subprocess.Popen(
            [Path(executable).absolute(), *command[1:]],
            cwd=self.temporary_directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            try:
                for line in filter(str.strip, process.stdout or ()):
                    last_lines.append(line.strip())
                    on_line(line)
            except BaseException:
                process.kill()
                raise
        lines = list(last_lines) or ["no message"]
        if process.returncode == -9:
            raise InputError(f"{program} failed: it was killed, perhaps for lack of memory.")
        if process.returncode:
            errors = [line for line in lines if "error" in line.lower()]
            raise InputError(f"{program} failed: {(errors or lines)[-1]}")
        return lines


def _find_databases(path: Path) -> tuple[Path | None, Path | None]:
    """Return the DIAMOND file or the BLAST+ prefix that `path` refers to. A FASTA file is neither."""
    if path.suffix in (".pin", ".pal", ".psq", ".phr") and path.is_file():
        return None, path.absolute().with_suffix("")
    if str(path) == "-" or (path.exists() and not path.is_dir()):
        return path.absolute() if path.suffix == ".dmnd" else None, None
    if Path(f"{path}.dmnd").is_file():
        return Path(f"{path}.dmnd").absolute(), None
    if Path(f"{path}.pin").is_file() or Path(f"{path}.pal").is_file():
        return None, path.absolute()
    raise InputError(f"{path} is neither a file nor the name of a protein database of DIAMOND or BLAST+.")


def _read_fasta(path: FilePath) -> Iterator[tuple[str, str]]:
    with open_text(path) as stream:
        yield from SimpleFastaParser(stream)


def _write_proteins(proteins: Iterator[tuple[str, str]], path: Path, source: str) -> None:
    """Write `proteins` in a form that both tools accept, without the terminal `*` that would count as a residue."""
    residue_count = base_count = 0
    with open(path, "w", encoding="utf-8", errors="replace") as stream:
        for title, sequence in proteins:
            title = " ".join(title.split()) or "unnamed"
            sequence = sequence.upper().replace("-", "").replace("\t", "").replace(".", "*").rstrip("*")
            if invalid := re.search(r"[^A-Z*]", sequence):
                raise InputError(
                    f"{source}: the protein {title.split()[0]} contains {invalid[0]!r}, which is not an amino acid."
                )
            if sequence:
                stream.write(f">{title}\n{sequence}\n")
            residue_count += len(sequence)
            base_count += sum(map(sequence.count, "ACGTUN"))
    if not residue_count:
        raise InputError(
            f"{source} contains no proteins. Give a FASTA file, a .dmnd file or a BLAST+ database."
        )
    if base_count > 0.9 * residue_count:
        raise InputError(f"{source} looks like DNA, not protein. For aligned transcripts, use rna-features.")


def _quote_path(database: Path) -> str:
    """BLAST+ reads a space as the start of another database's name."""
    return f'"{database}"'
