/* How the interpreter transfers control to the JIT. */

#ifndef Py_INTERNAL_JIT_ENTRY_H
#define Py_INTERNAL_JIT_ENTRY_H

#include "pycore_frame.h"
#include "pycore_frame_slots.h"
#include "pycore_jit_hooks.h"

/* Where the exception of an interrupt at this JUMP_BACKWARD is raised. */
_Py_CODEUNIT *_PyCode_GetInterruptLocation(PyCodeObject *code,
                                           _Py_CODEUNIT *jump);

/* IMPORT_NAME and IMPORT_FROM, which ceval.c implements. */
PyObject *_PyEval_ImportName(PyThreadState *tstate, _PyInterpreterFrame *frame,
                             PyObject *name, PyObject *fromlist,
                             PyObject *level);
PyObject *_PyEval_ImportFrom(PyThreadState *tstate, PyObject *module,
                             PyObject *name);

/* Returns 0, or 1 with the entry of the exception table for the code unit at
   `index`. */
int _PyEval_FindExceptionHandler(PyCodeObject *code, int index, int *level,
                                 int *start, int *pushes_offset);

/* awaitable.send(arg), for what __anext__() of an asynchronous generator
   returns. Unless yielded is NULL, the generator's next value goes there and
   not into a StopIteration: the result is then NULL with no exception. */
PyObject *_PyAsyncGen_Send(PyObject *awaitable, PyObject *arg,
                           PyObject **yielded);

#ifdef _Py_JIT

#  define JIT_HOT_COUNTER_COUNT 4096

/* Sites with no counter of their own share these, by address. A counter that
   overflows to zero is hot. Interpreters race for them, which does no harm. */
extern Py_LOCAL_SYMBOL uint8_t _PyJit_HotCounters[JIT_HOT_COUNTER_COUNT];
/* Whether the main interpreter has the JIT on. If not, calls count nothing. */
extern Py_LOCAL_SYMBOL uint8_t _PyJit_IsEnabled;
/* Zero when stressed, so that everything is hot. Otherwise one. */
extern Py_LOCAL_SYMBOL uint8_t _PyJit_HotCounterIncrement;

static inline uint8_t *
_PyJit_GetHotCounter(_Py_CODEUNIT *instr)
{
    uintptr_t address = (uintptr_t)instr;
    return &_PyJit_HotCounters[(address >> 1 ^ address >> 13) %
                               JIT_HOT_COUNTER_COUNT];
}

static inline int
_PyJit_IncrementHotCounter(_Py_CODEUNIT *instr)
{
    uint8_t *bucket = _PyJit_GetHotCounter(instr);
    uint8_t count =
        _Py_atomic_load_uint8_relaxed(bucket) + _PyJit_HotCounterIncrement;
    _Py_atomic_store_uint8_relaxed(bucket, count);
    return count == 0;
}

/* The JIT uses co_executors as an array with a cell for each code unit. */
static inline uint32_t *
_PyJit_GetEntryCells(PyCodeObject *code)
{
    return (uint32_t *)code->co_executors->executors;
}

/* The offset, in the JIT's code memory, of the trace that starts at `instr`.
   Zero if there is none. */
static inline uint32_t
_PyJit_GetEntryOffset(PyCodeObject *code, _Py_CODEUNIT *instr)
{
    return code->co_executors
               ? _PyJit_GetEntryCells(code)[instr - _PyCode_CODE(code)]
               : 0;
}

/* One run of machine code or of the recorder. */
typedef struct _PyJitActivation {
    union {
        void *code;
        struct _PyJitActivation *next_free;
    };
    /* An executor that must not be freed, or an address in its code. */
    const void *pinned;
} _PyJitActivation;

extern Py_LOCAL_SYMBOL _PyJitActivation *_PyJit_FreeActivations;

static inline void
_PyJit_ReleaseActivation(_PyJitActivation *activation)
{
    activation->pinned = NULL;
    activation->next_free = _PyJit_FreeActivations;
    _PyJit_FreeActivations = activation;
}

/* What the interpreter does next: it runs `activation` unless that is NULL. It
   then resumes at `instr` in whichever frame is current, or if that is NULL
   too, handles the exception of that frame's instruction. */
typedef struct {
    _Py_CODEUNIT *instr;
    _PyJitActivation *activation;
} _PyJitContinuation;

