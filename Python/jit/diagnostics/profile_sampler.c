/* Takes one sample of the profile, in a signal handler. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/profile.h"
#  include "pycore_initconfig.h"
#  include "pycore_jit_entry.h"
#  include "pycore_pystate.h"

#  include <dlfcn.h>
#  include <link.h>
#  include <ucontext.h>

/* A bound on the machine code of _PyJit_RunCode(). */
#  define RUN_CODE_BYTES 128
/* A bound on the stack that a stencil and a shared variant use. */
#  define MAX_SCANNED_WORDS 64

typedef struct {
    uintptr_t program_counter;
    uintptr_t stack_pointer;
    /* Zero on a target that has none. */
    uintptr_t link_register;
} Registers;

/* The machine code of _PyEval_EvalFrameDefault(). */
static size_t interpreter_size;

static Registers
read_registers(const ucontext_t *context)
{
    const mcontext_t *machine = &context->uc_mcontext;
#  ifdef __x86_64__
    return (Registers){machine->gregs[REG_RIP], machine->gregs[REG_RSP]};
#  else
    return (Registers){machine->pc, machine->sp, machine->regs[30]};
#  endif
}

static bool
is_machine_code(uintptr_t address)
{
    return _PyJit_IsInArena(&_PyJit_State.arena, (const void *)address);
}

/* The recorder has an activation too, but its code is in the binary. */
static bool
runs_machine_code(const _PyInterpreterFrame *entry_frame)
{
    const _PyJitActivation *activation =
        entry_frame ? (void *)JIT_ACTIVATION(entry_frame) : NULL;
    return activation != NULL &&
           _PyJitProfile_IsReadable(activation, sizeof(*activation)) &&
           is_machine_code((uintptr_t)activation->code);
}

/* Finds the trace that called shared code or a C function. Its return address
   is the first below the frame record of _PyJit_RunCode(). */
static __attribute__((no_sanitize("address"))) void
locate_calling_trace(const _PyInterpreterFrame *entry_frame,
                     Registers registers, _PyJitSampleRecord *sample)
{
    const uintptr_t *record =
        (const uintptr_t *)((uintptr_t)entry_frame -
                            _PyJit_State.entry_record_distance);
    if (_PyJitProfile_LocateAddress(registers.link_register - 1, sample) ||
        (uintptr_t)record < registers.stack_pointer)
    {
        return;
    }
    size_t word_count =
        Py_MIN(((uintptr_t)record - registers.stack_pointer) / sizeof(*record),
               MAX_SCANNED_WORDS);
    if (!_PyJitProfile_IsReadable(record - word_count,
                                  (word_count + 2) * sizeof(*record)) ||
        record[1] - (uintptr_t)_PyJit_RunCode >= RUN_CODE_BYTES)
    {
        return;
    }
    for (size_t i = 1; i <= word_count; i++) {
        if (_PyJitProfile_LocateAddress(*(record - i) - 1, sample)) {
            return;
        }
    }
}

static _PyJitCategory
sample_thread(PyThreadState *tstate, Registers registers,
              _PyJitSampleRecord *sample)
{
    _PyInterpreterFrame *entry_frame = _PyJitProfile_ReadStack(tstate, sample);
    uintptr_t address = registers.program_counter;
    if (tstate == _Py_atomic_load_ptr_relaxed(&_PyJit_State.compiling_thread))
    {
        return CATEGORY_COMPILER;
    }
    if (tstate == _PyThreadState_GET() && tstate->interp->gc.collecting) {
        return CATEGORY_COLLECTOR;
    }
    if (address - (uintptr_t)_PyEval_EvalFrameDefault < interpreter_size) {
        return CATEGORY_INTERPRETER;
    }
    if (_PyJitProfile_LocateAddress(address, sample)) {
        return CATEGORY_MACHINE_CODE;
    }
    if (!runs_machine_code(entry_frame)) {
        return CATEGORY_C_FROM_INTERPRETER;
    }
    locate_calling_trace(entry_frame, registers, sample);
    return is_machine_code(address) ? CATEGORY_MACHINE_CODE
                                    : CATEGORY_C_FROM_MACHINE_CODE;
}

/* Returns NULL during finalization, which frees the state of daemon threads.
   _PyJit_OtherThreadsRemoved() waits for the samples that began before it. */
static PyThreadState *
get_sampled_thread(void)
{
    if (_Py_atomic_load_ptr(&_PyRuntime._finalizing) != NULL) {
        return NULL;
    }
    /* A thread that has released the GIL has no current state. */
    PyThreadState *tstate = _PyThreadState_GET();
    tstate = tstate ? tstate : PyGILState_GetThisThreadState();
    return _PyJitProfile_IsReadable(tstate, sizeof(*tstate)) ? tstate : NULL;
}

static void
take_sample(const void *context, uint64_t microseconds)
{
    _PyJitSampleRecord sample = {.category = CATEGORY_C_FROM_INTERPRETER};
    PyThreadState *tstate = get_sampled_thread();
    if (tstate != NULL) {
        sample.category =
            sample_thread(tstate, read_registers(context), &sample);
    }
    /* A full table may have left out some of the sample's frames. */
    _PyJitProfile_AddCount(_PyJitProfile_IsTableFull()
                               ? 0
                               : _PyJitProfile_InternRecord(
                                     RECORD_SAMPLE, &sample, sizeof(sample)),
                           microseconds);
}

PyStatus
_PyJitProfile_Configure(const PyConfig *config)
{
    /* An embedder can initialize Python several times. */
    static bool is_started;
    char *path;
    if (is_started || !_PyJit_ReadPathOption(config, L"jit_profile", &path)) {
        return _PyStatus_OK();
    }
    bool is_mapped = path != NULL && _PyJitProfile_MapTable(path);
    PyMem_RawFree(path);
    if (!is_mapped) {
        return _PyStatus_ERR("-X jit_profile must name a table that "
                             "`python -m neonate` has created");
    }
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    dladdr1((void *)_PyEval_EvalFrameDefault, &info, (void **)&symbol,
            RTLD_DL_SYMENT);
    interpreter_size = symbol ? symbol->st_size : 0;
    is_started = true;
    if (!_PyJitProfile_StartListening()) {
        return _PyStatus_NO_MEMORY();
    }
    return _PyJitProfile_StartTimers(take_sample)
               ? _PyStatus_OK()
               : _PyStatus_ERR("cannot create the profile's CPU timer");
}

#endif /* _Py_JIT */
