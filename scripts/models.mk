# The bundled models: an initial network from random weights, each model from there, then the selector and the
# evidence weights. docs/network.md describes the stages.

MODELS := $(RESULTS)/models
BUNDLED := genecrf/models/bundled
THREADS ?= 2
FIRST_SPECIES := arabidopsis fly worm pombe yeast cryptococcus plasmodium human poplar podospora
MODEL_NAMES := general vertebrate invertebrate plant fungus protist alga \
    arabidopsis fly worm pombe yeast cryptococcus plasmodium

# The data and options of each model, and the model that it starts from, if not `initial`.
SPECIES_OPTIONS := --divergence 0.3 --rate-factor 0.4
WIDE_HEADS := --grow '{"head_size": 128}'
LONG_CONTEXT := --grow '{"widths": [64, 96, 96, 96], "margin": 4000, \
    "dilations": [[1, 2], [1, 2], [1, 2, 4, 8], [1, 2, 4, 8], [2, 1], [4, 1], [3, 1]]}'
RECIPE_general := vertebrate:0.5 invertebrate:1.3 plant:0.6 fungus:0.4 protist:0.6 alga:0.6 --steps 30000 $(WIDE_HEADS)
RECIPE_invertebrate := invertebrate vertebrate:0.12 plant:0.08 protist:0.08 --steps 1800 --divergence 0.6 --rate-factor 0.25
# Other clades are mixed in, against overfitting, and so that a genome that selects the wrong clade loses less.
RECIPE_vertebrate := vertebrate invertebrate:0.1 plant:0.06 --steps 8300 --divergence 0.5 --rate-factor 0.4 $(LONG_CONTEXT)
RECIPE_plant := plant invertebrate:0.08 vertebrate:0.02 --steps 2400 --divergence 0.25 --rate-factor 0.3
RECIPE_fungus := fungus invertebrate:0.25 protist:0.15 alga:0.15 plant:0.05 --steps 3500 --rate-factor 0.4
# A small clade is mixed with others, or the network memorizes it.
RECIPE_protist := protist alga:0.5 fungus:0.15 invertebrate:0.1 --steps 1800 --divergence 0.8
RECIPE_alga := alga chlamydomonas:2 protist:0.2 fungus:0.06 --steps 1400
RECIPE_arabidopsis := arabidopsis --steps 2100 --divergence 0
RECIPE_fly := fly anopheles:0.2 --steps 3900 --divergence 0.2 --rate-factor 0.4 $(WIDE_HEADS)
RECIPE_worm := worm --steps 4900 --divergence 0 --rate-factor 0.5 $(WIDE_HEADS)
RECIPE_cryptococcus := fungus:0.04 cryptococcus gattii --steps 400 --divergence 0.4 --rate-factor 0.3
RECIPE_pombe := pombe --steps 500 $(SPECIES_OPTIONS)
RECIPE_yeast := yeast --steps 500 $(SPECIES_OPTIONS)
RECIPE_plasmodium := plasmodium --steps 800 $(SPECIES_OPTIONS)
BASE_alga := protist
BASE_invertebrate := general
BASE_plant := general
BASE_vertebrate := plant
BASE_fungus := general
BASE_fly := invertebrate
BASE_cryptococcus := fungus

run_model_script = PYTHONPATH=scripts:$$PYTHONPATH $(PYTHON) -m models.$(1) $(DATA)
fine_tune = mkdir -p $(@D) && $(call run_model_script,fine_tune) -t $(THREADS) -o $@

.PHONY: models pretrain
.PRECIOUS: $(MODELS)/%.model

models: $(patsubst %,$(MODELS)/%.model,$(MODEL_NAMES))  ## Remake the bundled models, on a CPU
	$(foreach name,$(MODEL_NAMES),$(call run_model_script,bundle) $(MODELS)/$(name).model $(BUNDLED)/$(name).model &&) true
	$(call run_model_script,fit_selector)
	$(MAKE) evidence-model

$(MODELS)/initial.model:
	$(fine_tune) $(FIRST_SPECIES) --steps 19000 --rate-factor 1 --divergence 0

.SECONDEXPANSION:
$(MODELS)/%.model: $(MODELS)/$$(or $$(BASE_$$*),initial).model
	$(fine_tune) $(RECIPE_$*) --from $<

pretrain:  ## Pretrain larger, conditioned networks, on a GPU with CuPy
	$(call run_model_script,pack_datasets) $(RESULTS)/packed
	$(PYTHON) -m genecrf.training.pretraining $(RESULTS)/packed scripts/models/pretraining.toml $(RESULTS)/pretrained
