/* The optimizer's abstract values (Python/optimizer_symbols.c). */

#ifndef Py_OPTIMIZER_SYMBOLS_H
#define Py_OPTIMIZER_SYMBOLS_H

#include "jit/ir/compilation.h"

typedef struct _Py_UopsSymbol _Py_UopsSymbol;

typedef enum {
    /* Not accessed since the object's facts were last reset. */
    SLOT_UNTOUCHED,
    SLOT_UNKNOWN,
    SLOT_NULL,
    SLOT_KNOWN,
} _Py_UopsSlotState;

typedef struct {
    _Py_UopsSlotState state;
    _Py_UopsSymbol *value;
} _Py_UopsSlotFact;

typedef struct {
    _Py_UopsSlotFact current;
    /* The uop that stored the value, if that store could be removed, and the
       fact that would then apply. */
    int removable_store;
    _Py_UopsSlotFact previous;
} _Py_UopsSlot;

/* The facts that arbitrary code can invalidate. They are valid only if no uop
   has escaped since the one numbered last_modified. */
typedef struct {
    int last_modified;
    PyTypeObject *type;
    /* Of a plain function. */
    PyCodeObject *code;
    bool values_are_valid;
    bool has_no_dict;
    /* The fields of a _GUARD_STILL_NEW that no escape has followed. */
    _PyJitFieldOffsets *guarded_fields;
    /* JIT_FIELDS of them, by word, or NULL while all are untouched. */
    _Py_UopsSlot *slots;
} _Py_UopsObjectFacts;

struct _Py_UopsSymbol {
    bool is_null;
    bool is_not_null;
    /* A uop of this trace allocated it. */
    bool is_new;
    /* The uop that produced it. */
    int origin;
    PyObject *constant;
    PyTypeObject *permanent_type;
    /* Use _Py_uop_sym_get_facts(). */
    _Py_UopsObjectFacts facts;
    /* Its immutable fields. */
    struct _Py_UopsImmutableField *immutable_fields;
    _Py_UopsSymbol *next_with_slots;
};

/* Uops are numbered from one, in the order of the output. */
typedef struct {
    _PyJitCompilation *compilation;
    int current_uop;
    int last_escape;
    _Py_UopsSymbol *with_slots;
} _Py_UopsSymbols;

_Py_UopsSymbol *_Py_uop_sym_new_unknown(_Py_UopsSymbols *symbols);
_Py_UopsSymbol *_Py_uop_sym_new_null(_Py_UopsSymbols *symbols);
/* A value that is not NULL. `type` is NULL if it is unknown. */
_Py_UopsSymbol *_Py_uop_sym_new_type(_Py_UopsSymbols *symbols,
                                     PyTypeObject *type);
_Py_UopsSymbol *_Py_uop_sym_new_const(_Py_UopsSymbols *symbols,
                                      PyObject *constant);
/* An instance that has just been allocated, with every slot NULL. */
_Py_UopsSymbol *_Py_uop_sym_new_object(_Py_UopsSymbols *symbols,
                                       PyTypeObject *type);

void _Py_uop_sym_set_const(_Py_UopsSymbol *symbol, PyObject *constant);
void _Py_uop_sym_set_type(_Py_UopsSymbols *symbols, _Py_UopsSymbol *symbol,
                          PyTypeObject *type);
PyTypeObject *_Py_uop_sym_get_type(_Py_UopsSymbols *symbols,
                                   _Py_UopsSymbol *symbol);

/* The facts that are valid at the current uop. The caller may modify them. */
_Py_UopsObjectFacts *_Py_uop_sym_get_facts(_Py_UopsSymbols *symbols,
                                           _Py_UopsSymbol *symbol);
/* NULL if `offset` is beyond the first JIT_FIELDS words. */
_Py_UopsSlot *_Py_uop_sym_get_slot(_Py_UopsSymbols *symbols,
                                   _Py_UopsSymbol *owner, int offset);
/* Also invalidates that slot in every symbol that may alias `owner`. */
void _Py_uop_sym_store_field(_Py_UopsSymbols *symbols, _Py_UopsSymbol *owner,
                             int offset, _Py_UopsSymbol *value);
/* The address of an immutable field's symbol, which is initially NULL. */
_Py_UopsSymbol **_Py_uop_sym_get_immutable_field(_Py_UopsSymbols *symbols,
                                                 _Py_UopsSymbol *owner,
                                                 int offset);

#endif /* !Py_OPTIMIZER_SYMBOLS_H */
