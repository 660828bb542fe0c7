/* Uops, which are the IR of a trace. */

#ifndef Py_JIT_IR_UOP_H
#define Py_JIT_IR_UOP_H

#include "opcode.h"

#include "jit/base/state.h"
#include "pycore_frame.h"
#include "pycore_jit_hooks.h"
#include "jit/ir/spill_area.h"
#include "pycore_opcode_metadata.h"
#include "pycore_uop_ids.h"

#define JIT_MAX_UOPS 2400
#define JIT_MAX_FRAMES 40
/* Locals and stack of one frame, and of all the frames of a trace. */
#define JIT_MAX_FRAME_SIZE 500
#define JIT_MAX_SLOTS 1500

/* The uop is lowered to LIR. Then it never escapes: where it would, it exits
   the trace instead. */
#define UOP_LOWERED 1
/* The recorder saw this uop release an object and run arbitrary code. */
#define UOP_SEEN_ESCAPING 2
/* A later guard expects this result of a test, so the two may be fused. */
#define UOP_EXPECTS_TRUE 4
#define UOP_EXPECTS_FALSE 8
/* Of a _SET_IP: stock polls the eval breaker in this instruction, a RESUME, or
   at the end of the previous one, a call. Lowering does so if an operation of
   unbounded duration has run since the last poll. */
#define UOP_POLLS_AT_RESUME 16
#define UOP_POLLS_AFTER_CALL 32
/* Of a _SET_IP: a dependency of the instruction was rejected. */
#define UOP_COUNTS_FALLBACK 64

/* Each instruction's uops follow a _SET_IP, whose operands are the instruction
   and its first EXTENDED_ARG. Its guards come first and exit to that prefix.
   What it releases is released, in order, before the next _SET_IP. One with an
   oparg stands between the halves of a STORE_FAST pair, and its second operand
   is the next instruction.

   A trace ends in _JUMP_TO_TOP, or in _EXIT_TRACE, whose oparg is the kind of
   exit. The second operand of both is the target instruction. */
typedef struct _PyJitUop {
    uint16_t opcode;
    uint16_t flags;
    int oparg;
    uintptr_t operand;
    uintptr_t operand2;
    /* The rest is for diagnostics. Of a _SET_IP: the instruction's code and
 index, and its fallback reason or REASON_NONE. */
    PyCodeObject *code;
    uint32_t position;
    _PyJitReason reason;
    /* Of a _NEW_OBJECT or a _PUSH_CALL: the uop at which lowering
 materialized the object or the frame. */
    const struct _PyJitUop *cause;
} _PyJitUop;

typedef struct {
    _PyJitUop *items;
    int length;
} _PyJitUops;

/* Whether `uop` starts an instruction of the program, and not of a shim. */
static inline bool
_PyJit_StartsBytecode(const _PyJitUop *uop)
{
    return uop->opcode == _SET_IP && uop->code != NULL &&
           !_PyJit_IsShim(uop->code);
}

/* An operand path names a stack item, counted from the top, or an immutable
   field of one: a tuple's item, or a method's function or receiver. A mutable
   field, which each use loads again, can come between the two. */
#define OPERAND_PATH(base_path, offset) ((base_path) | (offset) << 7)
#define MUTABLE_PATH(depth, offset) ((depth) | (offset) << 20)
#define OPERAND_DEPTH(path) ((path) & 127)
#define OPERAND_OFFSET(path) ((path) >> 7 & 8191)
#define OPERAND_MUTABLE_OFFSET(path) ((path) >> 20)

#define FIELD_AT(object, offset) (*(PyObject **)((char *)(object) + (offset)))
#define TUPLE_ITEM_OFFSET(index) \
    ((int)(offsetof(PyTupleObject, ob_item) + (index) * sizeof(PyObject *)))
#define INLINE_VALUE_OFFSET(index)                             \
    ((int)(sizeof(PyObject) + offsetof(PyDictValues, values) + \
           (index) * sizeof(PyObject *)))

#define INLINE_VALUE_INDEX(offset) \
    (((offset) - INLINE_VALUE_OFFSET(0)) / (int)sizeof(PyObject *))

/* The optimizer tracks the words of an object with an index below this. */
#define JIT_FIELDS 96

/* The fields that _GUARD_STILL_NEW expects to be NULL, or _MATCH_FIELDS loads.
 */
