/* The intrinsics: operations that run no arbitrary code and return NULL to
   fall back to the interpreter. The recorder guards the types that each
   comment names. Operands are in the order of the stack. */

#ifndef Py_JIT_INTRINSICS_INTRINSICS_H
#define Py_JIT_INTRINSICS_INTRINSICS_H

#include "jit/base/tristate.h"
#include "jit/runtime/runtime.h"
#include "pycore_unicodeobject.h"

/* A key is any object that is hashed and compared without arbitrary code. A
   nonzero `extra` inverts a bool result. */
extern const _PyJitIntrinsic _PyJit_GetDictItem, /* dict, key */
    _PyJit_DictGet,                              /* dict, key */
    _PyJit_DictGetOr,                            /* dict, key, default */
    _PyJit_DictStore,                            /* value, dict, key */
    _PyJit_DictSetItem,                          /* dict, key, value */
    _PyJit_DictDelete,                           /* dict, key */
    _PyJit_DictContains,                         /* dict, key */
    _PyJit_BuildDict,         /* `extra` items, alternating keys and values */
    _PyJit_BuildConstKeyDict, /* `extra` items: values, and a tuple of keys */
    _PyJit_BuildSet,          /* `extra` keys */
    _PyJit_AddToDict, /* `extra` items: a dict first, a key and a value last */
    _PyJit_AddToSet,  /* `extra` items: a set first, a key last */
    _PyJit_CallKeyedMethod,    /* `extra` items: method, dict or set, key */
    _PyJit_LoadCachedResult,   /* `extra` items of a call of an lru_cache */
    _PyJit_ContainsInDict,     /* key, dict */
    _PyJit_ContainsInSet,      /* key, set */
    _PyJit_SetAdd,             /* set, key */
    _PyJit_ContainsInSequence, /* key, list or tuple */
    _PyJit_ContainsInItems, /* `extra` / 2 items: a key, then the candidates */
    _PyJit_ComputeHash,     /* key */
    _PyJit_CompareTuples, /* tuple, tuple; `extra` is the COMPARE_OP's oparg */
    _PyJit_CompareItems,  /* the items of two tuples of length `extra` >> 8 */
    _PyJit_CompareKeys;   /* key, key */

/* `extra` is the attribute name. The megamorphic ones fall back at a
   descriptor. */
extern const _PyJitIntrinsic _PyJit_LoadDictAttribute, /* object with a dict */
    _PyJit_StoreInDict,        /* value, object with a dict */
    _PyJit_LoadAnyAttribute,   /* object */
    _PyJit_LoadAnyValue,       /* object */
    _PyJit_LoadAnyClassMethod, /* object */
    _PyJit_LoadAnyMethod,      /* object */
    _PyJit_DeleteAnyAttribute, /* object */
    _PyJit_StoreAnyAttribute;  /* value, object */

extern const _PyJitIntrinsic
    _PyJit_CallPureBuiltin,     /* all of a call's `extra` items */
    _PyJit_CallMutatingBuiltin, /* likewise */
    _PyJit_InitializeException, /* likewise, for BaseException.__init__ */
    _PyJit_CallBuiltinNew,      /* `extra` items: arguments, and a class */
    _PyJit_BuildStringSubclass, /* a subclass of str, str */
    _PyJit_ApplyPureOperator,   /* left, right; `extra` is the NB_ number */
    _PyJit_ConvertToBool,       /* object */
    _PyJit_CompareStrings,      /* str, str; `extra` is the comparison */
    _PyJit_ContainsInString,    /* str, str */
    _PyJit_JoinStrings,         /* `extra` strs */
    _PyJit_ConcatenateStrings,  /* str, str */
    _PyJit_JoinList,            /* str, list */
    _PyJit_IntToString,         /* int */
    _PyJit_FormatWithSpecification, /* object, object */
    _PyJit_FormatParsed,         /* object, str; `extra` is the parsed str */
    _PyJit_RoundFloat,           /* float */
    _PyJit_StringToInt,          /* str */
    _PyJit_ComputeGcd,           /* int, int */
    _PyJit_GetObjectId,          /* object */
    _PyJit_MakeFunction,         /* code; `extra` is the globals */
    _PyJit_SetFunctionAttribute, /* value, function; `extra` is the offset */
    _PyJit_GetAttr, /* `extra` items: an object, a str, an optional default */
    _PyJit_HasAttr, /* object, str */
    _PyJit_SetAttr; /* object, str, value */

