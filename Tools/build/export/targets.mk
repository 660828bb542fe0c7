# Neonate as commits on CPython. docs/exporting.rst describes the targets.

.PHONY: export test-export

EXPORT = $(TOOL) export --checkout=$(CHECKOUT) $(SOURCES:%=--sources=%)

## Write export/: a CPython repository with our changes by topic, and the series for git am
export:
	@$(EXPORT) $@

## Apply the series, and build, regenerate and test each commit (EXPORT_ARGS goes to configure)
test-export: $(if $(NEONATE_BASELINE),,baseline)
	rm -rf scratch/export
	$(EXPORT) scratch/export
	! git -C scratch/export/cpython ls-files | grep -Fx -f $(CHECKOUT)/patches/deleted-files.txt
	$(TOOL_PYTHON) -m venv scratch/export/blurb
	scratch/export/blurb/bin/pip install --quiet blurb==2.3.0
	cd scratch/export/cpython && ../blurb/bin/blurb merge ../NEWS
	+$(RUN) PYTHON_FOR_REGEN=$(HOST_PYTHON) NEONATE_BASELINE=$(BASELINE_PYTHON) \
	    $(CHECKOUT)/Tools/build/export/check.sh scratch/export $(JIT) $(or $(FIRST_PATCH),1) \
	    $(EXPORT_ARGS)
