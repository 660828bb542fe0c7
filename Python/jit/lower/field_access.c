/* Loads or replaces a field in memory, such as that of an object or a cell. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

Id
_PyLower_LoadField(Lowering *l, Id owner, Ref from, int offset,
                   bool may_be_null)
{
    Id id = _PyLower_NewBorrowedValue(l, owner, true);
    _PyLower_LoadToRegister(l, from);
    _PyLower_AllocateRegister(l, get_boxed_ref(id));
    EMIT_LIR(LOAD_FIELD, get_boxed_ref(id), from, .a = offset);
    if (may_be_null) {
        GUARD(IF_NULL, get_boxed_ref(id), 0);
    }
    return id;
}

Id
_PyLower_ExchangeField(Lowering *l, Ref to, int offset, Id value)
{
    /* The field may be the only owner of a borrowed value. */
    _PyLower_PromoteBorrows(l, 0);
    Id old = _PyLower_NewReference(l, _PyLower_NewOwnedValue(l, NULL));
    _PyLower_LoadToRegister(l, to);
    _PyLower_AllocateRegister(l, get_boxed_ref(old));
    EMIT_LIR(LOAD_FIELD, get_boxed_ref(old), to, .a = offset);
    EMIT_LIR(STORE_FIELD, to, _PyLower_MaterializeReusingBox(l, value, old),
             .a = offset);
    _PyLower_StealReference(l, value);
    VALUE(old)->facts = FACT_MAYBE_NULL;
    return old;
}

void
_PyLower_PopAndStore(Lowering *l, Ref address)
{
    Id old = _PyLower_ExchangeField(l, address, 0, _PyLower_PopValue(l));
    VALUE(old)->facts &= ~FACT_MAYBE_NULL;
    _PyLower_ReleaseReference(l, old);
}

#endif /* _Py_JIT */
