/* What shows users the work of the JIT: statistics, logs and perf's files. */

#ifndef Py_JIT_DIAGNOSTICS_DIAGNOSTICS_H
#define Py_JIT_DIAGNOSTICS_DIAGNOSTICS_H

#include "jit/executor/events.h"

/* Writes a str as printable ASCII, with JSON escapes (format.c). */
void _PyJit_PrintName(FILE *out, PyObject *name);

/* Returns whether -X `name` was given. Then `*path` is its value, for
   PyMem_RawFree(), or NULL if it has none (format.c). */
bool _PyJit_ReadPathOption(const PyConfig *config, const wchar_t *name,
                           char **path);

/* Statistics (statistics.c) */

PyObject *_PyJit_GetStatistics(void);
/* Returns a list with a dict for each trace, the root first. */
PyObject *_PyJit_DescribeTraces(_PyJitExecutor *executor);

/* Applies PYTHON_JIT_LOG (stderr_log.c). */
void _PyJit_ConfigureStderrLog(void);

/* The event log (event_log.c) */

PyStatus _PyJitEventLog_Configure(const PyConfig *config);
/* `path` must exist. If it is not writable, stops the log, sets errno and
   returns false. */
bool _PyJitEventLog_Start(const char *path);
void _PyJitEventLog_Stop(void);

/* The profile (profile.h) */

/* Applies -X jit_profile. */
PyStatus _PyJitProfile_Configure(const PyConfig *config);
/* The id of the trace at `address` in the profile, or zero. */
uint32_t _PyJitProfile_GetTraceId(const void *address);
void _PyJitProfile_RecordExclusion(PyCodeObject *code);

/* Applies -X jit_perf and PYTHON_JIT_PERF (perf_map.c). */
PyStatus _PyJit_ConfigurePerf(PyInterpreterState *interp);

/* perf's jitdump (perf_dump.c) */

/* Leaves room after each trace for the unwind table that perf maps there. */
void _PyJit_PadCodeForPerfDump(void);
/* Starts this process's file. False if it cannot be created. */
bool _PyJit_OpenPerfDump(void);
void _PyJit_WritePerfDump(const unsigned char *code, size_t size,
                          const char *name);

#endif /* !Py_JIT_DIAGNOSTICS_DIAGNOSTICS_H */
