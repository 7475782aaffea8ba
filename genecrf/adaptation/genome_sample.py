"""The part of a genome that `adapt` predicts repeatedly."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from genecrf.evidence.reading import Evidence
from genecrf.genes import Gene, Transcript
from genecrf.genome import Genome, Region, SequenceBlock, count_bases
from genecrf.models.model import Model
from genecrf.prediction.predict import predict


@dataclass(frozen=True)
class GenomeSample:
    genome: Genome
    regions: Sequence[Region]  # sorted
    evidence: Evidence | None = None
    threads: int = 1

    @property
    def base_count(self) -> int:
        return count_bases(self.regions)

    def predict_genes(self, model: Model, keep_doubtful: bool = False) -> list[Gene]:
        """Return the genes of `model` in the regions. `keep_doubtful` disables the confidence filter."""
        genes = predict(
            self.genome,
            model,
            evidence=self.evidence,
            regions=self.regions,
            genetic_code=model.genetic_code,
            keep_doubtful=keep_doubtful,
            threads=self.threads,
            check_fit=False,
        )
        return list(genes)

    def predict_transcripts(self, model: Model) -> list[Transcript]:
        """Return the primary transcripts of `model`, without its confidence filter."""
        return [gene.transcripts[0] for gene in self.predict_genes(model, keep_doubtful=True)]

    def copy_regions(self) -> Genome:
        """Return a genome with one sequence per region, named by its index."""
        blocks = (
            SequenceBlock(self.genome.fetch(*region), [str(index)])
            for index, region in enumerate(self.regions)
        )
        return Genome(blocks, self.genome.source)

    def convert_coordinates(self, transcripts: Iterable[Transcript]) -> Iterator[Transcript]:
        """Yield `transcripts`, which are in the order of the regions, in the coordinates of `copy_regions`."""
        index = 0
        for transcript in transcripts:
            while self.regions[index].name != transcript.sequence or self.regions[index].end < transcript.end:
                index += 1
            offset = self.regions[index].start
            yield Transcript(
                str(index),
                transcript.strand,
                tuple((start - offset, end - offset) for start, end in transcript.exons),
                has_start=transcript.has_start,
                has_stop=transcript.has_stop,
                exon_probabilities=transcript.exon_probabilities,
                masked_share=transcript.masked_share,
            )
