# What --enable-shared adds to CPython's own build.

ifeq ($(PY_ENABLE_SHARED),1)

# Calls and thread-local reads inside libpython stay direct, as they are in a static build.
LIBPYTHON_CFLAGS = -fno-semantic-interposition -ftls-model=initial-exec
PY_CORE_CFLAGS += $(LIBPYTHON_CFLAGS)
PY_BUILTIN_MODULE_CFLAGS += $(LIBPYTHON_CFLAGS)

# The executable finds its own library, and not the system's libpython3.13: beside it in the
# build directory, relative to it in a moved installation, and by full path from a copy in a venv.
$(BUILDPYTHON): private LINKFORSHARED += \
    -Wl,-rpath,'$$ORIGIN:$$ORIGIN/$(shell realpath -ms --relative-to=$(BINDIR) $(LIBDIR)):$(LIBDIR)'

endif
