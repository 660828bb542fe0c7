# What --enable-optimizations trains on. neonate.mk includes this file in CPython's build.
#
# CPython's own task runs once with the JIT off and once with it on, so that neither the
# interpreter nor the JIT counts as cold. That task has little hot code, so applications and the
# cases follow it. The cases' results are checked by `make test`, not here. No benchmark is ever run here.

# The counters are placed before the link, so LTO would only make the training build slower.
PGO_PROF_GEN_FLAG += -fno-lto

ifneq ($(findstring -fprofile-correction,$(CFLAGS_NODIST)),)
# The training reaches only some of what compiled code calls. gcc must not treat the rest as cold.
$(NEONATE_OBJS): PY_CORE_CFLAGS += -fprofile-partial-training

# gcc counts no computed goto, so it would treat every instruction as cold. With LTO, what it
# inlines into the interpreter pushes the stack pointer out of its register.
Python/ceval.o: PY_CORE_CFLAGS += -fprofile-partial-training -fno-lto

# The training multiplies no long decimals, and its profile would slow that by a third.
Modules/_decimal/libmpdec/%.o: LIBMPDEC_CFLAGS += -fno-profile-use

# `rep movs` and `rep stos` take longer to start than libc takes to finish a short block.
PY_STDMODULE_CFLAGS += $(if $(filter x86_64-%,$(HOST_GNU_TYPE)),-mstringop-strategy=libcall)
endif

# A background job ignores SIGINT, and test_generators then fails.
TRAIN = env --default-signal $(LLVM_PROF_FILE) $(RUNSHARED) ./$(BUILDPYTHON)

TRAINING_SECONDS = 80

.PHONY: neonate-train
neonate-train:
	PYTHON_JIT=0 $(TRAIN) $(PROFILE_TASK)
ifneq ($(JIT_STENCILS_H),)
	PYTHON_JIT=1 $(TRAIN) $(PROFILE_TASK)
endif
	PYTHON_JIT=1 $(TRAIN) -B $(srcdir)/Tools/build/training_worker.py $(TRAINING_SECONDS)
	-$(TRAIN) -m test --pgo test_neonate.test_cases --ignore=CasesJitStressed
