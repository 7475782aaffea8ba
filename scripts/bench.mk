# Speed and accuracy. ARGS selects a subset, as in `make bench-scaling ARGS="convert eval"`; ARGS=--help lists the choices.
# The baselines are Debian's augustus, augustus-data, snap, gffread, genometools, samtools and diamond-aligner.

run_benchmark = PYTHONPATH=scripts:$$PYTHONPATH $(PYTHON) -m benchmarks.$(1) --data $(DATA) --results $(RESULTS)
UNRELATED := $(foreach set,arabidopsis cryptococcus yeast,$(RESULTS)/evidence/$(set).test.unrelated)
UNSEEN := $(foreach set,mouse knowlesi ziziphus,$(RESULTS)/evidence/$(set).test.protein)

.PHONY: bench bench-peers bench-scaling accuracy accuracy-assemblies accuracy-evidence

bench: bench-peers bench-scaling  ## All speed benchmarks

bench-peers:  ## Accuracy and speed beside AUGUSTUS and SNAP
	@$(call run_benchmark,peers) $(ARGS)

bench-scaling:  ## Every subcommand at two input sizes, thread scaling, memory and start-up
	@$(call run_benchmark,speed) $(ARGS)

accuracy:  ## Accuracy on the test splits, from DNA alone
	@$(call run_benchmark,accuracy) --split test $(ARGS)

accuracy-assemblies:  ## Accuracy with masking errors, ambiguous bases and gaps
	@PYTHONPATH=scripts:$$PYTHONPATH $(PYTHON) -m benchmarks.imperfect_assemblies --data $(DATA)

accuracy-evidence: evidence $(UNRELATED) $(UNSEEN)  ## Accuracy on the test splits, with evidence
	@$(call run_benchmark,accuracy) --split test evidence isoforms $(ARGS)

$(RESULTS)/evidence/%.test.unrelated: $(DATA)/%/test.fa.gz $(DATA)/proteins/plasmodium_berghei.faa.gz
	@mkdir -p $(@D)
	$(GENECRF) blastx-features $< --db $(word 2,$^) -o $@
