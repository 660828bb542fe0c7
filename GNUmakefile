# Lets `make` work in a fresh checkout: it installs missing packages for the targets in
# PACKAGES, runs configure if there is no Makefile, and forwards every goal to the Makefile.

CONFIGURE_ARGS = --enable-experimental-jit

GOALS := $(or $(MAKECMDGOALS),all)
PACKAGES := $(if $(filter demo test test-all,$(GOALS)),build) \
    $(if $(filter aarch64 test-aarch64 stencil-counts,$(GOALS)),build cross)

.PHONY: $(GOALS) delegate
$(GOALS): delegate
	@:

delegate:
ifneq ($(strip $(PACKAGES)),)
	@Tools/build/install-packages.sh $(PACKAGES)
endif
ifeq ($(wildcard Makefile)$(filter-out clean distclean,$(GOALS)),)
	@echo "This directory is not configured, so there is nothing to clean."
else ifeq ($(GOALS),help)
	@awk -f Tools/build/help.awk Makefile.pre.in $(wildcard Tools/*/targets.mk Tools/*/*/targets.mk)
else
	@test -f Makefile || \
	    Tools/build/run-stage.sh "Configuring $(CURDIR)" configure.log ./configure $(CONFIGURE_ARGS)
	@$(MAKE) --no-print-directory -f Makefile $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) $(GOALS)
endif
