/* The operands of the uops that inline a call, and their interpreter. */

#ifndef Py_JIT_IR_CALL_PLAN_H
#define Py_JIT_IR_CALL_PLAN_H

#include <stdbool.h>
#include "pycore_code.h"

/* The keys of a dict of keyword arguments, in order. All are immortal. */
typedef struct {
    int count;
    PyObject *names[];
} _PyJitKeywords;

/* The items of the dict that merges the top two: each has the value at `index`
   of the dict at `depth`. */
typedef struct {
    int count;
    struct {
        PyObject *name;
        int depth;
        int index;
    } items[];
} _PyJitKeywordMerge;

/* A call whose arguments were bound when it was recorded. Its bindings push
   the function and then each parameter on a stack of their own. */
typedef enum {
    BINDING_OPERAND,
    BINDING_CONSTANT,
    BINDING_KEYWORD, /* The value at index `number` of `dict_operand`. */
    BINDING_TUPLE,   /* Builds a tuple of `number` items. */
    BINDING_DICT,    /* Likewise a dict; keys and values alternate. */
} _PyJitBindingKind;

typedef struct {
    _PyJitBindingKind kind;
    int number;
    union {
        PyObject *constant;
        int dict_operand;
    };
} _PyJitArgumentBinding;

#define JIT_MAX_BINDINGS 120

typedef struct {
    PyCodeObject *code;
    int popped;
    int return_offset;
    /* The shim under the callee, or NULL. It owns the popped items if it has
       locals. A new object, in the second of them, goes on its stack. */
    PyCodeObject *shim;
    _Py_CODEUNIT *shim_instr;
    bool constructs;
    int binding_count;
    _PyJitArgumentBinding bindings[];
} _PyJitCallPlan;

/* What each kind of binding does to the caller's representation of values.
   Each callback stores a new reference at `index` of the bindings' stack,
   which `context` contains. */
typedef struct {
    void (*bind_operand)(void *context, int index, int operand);
    void (*bind_constant)(void *context, int index, PyObject *constant);
    void (*bind_keyword)(void *context, int index, int dict_operand,
                         int keyword_index);
    /* Consumes the `item_count` items from `index` on. On failure, releases
       the whole stack and returns false. */
    bool (*bind_container)(void *context, int index, PyTypeObject *type,
                           int item_count);
} _PyJitBindingCallbacks;

/* Returns the final depth of the bindings' stack, or -1 if a callback failed.
   With constant `callbacks`, the compiler inlines them too. */
static inline Py_ALWAYS_INLINE int
_PyJit_BindArguments(const _PyJitCallPlan *call,
                     const _PyJitBindingCallbacks *callbacks, void *context)
{
    int depth = 0;
    for (const _PyJitArgumentBinding *binding = call->bindings;
         binding < call->bindings + call->binding_count; binding++)
    {
        if (binding->kind == BINDING_OPERAND) {
            callbacks->bind_operand(context, depth, binding->number);
        }
        else if (binding->kind == BINDING_CONSTANT) {
            callbacks->bind_constant(context, depth, binding->constant);
        }
        else if (binding->kind == BINDING_KEYWORD) {
            callbacks->bind_keyword(context, depth, binding->dict_operand,
                                    binding->number);
        }
        else {
            PyTypeObject *type =
                binding->kind == BINDING_TUPLE ? &PyTuple_Type : &PyDict_Type;
            depth -= binding->number;
            if (!callbacks->bind_container(context, depth, type,
                                           binding->number))
            {
                return -1;
            }
        }
        depth++;
    }
    return depth;
}

#endif /* !Py_JIT_IR_CALL_PLAN_H */
