BC2GM = $(DATA)/bc2gm

.PHONY: mentions mentions-speed mentions-model

mentions: $(RESULTS)/mentions/paper.model  ## Compare the gene mention tagger with the paper's results
	$(PYTHON) scripts/mentions_table.py $(BC2GM) $<

mentions-speed:  ## Time the gene mention tagger against python-crfsuite
	$(PYTHON) scripts/mentions_speed.py $(BC2GM)

mentions-model:  ## Retrain the bundled gene mention model
	$(GENECRF) mentions train $(BC2GM)/train.in.gz $(BC2GM)/train.GENE.eval.gz \
		--alternatives $(BC2GM)/train.ALTGENE.eval.gz --dictionary $(BC2GM)/gene_names.txt.gz \
		-o genecrf/mentions/default.model

$(RESULTS)/mentions/paper.model: $(BC2GM)/train.in.gz $(BC2GM)/train.GENE.eval.gz $(wildcard genecrf/mentions/*.py)
	mkdir -p $(@D)
	$(GENECRF) mentions train --preset paper --filter $(BC2GM)/train.in.gz $(BC2GM)/train.GENE.eval.gz -o $@
