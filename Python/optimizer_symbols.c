/* The optimizer's symbols. This replaces upstream's file. */

#include "Python.h"

#ifdef _Py_JIT

#  include "optimizer_symbols.h"
#  include "pycore_optimizer.h"

struct _Py_UopsImmutableField {
    struct _Py_UopsImmutableField *next;
    int offset;
    _Py_UopsSymbol *symbol;
};

_Py_UopsSymbol *
_Py_uop_sym_new_unknown(_Py_UopsSymbols *symbols)
{
    _Py_UopsSymbol *symbol =
        _PyJit_AllocateTemporary(symbols->compilation, sizeof(*symbol));
    symbol->origin = symbols->current_uop;
    return symbol;
}

_Py_UopsSymbol *
_Py_uop_sym_new_null(_Py_UopsSymbols *symbols)
{
    return _Py_uop_sym_new_const(symbols, NULL);
}

_Py_UopsSymbol *
_Py_uop_sym_new_type(_Py_UopsSymbols *symbols, PyTypeObject *type)
{
    _Py_UopsSymbol *symbol = _Py_uop_sym_new_unknown(symbols);
    symbol->is_not_null = true;
    if (type != NULL) {
        _Py_uop_sym_set_type(symbols, symbol, type);
    }
    return symbol;
}

_Py_UopsSymbol *
_Py_uop_sym_new_const(_Py_UopsSymbols *symbols, PyObject *constant)
{
    _Py_UopsSymbol *symbol = _Py_uop_sym_new_unknown(symbols);
    _Py_uop_sym_set_const(symbol, constant);
    return symbol;
}

_Py_UopsSymbol *
_Py_uop_sym_new_object(_Py_UopsSymbols *symbols, PyTypeObject *type)
{
    _Py_UopsSymbol *symbol = _Py_uop_sym_new_type(symbols, type);
    symbol->is_new = true;
    _Py_UopsObjectFacts *facts = _Py_uop_sym_get_facts(symbols, symbol);
    facts->values_are_valid = facts->has_no_dict = true;
    _Py_UopsSlot *slots = _Py_uop_sym_get_slot(symbols, symbol, 0);
    for (int word = 0; word < JIT_FIELDS; word++) {
        slots[word].current.state = SLOT_NULL;
    }
    return symbol;
}

void
_Py_uop_sym_set_const(_Py_UopsSymbol *symbol, PyObject *constant)
{
    symbol->constant = constant;
    symbol->is_null = constant == NULL;
    symbol->is_not_null = constant != NULL;
    if (constant != NULL && _PyJit_TypeIsPermanent(Py_TYPE(constant))) {
        symbol->permanent_type = Py_TYPE(constant);
    }
}

void
_Py_uop_sym_set_type(_Py_UopsSymbols *symbols, _Py_UopsSymbol *symbol,
                     PyTypeObject *type)
{
    symbol->is_not_null = true;
    if (_PyJit_TypeIsPermanent(type)) {
        symbol->permanent_type = type;
        return;
    }
    _Py_UopsObjectFacts *facts = _Py_uop_sym_get_facts(symbols, symbol);
    facts->type = type;
}

PyTypeObject *
_Py_uop_sym_get_type(_Py_UopsSymbols *symbols, _Py_UopsSymbol *symbol)
{
    _Py_UopsObjectFacts *facts = _Py_uop_sym_get_facts(symbols, symbol);
    return symbol->permanent_type ? symbol->permanent_type : facts->type;
}

_Py_UopsObjectFacts *
_Py_uop_sym_get_facts(_Py_UopsSymbols *symbols, _Py_UopsSymbol *symbol)
{
    _Py_UopsObjectFacts *facts = &symbol->facts;
    /* A finalizer can reach a partly initialized object through f_locals, so
       any escape invalidates its facts. The test precedes the update of
       last_modified, which would make stale facts look valid. */
    if (facts->last_modified <= symbols->last_escape) {
        *facts = (_Py_UopsObjectFacts){.slots = facts->slots};
        if (facts->slots != NULL) {
            memset(facts->slots, 0, JIT_FIELDS * sizeof(*facts->slots));
        }
    }
    facts->last_modified = symbols->current_uop;
    return facts;
}

_Py_UopsSlot *
_Py_uop_sym_get_slot(_Py_UopsSymbols *symbols, _Py_UopsSymbol *owner,
                     int offset)
{
    int word = offset / (int)sizeof(PyObject *);
    if (word >= JIT_FIELDS) {
        return NULL;
    }
    _Py_UopsObjectFacts *facts = _Py_uop_sym_get_facts(symbols, owner);
    if (facts->slots == NULL) {
        facts->slots = _PyJit_AllocateTemporary(
            symbols->compilation, JIT_FIELDS * sizeof(*facts->slots));
        owner->next_with_slots = symbols->with_slots;
        symbols->with_slots = owner;
    }
    return &facts->slots[word];
}

