# Table 2 of Culotta, Kulp and McCallum, on the genie set.

PAPER := $(RESULTS)/paper
GENIE := $(DATA)/genie
SWISSPROT_HITS := $(RESULTS)/evidence/genie
FULL := conj,histogram,blastx
WITHOUT_HITS := conj conj,histogram
WITH_HITS := conj,blastx $(FULL) no-lengths pruned

OPTIONS_no-lengths := --features $(FULL) --no-length-scores
OPTIONS_pruned := $(OPTIONS_no-lengths) --prune 200
hits_option = $(addprefix -e ,$(filter %.swissprot,$^))

.PHONY: paper
.PRECIOUS: $(PAPER)/%.model

paper: $(PAPER)/table.md  ## The gene finding paper's table beside ours, and a plot
	@cat $<

$(PAPER)/table.md: scripts/paper_table.py $(patsubst %,$(PAPER)/%.gff3,$(WITHOUT_HITS) $(WITH_HITS) augustus augustus-hints snap)
	$(PYTHON) $< $(DATA) $(@D) > $@

$(WITH_HITS:%=$(PAPER)/%.model): $(SWISSPROT_HITS).train.swissprot
$(WITH_HITS:%=$(PAPER)/%.gff3): $(SWISSPROT_HITS).test.swissprot

$(PAPER)/%.model: $(GENIE)/train.fa.gz $(GENIE)/train.gff3.gz
	@mkdir -p $(@D)
	$(GENECRF) train $(wordlist 1,2,$^) $(or $(OPTIONS_$*),--features $*) $(hits_option) --strand + --steps 100 -t $(THREADS) -o $@

$(PAPER)/%.gff3: $(PAPER)/%.model $(GENIE)/test.fa.gz
	$(GENECRF) predict $(GENIE)/test.fa.gz -m $< $(hits_option) --strand + -o $@

$(PAPER)/augustus.gff3 $(PAPER)/snap.gff3: $(PAPER)/%.gff3: $(GENIE)/test.fa.gz
	@mkdir -p $(@D)
	$(PYTHON) scripts/paper_peer.py $* $< $@

$(PAPER)/augustus-hints.gff3: $(GENIE)/test.fa.gz $(SWISSPROT_HITS).test.swissprot.tsv
	@mkdir -p $(@D)
	$(PYTHON) scripts/paper_peer.py augustus $< $@ $(word 2,$^)

# The published features on a whole chromosome: make results/linear/arabidopsis.gff3
.PRECIOUS: $(RESULTS)/linear/%.model
$(RESULTS)/linear/%.model: $(DATA)/%/train.fa.gz $(DATA)/%/train.gff3.gz $(DATA)/%/train.ignore.bed
	@mkdir -p $(@D)
	$(GENECRF) train $(wordlist 1,2,$^) --ignore $(word 3,$^) --features conj,histogram --steps 100 -t $(THREADS) -o $@

$(RESULTS)/linear/%.gff3: $(RESULTS)/linear/%.model $(DATA)/%/test.fa.gz
	$(GENECRF) predict $(word 2,$^) -m $< -o $@
