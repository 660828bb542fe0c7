"""What the names used in instruction definitions can do.

A name that is not listed has every effect, so leaving one out is always safe.
List a name only after reading everything that it calls, and give it every
effect that it can have for any arguments.

    NAME NAME ...: WORD WORD ...

The words are the effects of Include/internal/pycore_effects.h

    can_raise escapes releases allocates reads_frame writes_locals

or one of

    none         no effect
    calls_last   also has the effects of the function that is its last argument
    local_slot   names a local, and writes it unless its value is merely copied
    enters_frame transfers control to another frame

`python3 Tools/cases_generator/effects.py FILE...` shows each uop's effects and
the names that it uses but that are missing here.

These appear to have no effects, and are omitted deliberately:

    _PyLong_Multiply         polls for signals, and so runs handlers and the collector
    _PyEvalFramePushAndInit  compares keywords, and looks up __kwdefaults__ keys
    _PyDict_NotifyEvent      calls dict watchers
    PyFunction_New           calls function watchers
    PyLong_AsLong            calls __index__
    _PyObject_GC_MAY_BE_TRACKED  calls tp_is_gc
    _PyErr_Clear             lets execution continue after a failure, whose
                             effects the entries for raising do not count
"""

# Functions and function-like macros. A call through a pointer or a struct
# member is never looked up.
CALLS = """
# Leaving the instruction. The effects of what runs next are not included.
DEOPT_IF EXIT_IF DISPATCH DISPATCH_GOTO DISPATCH_SAME_OPARG JUMPBY SKIP_OVER: none
Py_FatalError Py_UNREACHABLE: none
ERROR_IF ERROR_NO_POP GOTO_ERROR GOTO_UNWIND: can_raise
DISPATCH_INLINED: can_raise reads_frame enters_frame

# Debugging and statistics. The arguments are scanned like any other code.
assert static_assert: none
STAT_INC CALL_STAT_INC OPT_STAT_INC EVAL_CALL_STAT_INC_IF_FUNCTION: none
PRE_DISPATCH_GOTO LLTRACE_RESUME_FRAME: none

# Inline caches and counters.
read_u16 read_u32 read_u64 read_obj: none
ADAPTIVE_COUNTER_TRIGGERS ADVANCE_ADAPTIVE_COUNTER PAUSE_ADAPTIVE_COUNTER: none
backoff_counter_triggers advance_backoff_counter restart_backoff_counter: none
initial_temperature_backoff_counter: none
_Py_atomic_load_uintptr_relaxed: none
FT_ATOMIC_LOAD_UINTPTR_ACQUIRE FT_ATOMIC_STORE_UINT8_RELAXED: none

# References.
Py_INCREF Py_XINCREF Py_NewRef Py_XNewRef Py_REFCNT: none
_Py_IsImmortal _Py_IsImmortalLoose _Py_DECREF_NO_DEALLOC: none
Py_DECREF Py_XDECREF Py_CLEAR Py_SETREF Py_XSETREF DECREF_INPUTS: releases
_Py_DECREF_SPECIALIZED: calls_last
PyObject_Free _PyFloat_ExactDealloc _PyUnicode_ExactDealloc: none

# The value stack. SYNC_SP() touches only the declared inputs and outputs.
SYNC_SP: none
PEEK TOP POP PUSH STACK_SHRINK STACK_LEVEL EMPTY: reads_frame

# The running frame.
GETLOCAL: reads_frame local_slot
SETLOCAL: reads_frame writes_locals releases
GLOBALS BUILTINS LOCALS INSTR_OFFSET LOAD_IP LOAD_SP: reads_frame

# The frame that is passed as an argument.
_PyFrame_GetCode _PyFrame_GetGenerator _PyFrame_IsIncomplete: none
_PyFrame_GetStackPointer _PyFrame_SetStackPointer _PyFrame_StackPush: none
_PyFrame_Copy: writes_locals

# The thread's stack of frames.
_PyThreadState_HasStackSpace _PyThreadState_PopFrame: reads_frame
_Py_LeaveRecursiveCallPy: reads_frame
_PyFrame_PushUnchecked _PyFrame_PushTrampolineUnchecked: reads_frame writes_locals
# Makes the caller's frame object if the cleared frame's object is still referenced.
_PyEval_FrameClearAndPop: releases allocates reads_frame writes_locals
_Py_EnterRecursiveCallTstateUnchecked _Py_LeaveRecursiveCallTstate: none

# Identity and type tests, which read flags and the MRO but call no slot.
Py_Is Py_IsNone Py_IsTrue Py_IsFalse Py_TYPE Py_IS_TYPE: none
PyType_HasFeature _PyType_HasFeature PyType_IsSubtype: none
PyBool_Check PyExceptionInstance_Check PyFunction_Check PyGen_Check: none
PyIter_Check PyList_Check PyLong_Check PyMethod_Check PySequence_Check: none
PyType_Check: none
PyAsyncGen_CheckExact PyCFunction_CheckExact PyCoro_CheckExact: none
PyDict_CheckExact PyFloat_CheckExact PyFrozenSet_CheckExact PyGen_CheckExact: none
PyList_CheckExact PyLong_CheckExact PyModule_CheckExact PySet_CheckExact: none
PyTuple_CheckExact PyUnicode_CheckExact: none

# Fields and addresses.
Py_SIZE Py_ARRAY_LENGTH _Py_ID _Py_STR _Py_SINGLETON _PyCode_CODE: none
PyCFunction_GET_FLAGS PyCFunction_GET_FUNCTION PyCFunction_GET_SELF: none
PyFunction_GET_CODE PyFunction_GET_GLOBALS _PyFunction_SetVersion _PyGen_yf: none
DK_ENTRIES DK_UNICODE_ENTRIES DK_IS_UNICODE: none

# Instances. Allocation schedules a collection and never runs one.
_PyObject_InlineValues _PyObject_GetManagedDict _PyObject_ManagedDictPointer: none
_PyDictValues_AddToInsertionOrder _PyObject_GC_IS_TRACKED _PyObject_GC_TRACK: none
_PyType_NewManagedObject: can_raise allocates
# Walks the frames when coroutine origins are tracked.
_Py_MakeCoro: can_raise allocates reads_frame

# Numbers.
_PyLong_IsZero _PyLong_IsCompact _PyLong_IsNonNegativeCompact: none
_PyLong_CompactValue _PyLong_DigitCount: none
PyFloat_AS_DOUBLE PyBool_FromLong COMPARISON_BIT: none
PyLong_FromLong PyLong_FromSsize_t PyFloat_FromDouble: can_raise allocates
_PyLong_Add _PyLong_Subtract DECREF_INPUTS_AND_REUSE_FLOAT: can_raise allocates

# Strings. PyUnicode_Append() drops its left operand, which may be a subclass.
PyUnicode_GET_LENGTH PyUnicode_READ_CHAR _PyUnicode_Equal: none
PyUnicode_Concat _PyUnicode_JoinArray: can_raise allocates
PyUnicode_Append: can_raise allocates releases

# Lists, tuples and slices. Those that steal release their arguments when
# memory runs out.
PyList_GET_ITEM PyList_SET_ITEM PyList_GET_SIZE _PyList_ITEMS: none
PyTuple_GET_ITEM PyTuple_SET_ITEM PyTuple_GET_SIZE _PyTuple_ITEMS GETITEM: none
PyTuple_GetItem PySlice_New PyDict_New: can_raise allocates
_PyList_AppendTakeRef _PyList_FromArraySteal: can_raise allocates releases
_PyTuple_FromArraySteal _PyBuildSlice_ConsumeRefs: can_raise allocates releases

# Cells. Their contents are not locals.
PyCell_GetRef PyCell_SwapTakeRef: none
PyCell_SetTakeRef: releases
PyCell_New: can_raise allocates

# Exceptions. Matching compares MROs and ignores __subclasscheck__.
_PyErr_Occurred _PyErr_ExceptionMatches PyErr_GivenExceptionMatches: none
PyExceptionInstance_Class PyException_GetTraceback: none
PyErr_SetHandledException: releases
_PyErr_SetRaisedException: can_raise releases
_PyErr_SetString _PyErr_Format PyErr_Format: can_raise allocates
_PyEval_FormatExcCheckArg _PyEval_FormatExcUnbound: can_raise allocates
_PyEval_CheckExceptTypeValid: can_raise allocates

# The JIT's helpers. An intrinsic clears its own errors.
CURRENT_OPERAND2 FIELD_AT INLINE_VALUE_INDEX _PyJit_GetOperand _PyJit_GetEntryIfNamed: none
_PyJit_TryBumpDictVersion _PyJit_FindGetter _PyJit_CanPushDirectly: none
_PyJit_IsPlainFunction _PyJit_GetInlineCallee _PyJit_HasOnlyValues _PyJit_AreFieldsNull: none
_PyJit_LacksAttribute _PyJit_HasKeywords _PyJit_IsExhausted _PyJit_DetachSequence: none
_PyJit_FindItem _PyJit_FindDictSlot _PyJit_UnboxInt _PyJit_CompareNumbers: none
_PyJit_RunIntOperation _PyJit_RunFloatOperation _PyJit_GatherFields _PyJit_RunIntrinsic: allocates
_PyJit_BuildObject _PyJit_MergeKeywords PyType_GenericAlloc: can_raise allocates
_PyJit_ConcatenateTuple _PyJit_NewByBuiltinBase: can_raise allocates
_PyJit_ReleaseAll: releases
_PyJit_HasSink _PyJit_AddIntToSink _PyJit_AddFloatToSink: none
_PyJit_CallGenerator _PyJit_AreSlotsShared: reads_frame
_PyJit_HasStackSpace _PyJit_HasFrameEscaped _PyJit_EnterGenerator _PyJit_PushDirectly: reads_frame
"""