/* These take the current frame, whose stack pointer is saved. */
_PyJitContinuation _PyJit_EnterLoop(PyThreadState *tstate, _Py_CODEUNIT *jump,
                                    _Py_CODEUNIT *header);
_PyJitContinuation _PyJit_EnterFunction(PyThreadState *tstate,
                                        _Py_CODEUNIT *resume);
/* Continues at `fallback` if machine code cannot run now. */
_PyJitContinuation _PyJit_RunEntry(PyThreadState *tstate,
                                   uint32_t entry_offset,
                                   _Py_CODEUNIT *fallback);
_PyJitContinuation _PyJit_EnterHandler(PyThreadState *tstate,
                                       _Py_CODEUNIT *handler);
_PyJitContinuation _PyJit_FinishShim(PyThreadState *tstate, int kind);

/* For a frame that C calls or resumes, whose code has entry cells. Starts the
   frame as the interpreter would, up to its RESUME. Returns NULL, having
   changed nothing, if machine code cannot continue from there. */
_PyJitActivation *_PyJit_BeginDirectEntry(PyThreadState *tstate,
                                          _PyInterpreterFrame *frame);

/* Only _PyEval_EvalFrameDefault() calls machine code, so that the C stack
   under a call from there is as shallow as stock's. See emit/trampolines.S. */
struct _PyJitExit *_PyJit_RunCode(_PyJitActivation *activation,
                                  PyThreadState *tstate,
                                  _PyInterpreterFrame *frame);
_PyJitContinuation _PyJit_ResumeAfterExit(PyThreadState *tstate,
                                          _PyJitActivation *activation,
                                          struct _PyJitExit *exit);

/* The activation that an interpreter loop is running, or NULL. An entry
   frame has no other use for this field. */
#  define JIT_ACTIVATION(entry_frame) ((entry_frame)->f_locals)
#  define JIT_AT_INTERPRETER_ENTRY() (JIT_ACTIVATION(&entry_frame) = NULL)

/* The levels of C recursion that the thread may have used for calls that stock
   makes inline. */
int _PyJit_GetRecursionCredit(PyThreadState *tstate);

void _PyJit_RedirectDispatch(void **targets);
/* Returns the label of `opcode`. */
void *_PyJit_CountInterpretedBytecode(int opcode);

#  if defined(HAVE_COMPUTED_GOTOS) && \
      (!defined(USE_COMPUTED_GOTOS) || USE_COMPUTED_GOTOS)
#    define JIT_START_COUNTING_BYTECODES() \
        _PyJit_RedirectDispatch(opcode_targets)
#    define JIT_COUNT_BYTECODE(instr)                      \
        if (opcode != ENTER_EXECUTOR) {                    \
            next_instr = (instr);                          \
            goto *_PyJit_CountInterpretedBytecode(opcode); \
        }
#  else
#    define JIT_START_COUNTING_BYTECODES() ((void)0)
#    define JIT_COUNT_BYTECODE(instr) ((void)(instr))
#  endif

/* The unit after the instruction, as the interpreter's error label expects. */
_Py_CODEUNIT *_PyJit_GetNextInstruction(_PyInterpreterFrame *frame);

#  define JIT_CONTINUE(call)                                                  \
      do {                                                                    \
          _PyJitContinuation continuation = (call);                           \
          while (continuation.activation != NULL) {                           \
              JIT_ACTIVATION(&entry_frame) = (void *)continuation.activation; \
              struct _PyJitExit *taken_exit = _PyJit_RunCode(                 \
                  continuation.activation, tstate, tstate->current_frame);    \
              void *activation = JIT_ACTIVATION(&entry_frame);                \
              JIT_ACTIVATION(&entry_frame) = NULL;                            \
              continuation =                                                  \
                  _PyJit_ResumeAfterExit(tstate, activation, taken_exit);     \
          }                                                                   \
          next_instr = continuation.instr;                                    \
          frame = tstate->current_frame;                                      \
          stack_pointer = _PyFrame_GetStackPointer(frame);                    \
          if (next_instr == NULL) {                                           \
              next_instr = _PyJit_GetNextInstruction(frame);                  \
              goto error;                                                     \
          }                                                                   \
      } while (0)

#  define JIT_TRANSFER_CONTROL(call)                      \
      do {                                                \
          _PyFrame_SetStackPointer(frame, stack_pointer); \
          JIT_CONTINUE(call);                             \
      } while (0)

