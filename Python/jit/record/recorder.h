/* Declarations shared by the files of the recorder.

   The recorder translates an instruction into uops and executes each
   immediately. A function that specializes returns false, having emitted only
   guards, if it does not apply. In that case, or if one of its uops exits, the
   generic form is recorded. */

#ifndef Py_JIT_RECORD_RECORDER_H
#define Py_JIT_RECORD_RECORDER_H

#include "pycore_instructions.h"
#include "jit/intrinsics/attribute_resolver.h"
#include "jit/intrinsics/intrinsics.h"
#include "jit/runtime/runtime.h"
#include "pycore_unicodeobject.h"

typedef enum {
    OUTCOME_DONE,
    OUTCOME_EXITED,
    OUTCOME_RAISED
} _PyJitUopOutcome;

typedef struct {
    const PyObject *items[8];
    unsigned int count;
} RecentObjects;

static inline bool
is_recent_object(const RecentObjects *recent, const PyObject *op)
{
    bool is_found = false;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(recent->items); i++) {
        is_found |= recent->items[i] == op;
    }
    return is_found;
}

static inline void
add_recent_object(RecentObjects *recent, const PyObject *op)
{
    if (!is_recent_object(recent, op)) {
        recent->items[recent->count++ % Py_ARRAY_LENGTH(recent->items)] = op;
    }
}

typedef struct {
    PyThreadState *tstate;
    _PyJitExecutor *executor;
    _PyJitExit *parent;
    _PyJitUops uops;
    /* The inner frame record of _PyJit_RunCode(). */
    void *entry_record;
    /* The code object of each frame in the trace, outermost first. */
    PyCodeObject *codes[JIT_MAX_FRAMES];
    int depth;

    /* The instruction being recorded, and its successor. */
    _PyInterpreterFrame *frame;
    PyCodeObject *code;
    _Py_CODEUNIT *instr;
    _Py_CODEUNIT *next;
    int opcode;
    int oparg;
    /* The instruction's _SET_IP. */
    _PyJitUop *instruction_marker;
    /* The outcome of the last uop. Nothing is emitted unless it is
       OUTCOME_DONE. */
    _PyJitUopOutcome outcome;
    /* Too many guards have failed at this instruction to speculate on
       types. */
    bool is_megamorphic;
    /* Earlier executors of this site depended on short-lived classes. */
    bool avoids_type_guards;
    /* The executor starts at the header of a loop. */
    bool starts_at_loop;
    /* The number of outer frames that are known to be materialized, because a
       generic uop has run in them or above. */
    int flushed_depth;
    /* The last objects whose type was guarded, and the last that went through
       an inline cache. They only guide heuristics, and may be dangling. */
    RecentObjects guarded_objects;
    RecentObjects polymorphic_objects;
    /* A flag for each unit of `merge_code` that a forward jump leads to. */
    PyCodeObject *merge_code;
    bool *merge_points;

    /* The last uop of the trace. Its opcode is 0 while recording continues. */
    _PyJitUop terminator;
    /* Why the trace is aborted, or REASON_NONE. */
    _PyJitReason abort_reason;
    _Py_CODEUNIT *followed_back_edge;
    bool must_link_at_resume;
} Recorder;

/* Runs one uop on the current frame, whose stack pointer is saved
   (record/uop_interpreter.c). */
_PyJitUopOutcome _PyRecorder_InterpretUop(Recorder *r, const _PyJitUop *uop);

/* record/trace_builder.c */

/* Appends a uop to the trace and executes it. */
void _PyRecorder_EmitUop(Recorder *r, int opcode, int oparg, uintptr_t operand,
                         uintptr_t operand2);
/* Appends `uop` without executing it. */
void _PyRecorder_AppendUop(Recorder *r, _PyJitUop uop);
/* If the last uop exited, keeps only `length` uops and returns true. */
bool _PyRecorder_DiscardIfExited(Recorder *r, int length);
/* Emits upstream's macro expansion of `opcode`. Returns false if there is no
   usable expansion. */
