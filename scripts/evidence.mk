# Evidence directories for the benchmark sets. Each is named SET.SPLIT.KIND:
#     make results/evidence/human.dev.protein results/evidence/fly.test.rna

DATA ?= ../shared/data
GENECRF ?= genecrf
RESULTS ?= results
SEARCH_THREADS ?= 1
SWISSPROT ?= /usr/share/metastudent-data/dataset_201401/BPO/goasp.fasta
EVIDENCE := $(RESULTS)/evidence

PROTEINS_human := mouse
PROTEINS_genie := mouse
PROTEINS_mouse := rat
PROTEINS_arabidopsis := katsura_grape
PROTEINS_ziziphus := katsura_grape
PROTEINS_cryptococcus := cryptococcus_gattii
PROTEINS_plasmodium := plasmodium_berghei
PROTEINS_knowlesi := plasmodium_berghei
PROTEINS_yeast := candida_albicans
PROTEINS_pombe := candida_albicans

dev_and_test = $(foreach set,$(1),$(EVIDENCE)/$(set).dev.$(2) $(EVIDENCE)/$(set).test.$(2))

.PHONY: evidence
evidence:  ## Build the evidence directories of the benchmark splits
evidence: $(call dev_and_test,arabidopsis fly worm,rna) \
          $(call dev_and_test,human arabidopsis cryptococcus plasmodium yeast pombe,protein) \
          $(EVIDENCE)/genie.train.swissprot $(EVIDENCE)/genie.test.swissprot

# SET.SPLIT -> $(DATA)/SET/SPLIT
split_of = $(DATA)/$(subst .,/,$(1))

.PRECIOUS: $(addprefix $(EVIDENCE)/%.,rna protein swissprot swissprot.tsv)
.SECONDEXPANSION:

$(EVIDENCE)/%.rna: $$(call split_of,$$*).fa.gz $$(call split_of,$$*).introns.gff.gz
	@mkdir -p $(@D)
	$(GENECRF) rna-features $^ -o $@

$(EVIDENCE)/%.protein: $$(call split_of,$$*).fa.gz $(DATA)/proteins/$$(PROTEINS_$$(basename $$*)).faa.gz
	@mkdir -p $(@D)
	$(GENECRF) blastx-features $< --db $(word 2,$^) -t $(SEARCH_THREADS) -o $@

# Swiss-Prot holds the genes' own proteins, hence the paper's cap. The table gives AUGUSTUS the same hits.
$(EVIDENCE)/%.swissprot $(EVIDENCE)/%.swissprot.tsv: $$(call split_of,$$*).fa.gz | $(EVIDENCE)/swissprot.dmnd
	$(GENECRF) blastx-features $< --db $| --max-identity 70 --exhaustive -t $(SEARCH_THREADS) \
	    -o $(EVIDENCE)/$*.swissprot --write-hits $(EVIDENCE)/$*.swissprot.tsv

.PHONY: evidence-model
evidence-model: $(EVIDENCE)/homology.model $(EVIDENCE)/rna.model  ## Refit the bundled evidence weights on the dev splits
	$(PYTHON) scripts/merge_scorers.py $^ genecrf/models/bundled/evidence.model

# The weights depend on the networks, and the searches in $(EVIDENCE)/fit do not.
NETWORKS := $(filter-out %/evidence.model,$(wildcard genecrf/models/bundled/*))
$(EVIDENCE)/homology.model $(EVIDENCE)/rna.model: $(EVIDENCE)/%.model: scripts/fit_%_weights.py $(NETWORKS)
	@mkdir -p $(EVIDENCE)/fit
	$(PYTHON) $< $(DATA) $(EVIDENCE)/fit $@

# The package appends GO terms to each accession.
$(EVIDENCE)/swissprot.dmnd: $(SWISSPROT).psq
	@mkdir -p $(@D)
	blastdbcmd -db $(SWISSPROT) -entry all -out $@.faa
	cut -d '|' -f 1 $@.faa | diamond makedb --quiet --threads $(SEARCH_THREADS) --db $@.part.dmnd
	mv $@.part.dmnd $@ && rm $@.faa