static bool
may_alias(_Py_UopsSymbols *symbols, _Py_UopsSymbol *first,
          _Py_UopsSymbol *second)
{
    if ((first->is_new && second->origin < first->origin) ||
        (second->is_new && first->origin < second->origin))
    {
        return false;
    }
    PyTypeObject *type = _Py_uop_sym_get_type(symbols, first);
    PyTypeObject *second_type = _Py_uop_sym_get_type(symbols, second);
    return type == NULL || second_type == NULL || type == second_type;
}

void
_Py_uop_sym_store_field(_Py_UopsSymbols *symbols, _Py_UopsSymbol *owner,
                        int offset, _Py_UopsSymbol *value)
{
    _Py_UopsSlot *slot = _Py_uop_sym_get_slot(symbols, owner, offset);
    if (slot == NULL) {
        return;
    }
    for (_Py_UopsSymbol *other = symbols->with_slots; other;
         other = other->next_with_slots)
    {
        if (other != owner && may_alias(symbols, owner, other)) {
            *_Py_uop_sym_get_slot(symbols, other, offset) =
                (_Py_UopsSlot){{SLOT_UNKNOWN}};
        }
    }
    *slot = (_Py_UopsSlot){{SLOT_KNOWN, value}};
}

_Py_UopsSymbol **
_Py_uop_sym_get_immutable_field(_Py_UopsSymbols *symbols,
                                _Py_UopsSymbol *owner, int offset)
{
    struct _Py_UopsImmutableField *field = owner->immutable_fields;
    while (field != NULL && field->offset != offset) {
        field = field->next;
    }
    if (field == NULL) {
        field = _PyJit_AllocateTemporary(symbols->compilation, sizeof(*field));
        *field =
            (struct _Py_UopsImmutableField){owner->immutable_fields, offset};
        owner->immutable_fields = field;
    }
    return &field->symbol;
}

/* The unit test of the symbols, which _testinternalcapi runs. */

#  define EXPECT(condition)  \
      if (!(condition)) {    \
          return #condition; \
      }

/* Returns the text of the first condition that fails, or NULL. */
static const char *
test_symbols(_Py_UopsSymbols *symbols)
{
    PyTypeObject *type = &PyModule_Type;
    _Py_UopsSymbol *older = _Py_uop_sym_new_unknown(symbols);
    EXPECT(!older->is_null && !older->is_not_null);
    symbols->current_uop++;
    _Py_UopsSymbol *object = _Py_uop_sym_new_object(symbols, type);
    _Py_UopsSymbol *value = _Py_uop_sym_new_const(symbols, Py_True);
    _Py_uop_sym_store_field(symbols, object, 16, value);
    _Py_uop_sym_store_field(symbols, older, 24, value);
    EXPECT(_Py_uop_sym_get_slot(symbols, object, 16)->current.value == value);
    EXPECT(_Py_uop_sym_get_slot(symbols, object, 24)->current.state ==
           SLOT_NULL);
    EXPECT(_Py_uop_sym_get_slot(symbols, object, 8 * JIT_FIELDS) == NULL);
    symbols->current_uop++;
    _Py_uop_sym_store_field(symbols, _Py_uop_sym_new_unknown(symbols), 24,
                            value);
    EXPECT(_Py_uop_sym_get_slot(symbols, object, 24)->current.state ==
           SLOT_UNKNOWN);
    EXPECT(_Py_uop_sym_get_type(symbols, object) == type);
    symbols->last_escape = symbols->current_uop++;
    _Py_uop_sym_store_field(symbols, object, 16, value);
    EXPECT(_Py_uop_sym_get_slot(symbols, object, 32)->current.state ==
           SLOT_UNTOUCHED);
    EXPECT(_Py_uop_sym_get_type(symbols, object) == NULL);
    EXPECT(_Py_uop_sym_get_type(symbols, value) == &PyBool_Type);
    return NULL;
}

static const char *
run_test(_PyJitCompilation *compilation)
{
    if (setjmp(compilation->abort_target) == 0) {
        return test_symbols(&(_Py_UopsSymbols){compilation, .current_uop = 1});
    }
    return _PyJit_GetReasonMessage(compilation->reason);
}

PyObject *
_Py_uop_symbols_test(PyObject *module, PyObject *unused)
{
    _PyJitCompilation compilation = {.workspace = &_PyJit_Workspace};
    const char *failure = run_test(&compilation);
    _PyJit_ClearRegion(&compilation.temporary_memory);
    if (failure != NULL) {
        PyErr_SetString(PyExc_AssertionError, failure);
        return NULL;
    }
    Py_RETURN_NONE;
}

#endif /* _Py_JIT */