typedef struct {
    int count;
    uint16_t offsets[JIT_FIELDS];
} _PyJitFieldOffsets;

/* An operation that never raises and never runs arbitrary code
   (jit/intrinsics/). It borrows the items below `top`, and returns
   a new reference, or NULL to fall back to the interpreter. */
typedef PyObject *(*_PyJitHelper)(PyObject *const *top, uintptr_t extra);

/* The same, for up to four items in registers. */
#define JIT_REGISTER_ARGUMENTS 4
typedef PyObject *(*_PyJitRegisterHelper)(PyObject *first, PyObject *second,
                                          PyObject *third, PyObject *fourth,
                                          uintptr_t extra);

/* It may remove a reference from a container. */
#define INTRINSIC_MUTATES 1
/* It may store to a slot or an inline value. */
#define INTRINSIC_STORES_FIELDS 2
/* Its duration does not grow with the size of its operands. */
#define INTRINSIC_BOUNDED_TIME 4
/* It makes the collector track no object. */
#define INTRINSIC_TRACKS_NOTHING 8
/* Its result is borrowed from its first operand, or is its third. */
#define INTRINSIC_BORROWS 16
#define INTRINSIC_LOOKUP (INTRINSIC_BOUNDED_TIME | INTRINSIC_TRACKS_NOTHING)

typedef struct {
    _PyJitHelper run;
    _PyJitRegisterHelper call;
    /* How many items it reads, or -1 for `extra` of them. */
    int arity;
    PyTypeObject *result_type;
    /* INTRINSIC_ flags. */
    int flags;
} _PyJitIntrinsic;

/* Metadata (ir/uop_metadata.c) */

#define TRAIT_GENERIC 1 /* It has a generic form. */
#define TRAIT_LOWERED                                     \
    2 /* It has a rule in the optimizer, and in lowering. \
       */
#define TRAIT_EXITS 4
#define TRAIT_USES_LOCALS 8
/* The arguments that its generic form reads. */
#define TRAIT_USES_OPARG 16
#define TRAIT_USES_OPERAND 32
#define TRAIT_USES_OPERAND2 64
/* Its generic form ends with a poll of the eval breaker. */
#define TRAIT_POLLS 128

int _PyJit_GetUopTraits(int opcode);
uint8_t _PyJit_GetUopEffects(int opcode);
/* How many items a uop pops and pushes, excluding those that it only reads. */
void _PyJit_GetStackEffect(const _PyJitUop *uop, int *popped, int *pushed);
bool _PyJit_MayEscape(const _PyJitUop *uop);
const char *_PyUOpName(int opcode);

/* Whether __class__ cannot be assigned on instances of `type`. */
static inline bool
_PyJit_TypeIsPermanent(PyTypeObject *type)
{
    return (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) &&
           !PyType_IsSubtype(type, &PyModule_Type);
}

/* Whether `value` is not a descriptor and cannot become one. */
static inline bool
_PyJit_IsPlainValue(PyObject *value)
{
    return value != NULL && Py_TYPE(value)->tp_descr_get == NULL &&
           Py_TYPE(value)->tp_descr_set == NULL &&
           _PyJit_TypeIsPermanent(Py_TYPE(value));
}

/* A store to a class attribute of such a name changes the type as a whole. */
static inline bool
_PyJit_IsSpecialName(PyObject *name)
{
    return PyUnicode_GET_LENGTH(name) > 4 &&
           PyUnicode_READ_CHAR(name, 0) == '_' &&
           PyUnicode_READ_CHAR(name, 1) == '_';
}

static inline bool
_PyJit_IsTupleType(PyTypeObject *type)
{
    return type->tp_flags & Py_TPFLAGS_TUPLE_SUBCLASS;
}

/* Freeing an instance of this type frees no other object and runs no code. */
static inline bool
_PyJit_TypeIsAtomic(PyTypeObject *type)
{
    return type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyUnicode_Type || type == &PyBool_Type ||
           type == Py_TYPE(Py_None) || type == &PyRangeIter_Type ||
           type == &PyBytes_Type;
}


/* Whether traces may use LIR. False while an allocator hook is installed. */
bool _PyJit_CanUseLir(void);

#endif /* !Py_JIT_IR_UOP_H */
