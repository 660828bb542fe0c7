# The fastest build and its archive. docs/installing.rst describes the targets.

.PHONY: fastest dist test-install test-dist

# This build, if it has the fastest options already.
FASTEST_OPTIONS = --enable-optimizations --with-lto
FASTEST = $(if $(filter-out $(subst ',,$(shell obj/config.status --config)),$(FASTEST_OPTIONS)),fastest,.)

DIST_ARCHIVE = dist/neonate-$(VERSION)-$(NATIVE).tar.gz
DIST_STAGE = $(CURDIR)/scratch/dist
# Debian 12's.
GLIBC_VERSION = 2.36
DIST_TESTS = $(RUN) MAKEFLAGS= PREFIX=$(PREFIX) ARCHIVE=$(DIST_ARCHIVE) JIT=$(JIT) \
    $(TOOL) unittest --verbose

fastest/Makefile: config.status
	@$(CONFIGURE_WITH_SAME_OPTIONS) --without-pydebug $(FASTEST_OPTIONS)

## Build fastest/python, with this build's options, PGO and LTO
fastest:
	@test -z "$(EMULATOR)" || { echo >&2 "error: a cross build cannot be trained or packed," \
	    "because its Python must run. Run this on the target's processor."; exit 1; }
	@test $(FASTEST) = . || $(MAKE) fastest/Makefile
	@$(MAKE) -C $(FASTEST) all

## Pack the fastest build in dist/, as an archive that needs only glibc
dist:
	@command -v patchelf >/dev/null || { echo >&2 "error: patchelf is not on PATH; install it" \
	    "(Debian: apt-get install patchelf)."; exit 1; }
	@$(MAKE) fastest
	rm -rf $(DIST_STAGE)
	@$(STAGE) "Installing in $(DIST_STAGE)" $(FASTEST)/obj/install.log \
	    $(MAKE) -C $(FASTEST)/obj install DESTDIR=$(DIST_STAGE) TEST_MODULES=no ENSUREPIP=no
	$(TOOL) distribution --stage=$(DIST_STAGE) --prefix=$(PREFIX) --glibc=$(GLIBC_VERSION) \
	    $(DIST_ARCHIVE)
	rm -rf $(DIST_STAGE)

## Install into a temporary directory, unpack the archive, and use both
test-install: dist
	$(DIST_TESTS) distribution.tests.test_installed

## Use the archive in minimal Debian 12 and 13 systems (needs root and debootstrap)
test-dist: dist
	$(DIST_TESTS) distribution.tests.test_minimal_systems
