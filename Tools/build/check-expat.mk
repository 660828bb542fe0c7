# configure reads this after CPython's Makefile. If pyexpat uses the system's expat, check-expat
# links a program with the flags of that module.
.PHONY: check-expat
check-expat:
ifeq ($(MODULE_PYEXPAT_STATE)$(findstring Modules/expat,$(MODULE_PYEXPAT_CFLAGS)),yes)
	printf '#include <expat.h>\nint main(void) { return !XML_ExpatVersion(); }\n' | \
	    $(CC) $(PY_CFLAGS) $(PY_CPPFLAGS) $(MODULE_PYEXPAT_CFLAGS) -x c - -x none \
	    -o check-expat.out $(PY_LDFLAGS) $(MODULE_PYEXPAT_LDFLAGS)
	rm check-expat.out
endif