extern const _PyJitIntrinsic
    _PyJit_IsInstance,       /* object, a class or a tuple of them */
    _PyJit_IsInstanceOfAny,  /* `extra` items: an object, and classes */
    _PyJit_IsSubclass,       /* object, a class or a tuple of them */
    _PyJit_AbcInstanceCheck, /* a call of _abc._abc_instancecheck() */
    _PyJit_MatchClass; /* the operands of MATCH_CLASS; `extra` is its oparg */

/* A sequence is a list, a tuple, a str or a bytes. A bound is any object. */
extern const _PyJitIntrinsic _PyJit_GetCharacter, /* str, int */
    _PyJit_GetByte,                               /* bytes or bytearray, int */
    _PyJit_MakeSlice,                             /* `extra` bounds */
    _PyJit_GetSlice, /* `extra` items: a sequence, and two or three bounds */
    _PyJit_GetSliceByObject,   /* sequence, slice */
    _PyJit_StoreSlice,         /* object, list, bound, bound */
    _PyJit_BuildTupleSubclass, /* tuple; `extra` is a subclass */
    _PyJit_FindMinOrMax,       /* list or tuple; `extra` is the comparison */
    _PyJit_ListPop,            /* list */
    _PyJit_ListExtend,         /* list, list or tuple */
    _PyJit_ListToTuple;        /* list */

extern const _PyJitIntrinsic _PyJit_DequeAppend, /* deque, object */
    _PyJit_DequePop,                             /* deque */
    _PyJit_GetDequeItem;                         /* deque, int */

extern const _PyJitIntrinsic
    _PyJit_ReplaceHandledException, /* exception or None */
    _PyJit_MatchException;          /* exception, object */

extern const _PyJitIntrinsic _PyJit_MakeRange, /* `extra` ints */
    _PyJit_GetIterator,                        /* a built-in container */
    _PyJit_GetNextItem,  /* any iterator, not popped; `extra` may be a NEXT_
                            kind */
    _PyJit_GetNextCount, /* an itertools.count */
    _PyJit_EndIteration; /* any iterator; returns its detached container */

/* Each takes the item of a generator whose sink is guarded. */
extern const _PyJitIntrinsic _PyJit_AppendToSink, _PyJit_AddToSetSink,
    _PyJit_StoreInTupleSink, _PyJit_UpdateExtremumSink;

/* These return None if a load would only raise, and otherwise fall back. */
extern const _PyJitIntrinsic _PyJit_RequireMissingKey, /* dict, key */
    _PyJit_RequireMissingIndex,                        /* list or tuple, int */
    _PyJit_RequireMissingName,                         /* object, str */
    _PyJit_RequireMissingAttribute; /* object; `extra` is the name */

/* A NEXT_ kind, or zero. A pair is lowered only if `unpacks_pair`. */
int _PyJit_GetLoweredIterationKind(PyObject *iterator, bool unpacks_pair);
bool _PyJit_HasIntrinsicNext(PyObject *iterator);
bool _PyJit_HasIntrinsicEnd(PyObject *iterator);

/* Whether `name` is certainly absent from the instance dict of `op`. */
bool _PyJit_LacksAttribute(PyObject *op, PyObject *name);

/* The getter of `name` if that is a property of the type of `op`, and the
   getter is a plain function. Otherwise NULL. */
PyObject *_PyJit_FindGetter(PyObject *op, PyObject *name);

/* Calls the built-in whose callable and arguments are the top `item_count`
   stack items. */
PyObject *_PyJit_CallBuiltin(PyObject *const *top, uintptr_t item_count);

/* The intrinsic that calls `method`, its `extra`, with a receiver and its
   arguments, or NULL if there is none. */
