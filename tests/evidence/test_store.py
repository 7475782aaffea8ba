"""Opening, rejecting and replacing evidence directories."""

import hashlib
import json
import shutil

import numpy as np
import pytest

from genecrf.errors import InputError
from genecrf.evidence.proteins import blastx_features
from genecrf.evidence.reading import Evidence
from genecrf.evidence.rna import rna_features
from genecrf.evidence.store import write_directory
from genecrf.genome import Genome

SEQUENCES = {"one": "ACGT" * 25, "two": "AACC" * 25}


def create_evidence(path, sequences=SEQUENCES, name="two", start=11):
    (table := path.with_suffix(".tsv")).write_text(f"{name} P 60 10 0 0 {start} {start + 29} 1 10 1e-9 50\n")
    blastx_features(Genome.from_strings(sequences), path, [table])
    return path


@pytest.fixture
def directory(tmp_path):
    return create_evidence(tmp_path / "evidence")


@pytest.mark.parametrize(
    "genome",
    [
        Genome.from_strings({name: SEQUENCES[name].lower() for name in ("two", "one")}),
        Genome.from_strings({"two": SEQUENCES["two"]}),
        {"two": 100},
    ],
    ids=["other order and case", "one sequence", "lengths alone"],
)
def test_the_same_sequences_are_accepted(directory, genome):
    assert Evidence.open([directory], genome).protein_segments("two", "+", 0, 100).start.tolist() == [10]


def test_directories_for_single_sequences_cover_a_genome_together(tmp_path):
    directories = [
        create_evidence(tmp_path / name, {name: sequence}, name) for name, sequence in SEQUENCES.items()
    ]
    evidence = Evidence.open(directories, Genome.from_strings(SEQUENCES))
    assert [evidence.protein_segments(name, "+", 0, 100).hits.tolist() for name in SEQUENCES] == [[1], [1]]


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        ({"chr1": "ACGT"}, "sequences one, two, but the genome has chr1"),
        (SEQUENCES | {"three": "ACGT"}, "also has three"),
        (SEQUENCES | {"two": "ACGT"}, "two has 100 bases there and 4"),
        (SEQUENCES | {"two": "ACGT" * 25}, "two has different bases"),
    ],
)
def test_another_genome_is_rejected(directory, sequences, message):
    with pytest.raises(InputError, match=f"evidence was made for .*{message}"):
        Evidence.open([directory], Genome.from_strings(sequences))


@pytest.mark.parametrize(
    ("name", "corrupt_content"),
    [
        ("protein.npy", lambda content: content[:-32]),
        ("protein.npy", lambda content: content[:-1] + b"\1"),
        ("protein_ends.npy", lambda content: b""),
        ("protein_ends.npy", None),
        ("evidence.json", lambda content: content[:50]),
        ("evidence.json", lambda content: b"[]"),
        ("evidence.json", lambda content: content.replace(b"[100,", b"[101,")),
        ("evidence.json", lambda content: content.replace(b'"protein"', b'"track./../protein"')),
    ],
)
def test_corruption_names_the_file(directory, name, corrupt_content):
    if corrupt_content:
        (directory / name).write_bytes(corrupt_content((directory / name).read_bytes()))
    else:
        (directory / name).unlink()
    with pytest.raises(InputError, match=f"evidence is corrupt, in {name}"):
        Evidence.open([directory], {"two": 100})


def test_invalid_directories_are_rejected(directory):
    with pytest.raises(InputError, match="not an evidence directory"):
        Evidence.open([directory.parent], {"two": 100})
    with pytest.raises(InputError, match="given twice"):
        Evidence.open([directory, f"{directory}/"], {"two": 100})
    (directory / "evidence.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(InputError, match="Upgrade genecrf"):
        Evidence.open([directory], {"two": 100})


def test_positions_past_two_to_the_31(tmp_path, monkeypatch):
    genome = Genome.from_strings(SEQUENCES)
    genome.lengths["two"] = length = 5_000_000_000
    monkeypatch.setattr(genome, "compute_checksum", lambda name: 0)
    (tmp_path / "hits").write_text(f"two P 60 10 0 0 {length - 29} {length} 1 10 1e-9 50\n")
    blastx_features(genome, tmp_path / "out", [tmp_path / "hits"])
    segments = Evidence.open([tmp_path / "out"], genome).protein_segments("two", "+", length - 99, length)
    assert (segments.start.tolist(), segments.frame.tolist()) == ([length - 30], [(length - 30) % 3])


def test_a_missing_shard_is_named(tmp_path):
    genome = Genome.from_strings(SEQUENCES)
    with write_directory(tmp_path / "shard", genome, {"database": "proteins.faa", "shard": (2, 3)}):
        pass
    with pytest.raises(InputError, match="lacks the shards 1/3, 3/3"):
        Evidence.open([tmp_path / "shard"], genome)


def test_a_copied_directory_is_rejected(directory, tmp_path):
    with pytest.raises(InputError, match="copy has the same content as"):
        Evidence.open([directory, shutil.copytree(directory, tmp_path / "copy")], {"two": 100})


def test_one_type_of_evidence_never_deletes_another(directory, tmp_path):
    genome = Genome.from_strings(SEQUENCES)
    (track := tmp_path / "depth.bedgraph").write_text("one 0 10 1\n")
    with pytest.raises(InputError, match="contains protein evidence from blastx-features"):
        rna_features(genome, directory, track)
    assert "protein" in Evidence.open(directory, genome).kinds

    rna_features(genome, output := tmp_path / "tracks", track)
    with pytest.raises(InputError, match=r"contains track\.depth evidence"):
        rna_features(genome, output, tracks={"other": track})
    output.chmod(0o750)
    rna_features(genome, output, track, {"other": shutil.copy(track, tmp_path / "other")})
    assert Evidence.open(output, genome).track_names == ("depth", "other")
    assert output.stat().st_mode & 0o777 == 0o750


def test_a_foreign_index_is_not_replaced(tmp_path):
    (tmp_path / "evidence").mkdir()
    (index := tmp_path / "evidence" / "evidence.json").write_text('{"case": 1}')
    with pytest.raises(InputError, match="contains more than"):
        create_evidence(tmp_path / "evidence")
    assert index.read_text() == '{"case": 1}'


def test_attachments_are_stored_and_verified(tmp_path):
    genome = Genome.from_strings(SEQUENCES)
    with write_directory(tmp_path / "out", genome, {}) as writer:
        writer.add_attachment("names", {"1": "kinase"})
    assert Evidence.open(tmp_path / "out", genome).read_attachments("names") == [{"1": "kinase"}]
    (tmp_path / "out" / "names.json").write_text("{}")
    with pytest.raises(InputError, match=r"corrupt, in names\.json"):
        Evidence.open(tmp_path / "out", genome)


def test_only_evidence_is_replaced(directory):
    create_evidence(directory, start=41)
    assert Evidence.open([directory], {"two": 100}).protein_segments("two", "+", 0, 100).start.tolist() == [
        40
    ]
    (directory / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="contains more than"):
        create_evidence(directory)
    assert (directory / "notes.txt").read_text() == "mine"


def test_the_format_is_plain_npy_and_does_not_change(directory):
    assert np.load(directory / "protein.npy").tolist() == [((1 << 48) + 111, (1 << 48) + 141, 1, 50, 50, 60)]
    content = b"".join(
        (directory / f"protein{suffix}.npy").read_bytes() for suffix in ("", "_begins", "_ends")
    )
    assert hashlib.sha256(content).hexdigest()[:16] == "686a97e1c2452cd6"
