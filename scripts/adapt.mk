# `adapt` on the unseen panel. Each run sees the DNA of a species' test split, and no labels.

ADAPT := $(RESULTS)/adapt
ADAPT_PANEL := aphrocallistes bathycoccus botrytis hymenoptera knowlesi mouse pleurotus ziziphus
ADAPT_RUNS := $(ADAPT_PANEL) knowlesi-seed1 knowlesi-seed2 knowlesi-code6
ADAPT_OPTIONS ?= --minutes 10
ADAPT_OPTIONS_knowlesi-seed1 := --seed 1
ADAPT_OPTIONS_knowlesi-seed2 := --seed 2
ADAPT_OPTIONS_knowlesi-code6 := --genetic-code 6

# The test split of a run, without its file extension.
adapt_split = $(DATA)/$(firstword $(subst -, ,$(1)))/test

.PHONY: adapt
.PRECIOUS: $(ADAPT)/%.fa $(ADAPT)/%.model $(ADAPT)/%.gff3

adapt: $(ADAPT_RUNS:%=$(ADAPT)/%.txt)  ## Adapt to unseen species and score the results
	@tail -n +1 $^

$(ADAPT)/%.fa:
	@mkdir -p $(@D)
	gzip -dc $(call adapt_split,$*).fa.gz > $@

$(ADAPT)/%-code6.fa:
	@mkdir -p $(@D)
	$(PYTHON) scripts/recode.py $(call adapt_split,$*).fa.gz $(call adapt_split,$*).gff3.gz > $@

$(ADAPT)/%.model: $(ADAPT)/%.fa
	$(GENECRF) adapt $< $(ADAPT_OPTIONS) $(ADAPT_OPTIONS_$*) -t $(THREADS) -o $@

$(ADAPT)/%.gff3: $(ADAPT)/%.fa $(ADAPT)/%.model
	$(GENECRF) predict $< -m $(lastword $^) -t $(THREADS) -o $@

$(ADAPT)/%.txt: $(ADAPT)/%.gff3
	$(GENECRF) eval $(call adapt_split,$*).gff3.gz $< > $@
