/* Converts the JIT's counters and traces to Python objects. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/emit/assembler.h"
#  include "jit/diagnostics/diagnostics.h"


/* The key is `prefix` and the lowercase `name`. Clears `*statistics` on
   failure. */
static void
add_counter(PyObject **statistics, const char *prefix, const char *name,
            size_t value)
{
    char key[64];
    PyOS_snprintf(key, sizeof(key), "%s%s", prefix, name);
    for (char *cursor = key; *cursor != '\0'; cursor++) {
        *cursor = (char)Py_TOLOWER(*cursor);
    }
    PyObject *count = *statistics ? PyLong_FromSize_t(value) : NULL;
    if (count == NULL || PyDict_SetItemString(*statistics, key, count) < 0) {
        Py_CLEAR(*statistics);
    }
    Py_XDECREF(count);
}

PyObject *
_PyJit_GetStatistics(void)
{
    static const char *const exit_names[EXIT_KINDS] = {
        [EXIT_GUARD] = "guard",
        [EXIT_INTERPRET] = "interpret",
        [EXIT_INTERRUPTED] = "interrupted",
        [EXIT_RETRY] = "retry",
        [EXIT_LINK] = "link",
        [EXIT_RETURNED] = "returned",
        [EXIT_YIELDED] = "yielded",
        [EXIT_CALLED] = "called",
        [EXIT_ERROR] = "error",
        [EXIT_RELEASED] = "released",
        [EXIT_INVALIDATED] = "invalidated"};
    const _PyJitCounters *counters = &_PyJit_State.counters;
    static_assert(EXIT_KINDS * sizeof(size_t) <=
                      sizeof(counters->exits_by_kind),
                  "too many kinds of exit");
    PyObject *statistics = PyDict_New();
    add_counter(&statistics, "", "bytes_in_use", _PyJit_State.bytes_in_use);
    add_counter(&statistics, "", "code_bytes", _PyJit_State.code_bytes);
#  define ADD_COUNTER(name) \
      add_counter(&statistics, "", #name, counters->name);
    JIT_COUNTERS(ADD_COUNTER)
    for (int reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
        add_counter(&statistics, "reason_", _PyJit_GetReasonName(reason),
                    counters->reasons[reason]);
    }
    for (int kind = 0; kind < EXIT_KINDS; kind++) {
        add_counter(&statistics, "exit_", exit_names[kind],
                    counters->exits_by_kind[kind]);
    }
    return statistics;
}

static PyObject *
describe_uop(const _PyJitTrace *trace, int index)
{
    return PyUnicode_FromString(_PyUOpName(trace->uops[index].opcode));
}

static PyObject *
describe_stencil(const _PyJitTrace *trace, int index)
{
    _PyJitListedStencil listed = trace->stencils[index];
    return Py_BuildValue("sn", _PyJit_GetStencilName(listed.stencil),
                         (Py_ssize_t)listed.size);
}

static PyObject *
build_list(const _PyJitTrace *trace, int count,
           PyObject *(*describe)(const _PyJitTrace *, int))
{
    PyObject *list = PyList_New(count);
    for (int i = 0; list != NULL && i < count; i++) {
        PyObject *item = describe(trace, i);
        PyList_SET_ITEM(list, i, item);
        if (item == NULL) {
            Py_CLEAR(list);
        }
    }
    return list;
}

PyObject *
_PyJit_DescribeTraces(_PyJitExecutor *executor)
{
    PyObject *list = PyList_New(0);
    for (const _PyJitTrace *trace = executor->traces; list && trace;
         trace = trace->next)
    {
        PyObject *item = Py_BuildValue(
            "{sNsNsisy#}", "uops",
            build_list(trace, trace->length, describe_uop), "steps",
            build_list(trace, trace->stencil_count, describe_stencil),
            "loop_step", trace->loop_stencil_index, "machine_code",
            trace->code, (Py_ssize_t)trace->code_size);
        if (item == NULL || PyList_Append(list, item) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    return list;
}

#endif /* _Py_JIT */