/* Runs a call from C, and returns its result, with no dispatch of bytecode. */
#  define JIT_ENTER_DIRECTLY()                                           \
      if (_PyFrame_GetCode(frame)->co_executors != NULL &&               \
          (JIT_ACTIVATION(&entry_frame) =                                \
               (void *)_PyJit_BeginDirectEntry(tstate, frame)) != NULL)  \
      {                                                                  \
          struct _PyJitExit *first_exit = _PyJit_RunCode(                \
              (void *)JIT_ACTIVATION(&entry_frame), tstate, frame);      \
          void *direct_entry = JIT_ACTIVATION(&entry_frame);             \
          if (tstate->current_frame == &entry_frame) {                   \
              _PyJit_ReleaseActivation(direct_entry);                    \
              tstate->current_frame = entry_frame.previous;              \
              tstate->c_recursion_remaining += PY_EVAL_C_STACK_UNITS;    \
              assert(entry_frame.stacktop == 1);                         \
              return _PyFrame_LoadSlot(&entry_frame, 0);                 \
          }                                                              \
          JIT_ACTIVATION(&entry_frame) = NULL;                           \
          JIT_CONTINUE(                                                  \
              _PyJit_ResumeAfterExit(tstate, direct_entry, first_exit)); \
          DISPATCH();                                                    \
      }

#  define JIT_AT_BACK_EDGE(jump)                                              \
      if ((jump)[1].counter.value == 0 || _PyJit_HotCounterIncrement == 0) {  \
          JIT_TRANSFER_CONTROL(_PyJit_EnterLoop(tstate, (jump), next_instr)); \
      }                                                                       \
      else {                                                                  \
          ADVANCE_ADAPTIVE_COUNTER((jump)[1].counter);                        \
      }

#  define JIT_AT_HANDLER()                                                   \
      do {                                                                   \
          uint32_t entry_offset =                                            \
              _PyJit_GetEntryOffset(_PyFrame_GetCode(frame), next_instr);    \
          if (entry_offset != 0 || _PyJit_IncrementHotCounter(next_instr)) { \
              JIT_TRANSFER_CONTROL(                                          \
                  entry_offset                                               \
                      ? _PyJit_RunEntry(tstate, entry_offset, next_instr)    \
                      : _PyJit_EnterHandler(tstate, next_instr));            \
          }                                                                  \
      } while (0)

/* The caller's frame is current again. Only machine code counts a return. */
#  define JIT_AFTER_RETURN()                                              \
      if (frame != &entry_frame) {                                        \
          uint32_t entry_offset =                                         \
              _PyJit_GetEntryOffset(_PyFrame_GetCode(frame), next_instr); \
          if (entry_offset != 0) {                                        \
              JIT_TRANSFER_CONTROL(                                       \
                  _PyJit_RunEntry(tstate, entry_offset, next_instr));     \
          }                                                               \
      }

#  define JIT_AT_RESUME(resume)                                             \
      if (_Py_atomic_load_uint8_relaxed(&_PyJit_IsEnabled)) {               \
          uint32_t entry_offset =                                           \
              _PyJit_GetEntryOffset(_PyFrame_GetCode(frame), (resume));     \
          if (entry_offset != 0) {                                          \
              JIT_TRANSFER_CONTROL(                                         \
                  _PyJit_RunEntry(tstate, entry_offset, (resume) + 1));     \
          }                                                                 \
          else if (_PyJit_IncrementHotCounter(resume)) {                    \
              JIT_START_COUNTING_BYTECODES();                               \
              JIT_TRANSFER_CONTROL(_PyJit_EnterFunction(tstate, (resume))); \
          }                                                                 \
      }

#else
#  define JIT_TRANSFER_CONTROL(call) Py_FatalError("this build has no JIT")
#  define _PyJit_GetRecursionCredit(tstate) 0
#  define JIT_AT_INTERPRETER_ENTRY() ((void)0)
#  define JIT_ENTER_DIRECTLY() ((void)0)
#  define JIT_AT_BACK_EDGE(jump) ((void)(jump))
#  define JIT_COUNT_BYTECODE(instr) ((void)(instr))
#  define JIT_AT_HANDLER() ((void)0)
#  define JIT_AFTER_RETURN() ((void)0)
#  define JIT_AT_RESUME(resume) ((void)(resume))
#endif

#endif /* !Py_INTERNAL_JIT_ENTRY_H */
