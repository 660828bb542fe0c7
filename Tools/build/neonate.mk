# Neonate's rules inside CPython's own build. Upstream's Makefile includes this file after
# its lists of objects and before the rules that use them.

.PHONY: neonate-always

# Objects

# The files that end in _uops.c are input to the cases generators.
NEONATE_SOURCES := $(filter-out %_uops.c,$(sort $(wildcard $(addprefix $(srcdir)/, \
    Python/jit/*/*.c Python/gc/*.c Python/interpreter/*.c Objects/instance/*.c Objects/allocator/*.c))))
NEONATE_OBJS := $(NEONATE_SOURCES:$(srcdir)/%.c=%.o)
NEONATE_OBJS += Python/jit/emit/trampolines.o
NEONATE_OBJS += Python/jit/record/uop_trampoline.o
$(NEONATE_OBJS) Python/jit.o Python/optimizer.o Python/optimizer_analysis.o \
    Python/optimizer_symbols.o: PY_CORE_CFLAGS += -I$(srcdir)/Python
PYTHON_OBJS += $(NEONATE_OBJS)

# configure creates the object directories of upstream's sources only.
$(shell mkdir -p $(sort $(dir $(NEONATE_OBJS))))

# Debug information names no build directory, so ccache shares objects between them.
PY_STDMODULE_CFLAGS += -fdebug-prefix-map=$(CURDIR)=.

# The cases

UOP_DEFINITIONS := $(srcdir)/Python/bytecodes.c \
    $(wildcard $(srcdir)/Python/interpreter/*_uops.c $(srcdir)/Python/jit/ir/*_uops.c)
CASES_GENERATOR := $(sort $(wildcard $(srcdir)/Tools/cases_generator/*.py))

# $(call generate,FILE,GENERATOR,INPUTS) regenerates FILE in the tree. The generator writes below
# .generated/, which also tells `make patches` that FILE holds no edit, and FILE is touched
# only when it differs from that copy.
define generate
GENERATED_CASES += $(srcdir)/$1
$(srcdir)/.generated/$1: $3 $(CASES_GENERATOR) neonate-inputs.txt
	@mkdir -p $$(@D)
	$(PYTHON_FOR_REGEN) $(srcdir)/Tools/cases_generator/$2.py -o $$@.new $3
	@mv $$@.new $$@
$(srcdir)/$1: $(srcdir)/.generated/$1 neonate-always
	@cmp -s $$< $$@ || cp $$< $$@
endef

$(eval $(call generate,Include/opcode_ids.h,opcode_id_generator,$(UOP_DEFINITIONS)))
$(eval $(call generate,Include/internal/pycore_opcode_metadata.h,opcode_metadata_generator,$(UOP_DEFINITIONS)))
$(eval $(call generate,Include/internal/pycore_uop_ids.h,uop_id_generator,$(UOP_DEFINITIONS)))
$(eval $(call generate,Include/internal/pycore_uop_metadata.h,uop_metadata_generator,$(UOP_DEFINITIONS)))
$(eval $(call generate,Lib/_opcode_metadata.py,py_metadata_generator,$(UOP_DEFINITIONS)))
$(eval $(call generate,Python/opcode_targets.h,target_generator,$(UOP_DEFINITIONS)))
$(eval $(call generate,Python/generated_cases.c.h,tier1_generator,$(UOP_DEFINITIONS)))

RULES := $(srcdir)/Python/optimizer_bytecodes.c
LIR_SOURCES := $(filter-out %/template.c,$(sort $(wildcard $(srcdir)/Python/jit/emit/stencils/*.c)))
$(eval $(call generate,Python/jit_cases.c.h,jit_cases_generator,$(UOP_DEFINITIONS)))
$(eval $(call generate,Python/optimizer_cases.c.h,jit_rules_generator,$(RULES) $(UOP_DEFINITIONS)))
$(eval $(call generate,Include/internal/pycore_jit_uop_metadata.h,jit_uop_metadata_generator,$(RULES) $(UOP_DEFINITIONS)))
$(eval $(call generate,Include/internal/pycore_jit_lir_operations.h,jit_lir_generator,$(LIR_SOURCES)))

.PHONY: neonate-cases
neonate-cases: $(GENERATED_CASES)

# Header dependencies

# The compiler records what each object includes. That replaces upstream's list of all headers,
# which ends every object's prerequisites: the bar makes the generated files order-only.
PY_STDMODULE_CFLAGS += -MMD -MP
override PYTHON_HEADERS = $(DTRACE_HEADERS) | $(GENERATED_CASES)
Programs/_freeze_module.o Modules/getpath_noop.o: $(PYTHON_HEADERS)
# In a build inside the source tree, Include/ and Misc/ have names that end in .d too.
-include $(filter-out Include/% Misc/%,$(wildcard */*.d Modules/*/*/*.d Python/*/*/*.d \
    $(addsuffix /*/*.d,Modules Objects Parser Python)))

# Stencils

STENCIL_INPUTS := $(sort $(wildcard $(addprefix $(srcdir)/, \
    Tools/jit/*.py Include/*.h Include/*/*.h Python/*_macros.h Python/jit/emit/stencils/* \
    $(addprefix Python/jit/,base/*.h emit/*.h ir/*.h executor/*.h runtime/*.h intrinsics/*.h))))
jit_stencils.h: $(STENCIL_INPUTS) $(filter %.h,$(GENERATED_CASES)) neonate-inputs.txt

Python/jit/emit/trampolines.o: $(srcdir)/Include/internal/pycore_jit_uop_metadata.h
Python/jit/emit/trampolines.o Python/jit/record/uop_trampoline.o: %.o: $(srcdir)/%.S
	$(CC) -c $(PY_CORE_CFLAGS) -o $@ $<

# Training

-include $(srcdir)/Tools/build/profile.mk

# Removed files

# Removing a file that a wildcard matched changes no timestamp, so each list is stored in a file.
neonate-inputs.txt: LIST = $(UOP_DEFINITIONS) $(CASES_GENERATOR)
neonate-objects.txt: LIST = $(NEONATE_OBJS)
neonate-inputs.txt neonate-objects.txt: neonate-always
	@echo $(LIST) | cmp -s - $@ || echo $(LIST) > $@
Modules/getbuildinfo.o: neonate-objects.txt