const _PyJitIntrinsic *_PyJit_GetMethodCaller(const PyMethodDef *method,
                                              int operand_count);

/* The maximum absolute value of an argument of _PyJit_MakeRange. */
#define JIT_RANGE_LIMIT (INT32_MAX - 1)

/* These two return TRISTATE_UNKNOWN if deciding requires arbitrary code. On
   TRISTATE_TRUE, `*value` is the address of the value in `dict`. */
_PyJitTristate _PyJit_FindName(PyObject *dict, PyObject *name,
                               PyObject ***value);
/* Whether `set` contains a weak reference to `key`. */
_PyJitTristate _PyJit_FindReferent(PyObject *set, PyObject *key);
/* Returns the replaced value, None for a new key, or NULL to fall back. */
PyObject *_PyJit_TryStoreInDict(PyObject *dict, PyObject *key,
                                PyObject *value);

/* Type versions restart when the runtime is reinitialized. */
void _PyJit_ClearAttributeCache(void);

/* Whether `cls` uses type.__instancecheck__, which only searches an MRO. */
bool _PyJit_HasPlainInstanceCheck(PyObject *cls);
/* Whether `__class__` of an instance of `type` is always `type`. */
bool _PyJit_HasPlainClassAttribute(PyTypeObject *type);

/* Stores the attribute names of a class pattern in `names`. Returns false if
   the pattern could raise. */
bool _PyJit_ListPatternNames(PyObject *cls, Py_ssize_t positional_count,
                             PyObject *keywords, PyObject **names);

/* Begins the definition of an intrinsic. */
#define INTRINSIC(name, arity, result_type, flags)                         \
    static inline Py_ALWAYS_INLINE PyObject *inline_##name(                \
        PyObject *const *top, uintptr_t extra);                            \
    static PyObject *run_##name(PyObject *const *top, uintptr_t extra)     \
    {                                                                      \
        return inline_##name(top, extra);                                  \
    }                                                                      \
    static PyObject *call_##name(PyObject *first, PyObject *second,        \
                                 PyObject *third, PyObject *fourth,        \
                                 uintptr_t extra)                          \
    {                                                                      \
        PyObject *items[] = {first, second, third, fourth};                \
        assert((arity) >= 0 || extra <= JIT_REGISTER_ARGUMENTS);           \
        return inline_##name(items + ((arity) < 0 ? (int)extra : (arity)), \
                             extra);                                       \
    }                                                                      \
    const _PyJitIntrinsic _PyJit_##name = {run_##name, call_##name, arity, \
                                           result_type, flags};            \
    static inline Py_ALWAYS_INLINE PyObject *inline_##name(                \
        PyObject *const *top, uintptr_t extra)

static inline bool
compares_by_identity(PyTypeObject *type)
{
    return type->tp_richcompare == PyBaseObject_Type.tp_richcompare ||
           type == Py_TYPE(Py_None);
}

/* The offset of the field of `op` that `descriptor` returns, or 0. LoadField
 * takes it as its `extra`. */
Py_ssize_t _PyJit_GetGetterOffset(PyObject *descriptor, PyObject *op);
extern const _PyJitIntrinsic _PyJit_LoadField;

/* A format specification as the `extra` of FormatParsed, or 0 if that
   intrinsic does not support it. */
uintptr_t _PyJit_ParseFormat(PyObject *text);

/* For exact strs. Most unequal ones differ in length or in their first byte,
   which even an empty one has. */
static inline bool
are_strings_equal(PyObject *left, PyObject *right)
{
    return left == right ||
           (PyUnicode_GET_LENGTH(left) == PyUnicode_GET_LENGTH(right) &&
            *(char *)PyUnicode_DATA(left) == *(char *)PyUnicode_DATA(right) &&
            _PyUnicode_Equal(left, right));
}

static inline PyObject *
_PyJit_MakeBool(bool truth, uintptr_t invert)
{
    return truth != (invert != 0) ? Py_True : Py_False;
}

#endif /* !Py_JIT_INTRINSICS_INTRINSICS_H */
