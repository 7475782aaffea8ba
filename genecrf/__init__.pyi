from .adaptation.adapt import adapt as adapt
from .converting import Filter as Filter
from .converting import convert as convert
from .errors import InputError as InputError
from .evaluation.metrics import evaluate as evaluate
from .evidence.proteins import blastx_features as blastx_features
from .evidence.reading import Evidence as Evidence
from .evidence.rna import rna_features as rna_features
from .formats.annotations import read_annotation as read_annotation
from .formats.destination import Destination as Destination
from .formats.genomes import read_genome as read_genome
from .formats.writers.output import write_genes as write_genes
from .genes import Gene as Gene
from .genes import Transcript as Transcript
from .genome import Genome as Genome
from .genome import Region as Region
from .models.model import Model as Model
from .models.model import load_model as load_model
from .prediction.predict import predict as predict
from .scorers.base import LinearScorer as LinearScorer
from .scorers.published import Conj as Conj
from .scorers.published import Histogram as Histogram
from .training.data.dataset import Dataset as Dataset
from .training.data.dataset import read_dataset as read_dataset
from .training.linear.gradient_check import gradient_error as gradient_error
from .training.train import train as train

__version__: str
