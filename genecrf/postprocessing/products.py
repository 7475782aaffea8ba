"""Product names in the style of the International Protein Nomenclature Guidelines, from FASTA titles."""

import re
import unicodedata
from urllib.parse import unquote

_MAX_TITLE_LENGTH = 2000
_MAX_PRODUCT_LENGTH = 100

# Titles with fields, and the field that has the name: NCBI's Swiss-Prot and CDS files, Ensembl, VEuPathDB and TAIR.
_NAME_FIELD = re.compile(
    r"(?:RecName|SubName): Full=([^;]+)|\[protein=([^]]+)|description:(.+)|product=([^|]+)|Symbols:[^|]*\|([^|]+)"
)
# The organism and what follows it, in UniProt, UniRef and RefSeq; or the next title of an nr entry.
_TRAILER = re.compile(r"(?: OS=| n=\d| \[Source:| \[[A-Z][^]]* [^]]*\](?: >|$)|\x01).*")
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"^(?:(?:PREDICTED|LOW QUALITY PROTEIN|MULTISPECIES|TPA\w*|MAG): |Isoform .{1,30}? of )+", ""),
        (
            r" ?\((?:fragments?|EC [^)]*|[^)]*\b(?:yeast|drosophila|cerevisiae|elegans|coli)\b[^)]*)\)|, partial\b",
            "",
        ),
        (r",? (?:isoform|transcript variant) \S+", ""),
        (r" pre(?:cursor|proprotein)\b", ""),
        (r", (?:chloroplastic|mitochondrial|peroxisomal|glyoxysomal|amyloplastic|chromoplastic)[\w/]*", ""),
        (r"(.+), putative\b", r"putative \1"),
        (r"^(?:probable|possible|potential|likely|putative)(?= )", "putative"),
        (r"^similar to (.+)", r"\1-like"),
        (r"^(.+?) (?:homolog|ortholog)(?:ue)?(?: \w{1,3})?$", r"\1-like"),
        (r"-like-like\b", "-like"),
        (r"^(?!.*protein)(.+-like)$", r"\1 protein"),
        (r"\b(domain|repeat|motif)(?: containing)?$", r"\1-containing protein"),
        (r" family$", " family protein"),
        (r"\bhaem", "hem"),
        (r"\bsulph", "sulf"),
        (r"\bsignalling", "signaling"),
        (r"\btumour", "tumor"),
    )
]
# Identifiers that mean nothing in another genome: locus tags, clones, accessions and ORF numbers.
_IDENTIFIER = re.compile(
    r"(?<![\w-])(?:\w*_[\w.]+|(?!DUF|UPF)[A-Za-z]+\d{4,}[\w.-]*|[A-Za-z]{2,5}\d+[gG]\d+[\w.-]*|C\w{1,2}orf\d+\w*"
    r"|Y[A-P][LR]\d{3}[WC][\w-]*|[A-Z][A-Z\d]{2,}\.\d+[a-z]?)(?![\w])(?:-like)?"
)
_UNINFORMATIVE = re.compile(
    r"hypothetical|uncharacteri[sz]ed|unknown|unnamed|unplaced|\b(?:scaffold|contig)[_\d]|shotgun|\bc?DNA,? clone"
    r"|[=|<{}\\@#]|(?<!-)>|:\d{2}|:\S*:|\bGO\b|^(?!\S*[a-z]{4})\S*\d\S*$"
    r"|^(?:putative|predicted|conserved|expressed|novel|protein|gene|product|like|pep|mRNA|CDS|ORF|[\W\d])*$",
    re.IGNORECASE,
)
# A capital that only starts the sentence. Short words, such as Ras and Rho, are usually symbols.
_SENTENCE_CAPITAL = re.compile(
    r"(?:^|(?<=^putative ))(?!Golgi|Holliday|Fanconi|Werner|Bloom|Rieske|Kunitz)"
    r"(?:[A-Z][a-z]{3,}|Non|Pre|Pro|Low|Sex)(?![a-z]*[\dA-Z])"
)
_TRANSPOSON = re.compile(
    r"transpos(?:ase|on|able)|retro(?:virus|viral|element)|\bgag[-/ ]pol|\bpol (?:poly)?protein|\bgag polyprotein"
    r"|reverse transcriptase|\bintegrase|\bLINE-1|\bcopia\b|\bgypsy\b|\bhelitron|mobile element|#(?:DNA|LINE|LTR|RC)\b",
    re.IGNORECASE,
)
# Host genes whose names mention transposons.
_HOST_GENE = re.compile(
    r"telomerase|derived|domesticated|gag-like|transposon-like|silenc|suppress|repress|interactor|receptor",
    re.IGNORECASE,
)


def parse_description(title: str) -> str:
    """Return the protein's description in a FASTA `title`: without the identifier, the organism and other fields."""
    text = title[:_MAX_TITLE_LENGTH].partition(" ")[2]
    if field := _NAME_FIELD.search(text):
        text = next(filter(None, field.groups()))
    return " ".join(_TRAILER.sub("", unquote(text)).split())


def format_product(title: str) -> str | None:
    """Return the product name that a FASTA `title` gives to a homolog, or None if it names no function."""
    name = unicodedata.normalize("NFKD", parse_description(title))
    name = "".join(character for character in name if not unicodedata.combining(character))
    if (
        len(name) > 2 * _MAX_PRODUCT_LENGTH
        or not (name.isascii() and name.isprintable())
        or _UNINFORMATIVE.search(name)
    ):
        return None
    name = " ".join(_IDENTIFIER.sub("", name).replace("()", "").split()).replace(" ,", ",")
    for pattern, replacement in _REWRITES:
        name = pattern.sub(replacement, name).strip(" .,;:-/")
    name = _SENTENCE_CAPITAL.sub(lambda match: match[0].lower(), name)
    return None if len(name) > _MAX_PRODUCT_LENGTH or _UNINFORMATIVE.search(name) else name


def is_transposon_title(title: str) -> bool:
    """Return whether a FASTA `title` names a transposon protein, in words or with a RepeatMasker class."""
    text = f"{title.partition(' ')[0]} {parse_description(title)}"
    return bool(_TRANSPOSON.search(text)) and not _HOST_GENE.search(text)
