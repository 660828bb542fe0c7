/* Detects type slots that an extension has replaced. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_instance.h"
#  include "jit/base/state.h"
#  include "jit/executor/type_slots.h"

static void *
get_slot(PyTypeObject *type, const struct wrapperbase *definition)
{
    void **slot = _PyType_SlotTable.find_slot(type, definition->offset);
    return slot ? *slot : NULL;
}

/* A subclass also gets the function of an inherited slot wrapper in the other
   slots of that name. */
static bool
is_inherited(void *function, PyTypeObject *base,
             const struct wrapperbase *definition)
{
    PyObject *method = _PyType_Lookup(base, definition->name_strobj);
    return function == get_slot(base, definition) ||
           (method != NULL && Py_IS_TYPE(method, &PyWrapperDescr_Type) &&
            function == ((PyWrapperDescrObject *)method)->d_wrapped);
}

bool
_PyJit_HasStandardSlots(PyTypeObject *type, PyObject *name, PyTypeObject *base)
{
    for (const struct wrapperbase *definition = _PyType_SlotTable.definitions;
         definition->name != NULL; definition++)
    {
        if (definition->name_strobj != name) {
            continue;
        }
        void *function = get_slot(type, definition);
        if (function != definition->function &&
            !(base != NULL && is_inherited(function, base, definition)))
        {
            return false;
        }
    }
    return true;
}

/* The built-in types */

static struct _PyJitBuiltinSlotsState *const builtin_slots =
    &_PyJit_State.builtin_slots;

static uintptr_t
sum_words(const void *start, const void *end)
{
    uintptr_t sum = 0, word;
    for (const char *address = start; address < (const char *)end;
         address += sizeof(word))
    {
        memcpy(&word, address, sizeof(word));
        sum += word ^ (uintptr_t)address;
    }
    return sum;
}

#  define SUM_TABLE(table) ((table) ? sum_words(table, (table) + 1) : 0)

static uintptr_t
compute_checksum(void)
{
    const struct types_state *types = &_PyJit_State.interpreter->types;
    uintptr_t sum = 0;
    for (size_t i = 0; i < types->builtins.num_initialized; i++) {
        const PyTypeObject *type = types->builtins.initialized[i].type;
        if (type != NULL) {
            sum += sum_words(&type->tp_dealloc, &type->tp_flags) +
                   sum_words(&type->tp_richcompare, &type->tp_methods) +
                   sum_words(&type->tp_descr_get, &type->tp_bases) +
                   sum_words(&type->tp_finalize, &type->tp_watched) +
                   SUM_TABLE(type->tp_as_async) +
                   SUM_TABLE(type->tp_as_number) +
                   SUM_TABLE(type->tp_as_sequence) +
                   SUM_TABLE(type->tp_as_mapping);
        }
    }
    return sum;
}

void
_PyJit_RecordBuiltinSlots(void)
{
    if (builtin_slots->expected_checksum == 0) {
        builtin_slots->expected_checksum = compute_checksum();
    }
}

void
_PyJit_NoteBuiltinTypeChange(void)
{
    _Py_atomic_store_int_relaxed(&builtin_slots->is_check_needed, 1);
}

bool
_PyJit_AreBuiltinSlotsIntact(void)
{
    if (!_Py_atomic_exchange_int(&builtin_slots->is_check_needed, 0) ||
        compute_checksum() == builtin_slots->expected_checksum)
    {
        return true;
    }
    _PyJit_NoteBuiltinTypeChange();
    return false;
}

#endif /* _Py_JIT */
