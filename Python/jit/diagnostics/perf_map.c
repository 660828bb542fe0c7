/* Names machine code for Linux's perf, in CPython's perf map and in a jitdump.
 */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_ceval.h"
#  include "pycore_initconfig.h"
#  include "pycore_interp.h"
#  include "pycore_pystate.h"
#  include "jit/emit/stencils.h"
#  include "jit/diagnostics/diagnostics.h"


/* A child runs its parent's machine code, so its map starts as a copy. */
static PyObject *
copy_map(PyObject *self, PyObject *unused)
{
    char path[64];
    PyOS_snprintf(path, sizeof(path), "/tmp/perf-%jd.map",
                  (intmax_t)_PyJit_State.perf.map_pid);
    _PyJit_State.perf.map_pid = getpid();
    PyUnstable_PerfMapState_Fini();
    (void)PyUnstable_CopyPerfMapFile(path);
    (void)_PyJit_OpenPerfDump();
    Py_RETURN_NONE;
}

static bool
copy_map_after_forks(PyInterpreterState *interp)
{
    static PyMethodDef method = {"copy_perf_map", copy_map, METH_NOARGS};
    if (interp->after_forkers_child == NULL) {
        interp->after_forkers_child = PyList_New(0);
    }
    PyObject *hook =
        interp->after_forkers_child ? PyCFunction_New(&method, NULL) : NULL;
    bool added = hook && PyList_Append(interp->after_forkers_child, hook) == 0;
    Py_XDECREF(hook);
    return added;
}

typedef enum {
    BACKEND_NONE,
    BACKEND_MAP,
    BACKEND_JITDUMP,
} Backend;

/* The file that CPython's trampolines are writing. */
static Backend
get_trampoline_backend(void)
{
#  ifdef PY_HAVE_PERF_TRAMPOLINE
    _PyPerf_Callbacks callbacks;
    _PyPerfTrampoline_GetCallbacks(&callbacks);
    if (_PyIsPerfTrampolineActive()) {
        return callbacks.write_state == _Py_perfmap_jit_callbacks.write_state
                   ? BACKEND_JITDUMP
                   : BACKEND_MAP;
    }
#  endif
    return BACKEND_NONE;
}

static void
describe_code(const unsigned char *code, size_t size, const char *name)
{
    Backend backend = get_trampoline_backend();
    if (_PyJit_State.perf.is_requested || backend == BACKEND_MAP) {
        (void)PyUnstable_WritePerfMapEntry(code, (unsigned int)size, name);
    }
    if (_PyJit_State.perf.is_requested || backend == BACKEND_JITDUMP) {
        _PyJit_WritePerfDump(code, size, name);
    }
}

/* A side trace has the name of its root, so that perf adds them up. */
static void
describe_trace(const _PyJitCompilation *compilation, _PyJitUops recorded,
               _PyJitUops optimized, const _PyJitTrace *trace)
{
    const PyCodeObject *code = compilation->executor->code;
    char name[PATH_MAX] = "";
    FILE *out = fmemopen(name, sizeof(name) - 1, "w");
    if (out == NULL) {
        return;
    }
    fputs("py::", out);
    _PyJit_PrintName(out, code->co_qualname);
    fputc(':', out);
    _PyJit_PrintName(out, code->co_filename);
    fclose(out);
    describe_code(trace->code, trace->code_size, name);
}

static const _PyJitListener listener = {.handle_trace = describe_trace,
                                        .handle_shared_code = describe_code};

/* A map has no timestamps, so an address must have one name only. */
static void
start_naming_code(void)
{
    _PyJit_SetListenerEnabled(&listener, true);
    _PyJit_PadCodeForPerfDump();
    _PyJit_State.perf.retires_addresses = true;
}

void
_PyJit_PerfTrampolineActivated(PyInterpreterState *interp)
{
    if (!_Py_IsMainInterpreter(interp)) {
        return;
    }
    /* The existing traces have no names, so they are compiled again. */
    _PyJit_InvalidateAll();
    start_naming_code();
    _PyJit_ReportAllSharedCode();
}

PyStatus
_PyJit_ConfigurePerf(PyInterpreterState *interp)
{
    const PyConfig *config = &interp->config;
    const char *value = _Py_GetEnv(config->use_environment, "PYTHON_JIT_PERF");
    if (value != NULL && strcmp(value, "0") != 0 && strcmp(value, "1") != 0) {
        return _PyStatus_ERR("PYTHON_JIT_PERF must be 0 or 1");
    }
    const wchar_t *option = _Py_get_xoption(&config->xoptions, L"jit_perf");
    if (option != NULL && wcschr(option, L'=') != NULL) {
        return _PyStatus_ERR("-X jit_perf takes no value");
    }
    /* With CPython's trampolines, their backend selects the file. */
    _PyJit_State.perf.is_requested =
        (option != NULL || (value != NULL && *value == '1')) &&
        !config->perf_profiling;
    if (!_PyJit_State.perf.is_requested) {
        return _PyStatus_OK();
    }
    start_naming_code();
    _PyJit_State.perf.map_pid = getpid();
    if (PyUnstable_PerfMapState_Init() != 0 || !_PyJit_OpenPerfDump()) {
        return _PyStatus_ERR("cannot open perf's map or jitdump in /tmp");
    }
    return copy_map_after_forks(interp) ? _PyStatus_OK()
                                        : _PyStatus_NO_MEMORY();
}

#endif /* _Py_JIT */