bool _PyRecorder_ExpandOpcode(Recorder *r, int opcode);
/* Returns memory with the lifetime of the executor, or NULL. */
void *_PyRecorder_AllocatePersistent(Recorder *r, size_t size);
/* Ends the trace after this instruction. */
void _PyRecorder_EndTrace(Recorder *r, _PyJitExitKind kind);
/* Whether a frame of `code` and a shim fit within the trace's limits. */
bool _PyRecorder_CanEnterFrame(Recorder *r, PyCodeObject *code);
void _PyRecorder_EnterFrame(Recorder *r, PyCodeObject *code);
void _PyRecorder_LeaveFrame(Recorder *r, _PyJitExitKind kind);
bool _PyRecorder_PopShim(Recorder *r, int result_count);

#define EMIT2(opcode, oparg, operand, operand2)                 \
    _PyRecorder_EmitUop(r, opcode, oparg, (uintptr_t)(operand), \
                        (uintptr_t)(operand2))
#define EMIT(opcode, oparg, operand) EMIT2(opcode, oparg, operand, 0)
#define EMIT_INTRINSIC(name, popped, extra) \
    EMIT2(_RUN_INTRINSIC, popped, &_PyJit_##name, extra)

/* Records `reason` for diagnostics, and returns false. */
static inline bool
record_fallback_reason(Recorder *r, _PyJitReason reason)
{
    r->instruction_marker->reason = reason;
    return false;
}

/* The guard chain depth at which an instruction becomes megamorphic. */
#define MAX_POLYMORPHISM 6

/* The number of ancestor traces that failed a guard at this instruction. */
static inline int
get_guard_chain_depth(Recorder *r)
{
    return r->parent != NULL && r->instruction_marker == r->uops.items
               ? r->parent->guard_chain_depth + 1
               : 0;
}

/* Whether a test that covers every type is better than another side trace. */
static inline bool
is_polymorphic(Recorder *r)
{
    return get_guard_chain_depth(r) > !_PyJit_IsProgramLarge();
}

/* The current value of an operand path. A stack depth is a valid path. */
static inline PyObject *
get_runtime_value(Recorder *r, int operand)
{
    return _PyJit_GetOperand(_PyFrame_GetObjectsEnd(r->frame), operand);
}

/* The operand path of a local, or -1 if the stack is too deep for one. */
static inline int
get_local_depth(Recorder *r, int index)
{
    int depth = r->frame->stacktop - 1 - index;
    return depth == OPERAND_DEPTH(depth) ? depth : -1;
}

static inline PyTypeObject *
get_runtime_type(Recorder *r, int operand)
{
    return Py_TYPE(get_runtime_value(r, operand));
}

/* Guards the type of `operand`, and registers a dependency on that type. */
static inline bool
guard_type(Recorder *r, int operand)
{
    add_recent_object(&r->guarded_objects, get_runtime_value(r, operand));
    EMIT(_GUARD_TYPE, operand, get_runtime_type(r, operand));
    return _PyJit_DependOnType(r->executor, get_runtime_type(r, operand));
}

/* Guards a static type, which needs no dependency. */
static inline void
guard_builtin_type(Recorder *r, int operand)
{
    assert(!(get_runtime_type(r, operand)->tp_flags & Py_TPFLAGS_HEAPTYPE));
    EMIT(_GUARD_TYPE, operand, get_runtime_type(r, operand));
}

/* Guards the identity of the class `operand`, and registers a dependency on
   it. */
static inline bool
guard_is_class(Recorder *r, int operand)
{
    EMIT(_GUARD_IS, operand, get_runtime_value(r, operand));
    return _PyJit_DependOnType(r->executor,
                               (PyTypeObject *)get_runtime_value(r, operand));
}

static inline bool
is_int(PyObject *op)
{
    return PyLong_CheckExact(op) || PyBool_Check(op);
}

static inline bool
is_number(PyObject *op)
{
    return is_int(op) || PyFloat_CheckExact(op);
}

static inline bool
is_list_or_tuple(PyObject *op)
{
    return PyList_CheckExact(op) || PyTuple_CheckExact(op);
}

#define EMIT_INTRINSIC_STORE(name, popped, extra) \
    EMIT2(_STORE_BY_INTRINSIC, popped, &_PyJit_##name, extra)

/* Could stock's specialized instructions pass `count` arguments directly to
   `function`? The callee then owns the only references to them. */
static inline bool
has_simple_signature(PyObject *function, int count)
{
    return function != NULL && PyFunction_Check(function) &&
           _PyJit_HasSimpleSignature(function, count);
}

/* Calls (record/calls.c, record/inlining.c) */

#define JIT_MAX_ARGUMENTS 96

typedef struct {
    _PyJitArgumentBinding binding;
    PyObject *object;
} Argument;

static inline Argument
make_operand_argument(Recorder *r, int operand)
{
    return (Argument){{BINDING_OPERAND, operand},
                      get_runtime_value(r, operand)};
}

static inline Argument
make_constant_argument(PyObject *constant)
{
    return (Argument){{BINDING_CONSTANT, .constant = constant}, constant};
}

static inline Argument
make_keyword_argument(int dict_operand, int index)
{
    return (Argument){{BINDING_KEYWORD, index, .dict_operand = dict_operand}};
}

/* A call whose shape is guarded. The last `keyword_count` arguments are
   keyword arguments. */
typedef struct {
    Argument callee;
    Argument arguments[JIT_MAX_ARGUMENTS];
    PyObject *keyword_names[JIT_MAX_ARGUMENTS];
    int argument_count;
    int keyword_count;
    int popped;
} Call;

static inline void
insert_argument(Call *call, int index, Argument argument)
{
    memmove(call->arguments + index + 1, call->arguments + index,
            (call->argument_count++ - index) * sizeof(argument));
    call->arguments[index] = argument;
}

static inline void
prepend_argument(Call *call, Argument argument)
{
    insert_argument(call, 0, argument);
}

/* Removes the argument at `index`, and returns it. */
static inline Argument
remove_argument(Call *call, int index)
{
    Argument argument = call->arguments[index];
    memmove(call->arguments + index, call->arguments + index + 1,
            (--call->argument_count - index) * sizeof(argument));
    return argument;
}

static inline int
get_positional_count(const Call *call)
{
    return call->argument_count - call->keyword_count;
}

/* The index of `name` in `keyword_names`, or -1. */
static inline int
find_keyword(const Call *call, PyObject *name)
{
    for (int i = 0; i < call->keyword_count; i++) {
        if (_PyUnicode_Equal(call->keyword_names[i], name)) {
            return i;
        }
    }
    return -1;
}

/* Replaces a bound method, which is an operand, with its function. */
static inline void
unwrap_method(Recorder *r, Call *call)
{
    int method = call->callee.binding.number;
    guard_builtin_type(r, method);
    prepend_argument(
        call, make_operand_argument(
                  r, OPERAND_PATH(method, offsetof(PyMethodObject, im_self))));
    call->callee = make_operand_argument(
        r, OPERAND_PATH(method, offsetof(PyMethodObject, im_func)));
}

/* The shim between the caller and an inlined callee, in addition to the SHIM_
   kinds. */
enum {
    NO_SHIM = SHIM_KINDS,
    STOCK_INIT_SHIM,
    IN_NEW_SHIM
};

/* Pushes the frame of a Python function. With an init shim, first allocates an
   instance of `type` in the NULL stack slot above the callable. */
bool _PyRecorder_InlineCall(Recorder *r, const Call *call, int shim,
                            PyTypeObject *type);
/* The two phases of _PyRecorder_InlineCall(). The first emits only guards, and
   returns NULL if the call cannot be inlined. */
const _PyJitCallPlan *_PyRecorder_PlanCall(Recorder *r, const Call *call,
                                           int shim);
void _PyRecorder_PushCall(Recorder *r, const _PyJitCallPlan *plan);
/* Inlines `function`, a class attribute, with `count` positional arguments. */
bool _PyRecorder_InlineMethod(Recorder *r, PyObject *function, int popped,
                              int shim, int count, const Argument *arguments);
bool _PyRecorder_RecordCall(Recorder *r);
bool _PyRecorder_RecordGenericCall(Recorder *r);
/* record/construction.c. The class is an operand, and need not be the item
 * that the instruction calls. */
bool _PyRecorder_RecordConstruction(Recorder *r, Call *call);
/* A call of a static built-in exception class. */
bool _PyRecorder_RecordBuiltinException(Recorder *r, Call *call);
/* A call of the __new__ of object, tuple or str. */
bool _PyRecorder_RecordBuiltinNew(Recorder *r, const Call *call);
/* record/arguments.c. The number of stack items that the instruction, a call,
 * pops. */
int _PyRecorder_GetPopCount(Recorder *r);
bool _PyRecorder_ReadCall(Recorder *r, Call *call);
/* These guard the shape of an operand, and insert its items before the call's
   positional or keyword arguments. A repeated keyword moves to the dict's
   position, and keeps the call's value. */
void _PyRecorder_PrependTupleItems(Recorder *r, Call *call, int tuple);
bool _PyRecorder_PrependKeywords(Recorder *r, Call *call, int dict);
/* Reads the `count` arguments of a CALL or a CALL_KW whose topmost stack item
   is at `top_depth`. */
bool _PyRecorder_ReadStackArguments(Recorder *r, Call *call, int count,
                                    int top_depth, bool has_keywords,
                                    PyCodeObject *code);
/* Records the __init__ call after __new__ returns. The shim's locals are the
   stack items of the class call, and the new object is on top. */
bool _PyRecorder_RecordInitAfterNew(Recorder *r, bool has_keywords);
/* record/wrappers.c: calls of the wrappers in functools. */
bool _PyRecorder_RecordPartialCall(Recorder *r, Call *call);
bool _PyRecorder_RecordCachedCall(Recorder *r, const Call *call);
/* record/builtin_calls.c */
bool _PyRecorder_RecordBuiltinCall(Recorder *r, const Call *call);

/* Special methods (record/special_methods.c, record/continuations.c) */

/* Inlines the method `name` of the stack item at depth `self`. `other` is the
   depth of its argument, or negative if it has none. */
bool _PyRecorder_InlineSpecialMethod(Recorder *r, PyObject *name, int popped,
                                     int shim, int self, int other);
bool _PyRecorder_InlineContextEnter(Recorder *r);
bool _PyRecorder_InlineGetSlice(Recorder *r);
bool _PyRecorder_RecordContinuation(Recorder *r);

/* Type checks and pattern matching (record/patterns.c) */

/* Records a call of isinstance() that pops `popped` stack items. */
bool _PyRecorder_RecordIsInstance(Recorder *r, int popped);
bool _PyRecorder_RecordPattern(Recorder *r);

/* Functions and slices (record/functions.c) */

bool _PyRecorder_RecordFunctionOrSlice(Recorder *r);
/* Guards the identity of `operand` if it is in the co_consts of `code`. */
bool _PyRecorder_GuardConstant(Recorder *r, int operand, PyCodeObject *code);

/* Attributes and names (record/attribute_loads.c, record/attribute_stores.c,
   record/globals.c) */

static inline bool
uses_inline_values(PyObject *op)
{
    return (Py_TYPE(op)->tp_flags & Py_TPFLAGS_INLINE_VALUES) &&
           _PyObject_InlineValues(op)->valid;
}

static inline bool
has_intrinsic_dict_access(PyTypeObject *type)
{
    return JIT_ON(quiet_operations) &&
           ((type->tp_flags & Py_TPFLAGS_MANAGED_DICT) ||
            type->tp_dictoffset > 0);
}

/* Searches the MRO of a type that the executor depends on, after the class
   `after` unless that is NULL, and registers the dependencies that keep
   `*result` valid. A plain value may still be replaced by another. */
bool _PyRecorder_ResolveAttribute(Recorder *r, PyTypeObject *type,
                                  PyObject *after, PyObject *name,
                                  _PyJitAttributeAccess access,
                                  _PyJitAttribute *result);
/* The Python function that the type's slots call for this name, or NULL. */
PyObject *_PyRecorder_FindSpecialMethod(PyTypeObject *type, PyObject *name);
/* Whether the type has the method and the slots of this name from `base`. */
bool _PyRecorder_InheritsMethod(PyTypeObject *type, PyObject *name,
                                PyTypeObject *base);
bool _PyRecorder_GuardFieldIsNull(Recorder *r, int operand, int offset);
/* Emits `opcode` for an attribute in the dict of the top stack item,
   speculating that later objects have `name` at the same index. */
bool _PyRecorder_SpeculateDictIndex(Recorder *r, int opcode, PyObject *name);

bool _PyRecorder_LoadAttribute(Recorder *r);
bool _PyRecorder_LoadSuper(Recorder *r);
bool _PyRecorder_StoreAttribute(Recorder *r);
bool _PyRecorder_DeleteAttribute(Recorder *r);
/* For object.__setattr__: the stack has `popped` items, the value on top. */
bool _PyRecorder_SetAttribute(Recorder *r, int owner, PyObject *name,
                              int popped);
/* getattr() and setattr() of an attribute that Python code implements. */
bool _PyRecorder_InlineGetattrCall(Recorder *r, const Call *call);
bool _PyRecorder_InlineSetattrCall(Recorder *r, const Call *call);
/* Guards the type of the first argument and the name in the second, if the
   type has a data descriptor for that name that Python code implements. */
bool _PyRecorder_GuardNamedDescriptor(Recorder *r, const Call *call,
                                      _PyJitAttributeAccess access,
                                      _PyJitAttribute *result);
/* The function inside a property, a classmethod or a staticmethod, or NULL. */
PyObject *_PyRecorder_UnwrapFunction(Recorder *r, PyObject *wrapper,
                                     size_t offset);
#define WRAPPED_OFFSET offsetof(_PyJitFunctionWrapper, callable)

/* Inline caches (record/inline_caches.c) */

/* Whether the instruction should use one, although it could guard the type of
   `operand`. */
bool _PyRecorder_PrefersInlineCache(Recorder *r, int operand);
/* Records an instruction without a guard on any type. */
bool _PyRecorder_RecordInlineCache(Recorder *r);

/* Where traces end (record/trace_extent.c) */

bool _PyRecorder_IsLoopHeader(PyCodeObject *code, _Py_CODEUNIT *instr);
/* Whether the trace should link to another at the next instruction. */
bool _PyRecorder_ShouldLinkAtMergePoint(Recorder *r);
/* Whether the generic form of a return is better than inline releases. */
bool _PyRecorder_ShouldShareReturn(Recorder *r);
/* Whether it should link to the entry of `code`, whose frame it has pushed. */
bool _PyRecorder_ShouldLinkToCallee(Recorder *r, PyCodeObject *code);

/* Whether `dict` is a dict in which name lookups run no arbitrary code. */
bool _PyRecorder_IsNamespace(PyObject *dict);
/* With `by_name`, the globals must be the frame's locals too. */
bool _PyRecorder_GuardNamespace(Recorder *r, bool by_name);
bool _PyRecorder_LoadName(Recorder *r);
/* The value of a global or built-in name in `frame`, whose namespaces are
   guarded, or NULL if it cannot be treated as a constant. */
PyObject *_PyRecorder_GetConstantGlobal(Recorder *r,
                                        _PyInterpreterFrame *frame,
                                        PyObject *name);
bool _PyRecorder_StoreItem(Recorder *r, PyObject *dict, PyObject *name,
                           int popped);
bool _PyRecorder_StoreName(Recorder *r);
/* Pushes `dict[name]`. `dict` is a frame's namespace, or that of the module or
   class that is popped. */
bool _PyRecorder_LoadItem(Recorder *r, PyObject *dict, PyObject *name,
                          int popped);

/* Operators and containers (record/operators.c, record/containers.c) */

bool _PyRecorder_RecordOperator(Recorder *r);
/* The top two items are numbers, and `operation` is an NB_ constant. */
bool _PyRecorder_RecordArithmetic(Recorder *r, int operation);
bool _PyRecorder_RecordGenericBinaryOperator(Recorder *r);
bool _PyRecorder_RecordContainerOperation(Recorder *r);
/* Guards the types of the top `count` numbers (1 or 2). Returns the
   LEFT_IS_INT and RIGHT_IS_INT flags. */
int _PyRecorder_GuardNumbers(Recorder *r, int count);
/* The offset of the length field of a built-in container type, or 0. */
size_t _PyRecorder_GetLengthOffset(PyTypeObject *type);
/* Likewise for any type that has its __len__ from one of them. */
size_t _PyRecorder_FindInheritedLength(PyTypeObject *type);
/* Pushes the length of the top stack item. */
bool _PyRecorder_RecordLength(Recorder *r, int popped);
/* Whether `op` is a built-in container whose iter() runs no arbitrary code. */
bool _PyRecorder_IsBuiltinContainer(PyObject *op);

/* Dicts of keyword arguments (record/keywords.c) */

bool _PyRecorder_RecordDictMerge(Recorder *r);
/* Guards the keys of the dict `operand`. Returns them, or NULL. */
_PyJitKeywords *_PyRecorder_GuardKeywords(Recorder *r, int operand);

/* Generators (record/generators.c) */

/* The generator is below the `sent_count` values (0 or 1) that are sent to
   it. */
void _PyRecorder_EnterGenerator(Recorder *r, int sent_count);
bool _PyRecorder_RecordSend(Recorder *r);
/* next() or send() of a suspended generator. */
bool _PyRecorder_RecordGeneratorCall(Recorder *r, const Call *call,
                                     int is_send);
void _PyRecorder_RecordReturnGenerator(Recorder *r);
/* GET_AWAITABLE and GET_YIELD_FROM_ITER */
bool _PyRecorder_RecordDelegate(Recorder *r);
void _PyRecorder_RecordYield(Recorder *r);
/* The sink of the frame that is being recorded, or NULL. */
const _PyJitSink *_PyRecorder_GetSink(Recorder *r);

/* Handlers (record/handlers.c) */

bool _PyRecorder_RecordHandlerInstruction(Recorder *r);

/* Exceptions that are never created (record/exception_elision.c) */

/* Records a load of a missing item or attribute, or a `raise`, and its
   handler. */
bool _PyRecorder_RecordHandledMiss(Recorder *r);
/* Likewise for getattr() with two arguments, whose callee is guarded. */
bool _PyRecorder_RecordHandledGetattr(Recorder *r, const Call *call);
/* Records a shim's SHIM_EXHAUSTED, and its caller's handler. */
bool _PyRecorder_RecordHandledStopIteration(Recorder *r);
/* Must precede each inlined call, which pops `popped` items, so that the
   callee can rely on the class names of the caller's handler. */
bool _PyRecorder_GuardHandlerNamespace(Recorder *r, int popped);

/* Control flow (record/control_flow.c). Returns false for an instruction that
   it does not handle. */
bool _PyRecorder_RecordControlFlow(Recorder *r);

#endif /* !Py_JIT_RECORD_RECORDER_H */
