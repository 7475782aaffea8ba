"""The species of the benchmark data, and which of their splits the bundled models may use."""

from pathlib import Path

from genecrf import Dataset, read_dataset

TRAINING_SPECIES = {
    "vertebrate": "human chicken zebrafish",
    "invertebrate": "fly worm anopheles daphnia hormiphora schistosoma",
    "plant": "arabidopsis poplar rice bertholletia brassica tomato medicago spinach amborella",
    "fungus": "pombe yeast cryptococcus podospora aspergillus nidulans neurospora fusarium colletotrichum "
    "armillaria auriculariopsis cyclocybe pterula gattii absidia encephalitozoon yarrowia komagataella "
    "nakaseomyces candida",
    "protist": "plasmodium babesia trypanosoma leishmania",
    "alga": "chlamydomonas ostreococcus cyanidioschyzon",
}
NOISY_SPECIES = "daphnia hormiphora tomato medicago spinach colletotrichum cyclocybe podospora leishmania"
# No weight of a network, length score or threshold is fitted on these. They only measure accuracy.
UNSEEN_SPECIES = {
    "vertebrate": "mouse",
    "invertebrate": "solenopsis hypsibius",
    "plant": "nepenthes",
    "fungus": "agaricus candidozyma",
    "protist": "knowlesi",
}
CLADE_BY_SPECIES = {
    species: clade
    for table in (TRAINING_SPECIES, UNSEEN_SPECIES)
    for clade, names in table.items()
    for species in names.split()
}


def find_splits(data_directory: Path, species: str) -> dict[str, Path]:
    """Map the roles `train`, `train2` and `dev` to the path prefixes that `species` has for them."""
    is_unseen = species in " ".join(UNSEEN_SPECIES.values()).split()
    prefixes = (data_directory / species / split for split in ("train", "train2", "dev"))
    return {
        "dev" if is_unseen else prefix.name: prefix
        for prefix in prefixes
        if prefix.with_suffix(".fa.gz").exists()
    }


def read_split(prefix: Path) -> Dataset:
    ignore = prefix.with_suffix(".ignore.bed")
    return read_dataset(
        prefix.with_suffix(".fa.gz"), prefix.with_suffix(".gff3.gz"), ignore if ignore.exists() else None
    )