# Targets of `goto` outside the instruction.
LABELS = """
error pop_1_error pop_2_error pop_3_error pop_4_error: can_raise
exception_unwind resume_with_error: can_raise
start_frame: can_raise reads_frame enters_frame
resume_frame: reads_frame enters_frame
"""

# Types without a `*` that may stand in a cast, so that `(T)(x)` is not a call.
TYPES = """
size_t Py_ssize_t intptr_t uintptr_t Py_UCS4 digit sdigit: none
int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t: none
destructor PyCFunction PyCFunctionFast PyCFunctionFastWithKeywords: none
"""

# Names that are not called. One with a capital letter may be a macro that hides
# code, so it must be an opcode, a uop, or appear in this table; any other is a
# variable or a field. Only this section allows `*` in a name.
NAMES = """
frame entry_frame current_frame stack_pointer: reads_frame
datastack_top datastack_limit py_recursion_remaining: reads_frame
FRAME_CO_CONSTS FRAME_CO_NAMES: reads_frame
current_exception: can_raise
localsplus: writes_locals
LOCALS_ARRAY: reads_frame writes_locals

# Constants.
NULL INT*_MAX INT*_MIN UINT*_MAX PY_SSIZE_T_MAX: none
Py_None Py_True Py_False Py_LT Py_LE Py_EQ Py_NE Py_GT Py_GE: none
CO_* METH_* NB_* FVC_* Py_TPFLAGS_* COMPARISON_* DICT_KEYS_* PyDict_EVENT_*: none
INLINE_CACHE_ENTRIES_* MAKE_FUNCTION_* MAX_INTRINSIC_* EVAL_CALL_*: none
RESUME_AFTER_* RESUME_OPARG_* PY_MONITORING_EVENT_* *_ERROR_MSG: none
FRAME_CREATED FRAME_EXECUTING FRAME_SUSPENDED* FRAME_OWNED_BY_*: none
MANAGED_DICT_OFFSET PY_EVAL_C_STACK_UNITS PY_VECTORCALL_ARGUMENTS_OFFSET: none
_PY_EVAL_EVENTS_MASK Py_EMSCRIPTEN_SIGNAL_HANDLING: none

# Static data.
Py*_Type PyExc_* _Py_InitCleanup _PyInstrumentation_MISSING: none
_PyOpcode_Caches _PyOpcode_Deopt _Py_emscripten_signal_clock: none

# Structs.
Py*Object _Py*Object PyThreadState PyInterpreterState _PyInterpreterFrame: none
PyDictKeyEntry PyDictUnicodeEntry PyDictValues PyMethodDef _PyErr_StackItem: none
_Py_CODEUNIT _Py_BackoffCounter _PyCallCache _PyExitData: none
"""
