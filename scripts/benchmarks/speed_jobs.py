"""The commands that the speed benchmark times. Placeholders name attributes of `speed_inputs.Inputs`."""

from typing import NamedTuple


class Job(NamedTuple):
    command: str
    baseline: str | None = None  # the fastest other tool for the same task


def _call_api(expression: str) -> str:
    return f'python -c "import genecrf; genecrf.{expression}"'


_PREDICT = "genecrf predict -t 1 -m arabidopsis"
_TRAINING_OPTIONS = "--steps 10 -t 1 -o {output}.model"
_SNAP = "snap-hmm -quiet -gff {snap_parameters} {genome}"

JOBS = {
    "predict": Job("genecrf predict -t 1 {genome}", _SNAP),
    "predict -m": Job(f"{_PREDICT} {{genome}}", _SNAP),
    "predict API": Job(
        _call_api("write_genes(genecrf.predict('{genome}', threads=1), '{output}.gff3')"), _SNAP
    ),
    "predict contigs": Job(f"{_PREDICT} {{contigs}}"),
    "predict low-complexity": Job(f"{_PREDICT} {{low_complexity}}"),
    "predict --isoforms": Job(f"{_PREDICT} {{genome}} --isoforms 10"),
    "predict --report": Job(f"{_PREDICT} {{genome}} --report {{output}}.html"),
    "predict --keep": Job(f"{_PREDICT} {{genome}} --keep {{half_annotation}}"),
    "predict --repeats": Job(f"{_PREDICT} {{genome}} --repeats {{repeats}}"),
    "predict -e introns": Job(f"{_PREDICT} {{genome}} -e {{rna_evidence}}"),
    "predict -e reads": Job(f"{_PREDICT} {{genome}} -e {{reads}}"),
    "predict -e transcripts": Job(f"{_PREDICT} {{genome}} -e {{transcripts}} --isoforms 10"),
    "predict -e proteins": Job(f"{_PREDICT} {{genome}} -e {{protein_evidence}}"),
    "models --rank": Job("genecrf models --rank {genome}"),
    "rna-features introns": Job("genecrf rna-features {genome} {introns} -o {output}.introns"),
    "rna-features reads": Job(
        "genecrf rna-features {genome} {reads} -o {output}.reads", "samtools view {reads}"
    ),
    "rna-features transcripts": Job("genecrf rna-features {genome} {transcripts} -o {output}.transcripts"),
    "rna-features API": Job(_call_api("rna_features('{genome}', '{output}.reads', ['{reads}'])")),
    "blastx-features --db": Job(
        "genecrf blastx-features {genome} --db {proteins} -t 1 -o {output}.search",
        "diamond blastx --quiet --sensitive --threads 1 --max-hsps 0 --db {proteins} --query {fragments}",
    ),
    "blastx-features --hits": Job("genecrf blastx-features {genome} --hits {hits} -o {output}.hits"),
    "blastx-features API": Job(_call_api("blastx_features('{genome}', '{output}.hits', ['{hits}'])")),
    "convert": Job(
        "genecrf convert {replicated_annotation} --format gtf", "gffread -T {replicated_annotation}"
    ),
    "convert API": Job(_call_api("convert('{replicated_annotation}', '{output}.gtf')")),
    "convert --write-proteins": Job(
        "genecrf convert {annotation} --genome {genome} --write-proteins {output}.faa",
        "gffread -g {genome} -y {output}.faa -o- {annotation}",
    ),
    "convert genbank": Job("genecrf convert {annotation} --genome {genome} --format genbank"),
    "convert --products": Job("genecrf convert {annotation} --products {products}"),
    "eval": Job(
        "genecrf eval {replicated_annotation} {replicated_prediction}",
        "gt eval {replicated_annotation} {replicated_prediction}",
    ),
    "eval --report": Job(
        "genecrf eval {replicated_annotation} {replicated_prediction} --report {output}.html"
    ),
    "eval API": Job(_call_api("evaluate('{replicated_annotation}', '{replicated_prediction}')")),
    "train": Job(f"genecrf train {{genome}} {{annotation}} {_TRAINING_OPTIONS}"),
    "train --features": Job(
        f"genecrf train {{genome}} {{annotation}} --features conj,histogram {_TRAINING_OPTIONS}"
    ),
    "train API": Job(
        _call_api("train([genecrf.read_dataset('{genome}', '{annotation}')], steps=10, threads=1)")
    ),
    "adapt": Job(f"genecrf adapt {{genome}} {_TRAINING_OPTIONS}"),
    "adapt API": Job(_call_api("adapt('{genome}', steps=10, threads=1)")),
    "mentions tag": Job("genecrf mentions tag {sentences}"),
    "mentions train": Job("genecrf mentions train {sentences} {mentions} -o {output}.mentions"),
    "mentions eval": Job("genecrf mentions eval {mentions} {mentions}"),
}
