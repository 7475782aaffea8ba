"""INSDC feature keys and qualifiers, and the Sequence Ontology types and GFF3 attributes that match them."""

TYPE_BY_KEY = {
    "source": "region",
    "misc_RNA": "transcript",
    "precursor_RNA": "primary_transcript",
    "prim_transcript": "primary_transcript",
    "5'UTR": "five_prime_UTR",
    "3'UTR": "three_prime_UTR",
    "misc_feature": "sequence_feature",
    "misc_binding": "binding_site",
    "misc_difference": "sequence_difference",
    "misc_recomb": "recombination_feature",
    "misc_structure": "sequence_secondary_structure",
    "mobile_element": "mobile_genetic_element",
    "regulatory": "regulatory_region",
    "rep_origin": "origin_of_replication",
    "assembly_gap": "gap",
    "variation": "sequence_alteration",
    "sig_peptide": "signal_peptide_region_of_CDS",
    "mat_peptide": "mature_protein_region_of_CDS",
    "transit_peptide": "transit_peptide_region_of_CDS",
    "propeptide": "propeptide_region_of_CDS",
    "protein_bind": "protein_binding_site",
    "primer_bind": "primer_binding_site",
    "modified_base": "modified_DNA_base",
    "unsure": "sequence_uncertainty",
    "D-loop": "D_loop",
    **{f"{letter}_segment": f"{letter}_gene_segment" for letter in "VDJ"},
    "C_region": "C_gene_segment",
}
RNA_KEYS = ("mRNA", "tRNA", "rRNA", "tmRNA", "ncRNA", "misc_RNA", "precursor_RNA", "prim_transcript")
_COMMON_TERMS = (
    *("gene", "CDS", "mRNA", "tRNA", "rRNA", "tmRNA", "ncRNA", "exon", "intron", "operon", "repeat_region"),
    *(
        "polyA_site",
        "stem_loop",
        "STS",
        "centromere",
        "telomere",
        "oriT",
        "iDNA",
        "V_region",
        "N_region",
        "S_region",
    ),
)
KEY_BY_TYPE = {feature_type: key for key, feature_type in reversed(TYPE_BY_KEY.items())}
KEY_BY_TYPE |= {term: term for term in _COMMON_TERMS}
GENE_PART_KEYS = (*RNA_KEYS, "CDS", "exon", "intron")
NCRNA_CLASSES = (
    *(
        "antisense_RNA",
        "guide_RNA",
        "lncRNA",
        "miRNA",
        "piRNA",
        "RNase_MRP_RNA",
        "RNase_P_RNA",
        "scRNA",
        "siRNA",
    ),
    *("snRNA", "snoRNA", "SRP_RNA", "telomerase_RNA", "vault_RNA", "Y_RNA"),
)

# The common ones of the databases that NCBI accepts in a submitted /db_xref.
XREF_DATABASES = (
    *(
        "Araport",
        "CDD",
        "ENSEMBL",
        "FLYBASE",
        "GeneID",
        "GO",
        "GOA",
        "HGNC",
        "InterPro",
        "MGI",
        "MIM",
        "miRBase",
        "PDB",
    ),
    *(
        "PFAM",
        "PomBase",
        "RFAM",
        "SGD",
        "TAIR",
        "taxon",
        "TIGRFAM",
        "UniProtKB/Swiss-Prot",
        "UniProtKB/TrEMBL",
    ),
    *("VectorBase", "WormBase", "ZFIN"),
)
FLAG_QUALIFIERS = frozenset(
    [
        "pseudo",
        "trans_splicing",
        "ribosomal_slippage",
        "environmental_sample",
        "germline",
        "rearranged",
        "proviral",
    ]
)
UNQUOTED_QUALIFIERS = frozenset(
    [
        "codon_start",
        "transl_table",
        "transl_except",
        "anticodon",
        "number",
        "rpt_type",
        "estimated_length",
        "direction",
    ]
)
_FEATURE_QUALIFIERS = """
    allele anticodon artificial_location bound_moiety db_xref direction EC_number estimated_length exception experiment
    frequency function gap_type gene gene_synonym inference linkage_evidence locus_tag map mobile_element_type mod_base
    ncRNA_class note number old_locus_tag operon phenotype product protein_id pseudo pseudogene regulatory_class
    recombination_class replace ribosomal_slippage rpt_family rpt_type rpt_unit_range rpt_unit_seq satellite
    standard_name trans_splicing transcript_id transl_except transl_table translation
"""
_SOURCE_QUALIFIERS = """
    organism mol_type db_xref note map altitude bio_material cell_line cell_type chromosome clone collected_by
    collection_date cultivar culture_collection dev_stage ecotype environmental_sample geo_loc_name germline haplotype
    host isolate isolation_source lab_host lat_lon mating_type organelle plasmid proviral rearranged segment serotype
    serovar sex specimen_voucher strain sub_species sub_strain submitter_seqid tissue_type type_material variety
"""


def get_feature_type(key: str) -> str:
    """Return the Sequence Ontology type for the feature key `key`."""
    return key if key in _COMMON_TERMS else TYPE_BY_KEY.get(key, "sequence_feature")


def get_attribute_key(qualifier: str) -> str:
    """Return the GFF3 attribute for `qualifier`. GFF3 reserves keys that start with a capital."""
    return {"db_xref": "Dbxref", "note": "Note"}.get(qualifier) or (
        qualifier.lower() if qualifier[:1].isupper() else qualifier
    )


FEATURE_QUALIFIERS, SOURCE_QUALIFIERS = (
    {key: qualifier for qualifier in names.split() for key in (qualifier, get_attribute_key(qualifier))}
    for names in (_FEATURE_QUALIFIERS, _SOURCE_QUALIFIERS)
)
