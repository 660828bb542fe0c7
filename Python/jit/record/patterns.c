/* Records type checks: isinstance() and match patterns. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

#  define MAX_CLASSES 8

/* `instance` and `cls` are operand paths. Returns the result of isinstance(),
   or -1 unless the emitted guards determine it. */
static int
speculate_isinstance(Recorder *r, int instance, int cls)
{
    PyTypeObject *type = get_runtime_type(r, instance),
                 *base = (PyTypeObject *)get_runtime_value(r, cls);
    /* After a few types, an MRO search is cheaper than more side traces. */
    if (is_polymorphic(r) || _PyRecorder_PrefersInlineCache(r, instance) ||
        !PyType_Check(base) ||
        (base != type && !_PyJit_HasPlainInstanceCheck((PyObject *)base)) ||
        !guard_type(r, instance) || !guard_is_class(r, cls) ||
        (!PyType_CheckExact(base) && !guard_type(r, cls)))
    {
        return -1;
    }
    return PyType_IsSubtype(type, base)          ? 1
           : _PyJit_HasPlainClassAttribute(type) ? 0
                                                 : -1;
}

/* Likewise for the tuple on top, and the instance under it. */
static int
speculate_isinstance_of_tuple(Recorder *r)
{
    Py_ssize_t count = PyTuple_GET_SIZE(get_runtime_value(r, 0));
    if (is_polymorphic(r) || count > MAX_CLASSES) {
        return -1;
    }
    guard_builtin_type(r, 0);
    EMIT2(_GUARD_WORD, 0, count, offsetof(PyVarObject, ob_size));
    int result = 0;
    for (int i = 0; result == 0 && i < count; i++) {
        result =
            speculate_isinstance(r, 1, OPERAND_PATH(0, TUPLE_ITEM_OFFSET(i)));
    }
    return result;
}

/* isinstance() calls __instancecheck__ unless the type is the class itself. */
static bool
inline_instancecheck(Recorder *r, int popped)
{
    PyObject *cls = get_runtime_value(r, 0);
    if (!PyType_Check(cls) || _PyJit_HasPlainInstanceCheck(cls) ||
        (PyObject *)get_runtime_type(r, 1) == cls || !guard_is_class(r, 0))
    {
        return false;
    }
    EMIT(_GUARD_TYPE_IS_NOT, 1, cls);
    return _PyRecorder_InlineSpecialMethod(r, &_Py_ID(__instancecheck__),
                                           popped, SHIM_IN, 0, 1);
}

bool
_PyRecorder_RecordIsInstance(Recorder *r, int popped)
{
    PyObject *cls = get_runtime_value(r, 0);
    int result = PyTuple_CheckExact(cls) ? speculate_isinstance_of_tuple(r)
                                         : speculate_isinstance(r, 1, 0);
    if (result >= 0) {
        EMIT(_REPLACE_WITH_CONST, popped, result ? Py_True : Py_False);
    }
    else if (!inline_instancecheck(r, popped)) {
        add_recent_object(&r->polymorphic_objects, get_runtime_value(r, 1));
        EMIT_INTRINSIC(IsInstance, popped, 0);
    }
    return true;
}

/* Class patterns. The stack has the matched value, the class and the names of
   the keyword patterns. */

/* Returns the offset of the non-NULL field `name` in the matched value, or
   zero. */
static int
resolve_field_offset(Recorder *r, PyObject *name)
{
    PyObject *instance = get_runtime_value(r, 2);
    PyTypeObject *type = Py_TYPE(instance);
    _PyJitAttribute attribute;
    if (!_PyRecorder_ResolveAttribute(r, type, NULL, name, ACCESS_LOAD,
                                      &attribute))
    {
        return 0;
    }
    bool is_field =
        attribute.storage == STORAGE_SLOT ||
        (attribute.storage == STORAGE_INLINE_VALUE &&
         !attribute.is_data_descriptor && uses_inline_values(instance));
    return is_field && FIELD_AT(instance, attribute.offset) != NULL
               ? attribute.offset
               : 0;
}

/* The matched value's type is guarded, and is a subclass of the pattern's
   class. */
static bool
record_field_match(Recorder *r)
{
    PyObject *names[JIT_ARGUMENTS];
    Py_ssize_t count = r->oparg + PyTuple_GET_SIZE(get_runtime_value(r, 0));
    _PyJitFieldOffsets *fields =
        _PyRecorder_AllocatePersistent(r, sizeof(*fields));
    if (fields == NULL || count >= JIT_ARGUMENTS || !guard_type(r, 1) ||
        !_PyJit_UsesGenericGetAttr(get_runtime_type(r, 2)) ||
        !_PyJit_ListPatternNames(get_runtime_value(r, 1), r->oparg,
                                 get_runtime_value(r, 0), names))
    {
        return false;
    }
    for (; fields->count < count; fields->count++) {
        if (!(fields->offsets[fields->count] =
                  (uint16_t)resolve_field_offset(r, names[fields->count])))
        {
            return false;
        }
    }
    if (uses_inline_values(get_runtime_value(r, 2))) {
        EMIT(_GUARD_VALUES_VALID, 2, 0);
    }
    EMIT(_MATCH_FIELDS, 0, fields);
    return true;
}

static void
record_class_pattern(Recorder *r)
{
    /* Even at a polymorphic site, an exact match of the class gets a trace. */
    bool is_exact =
        (PyObject *)get_runtime_type(r, 2) == get_runtime_value(r, 1) &&
        get_guard_chain_depth(r) < MAX_POLYMORPHISM - 1;
    int result = is_exact && guard_is_class(r, 1) && guard_type(r, 2)
                     ? 1
                     : speculate_isinstance(r, 2, 1);
    if (result == 0) {
        EMIT(_REPLACE_WITH_CONST, 3, Py_None);
    }
    else if (result < 0 || !record_field_match(r)) {
        if (result < 0 && !is_exact && PyType_Check(get_runtime_value(r, 1)) &&
            get_guard_chain_depth(r) < MAX_POLYMORPHISM - 2 &&
            guard_is_class(r, 1))
        {
            EMIT(_GUARD_TYPE_IS_NOT, 2, get_runtime_value(r, 1));
        }
        EMIT_INTRINSIC(MatchClass, 3, r->oparg);
    }
}

/* ABC registration can set `flag` on a mutable class without notification. */
static bool
record_flag_test(Recorder *r, unsigned long flag)
{
    PyTypeObject *type = get_runtime_type(r, 0);
    if (!(type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) || !guard_type(r, 0)) {
        return false;
    }
    EMIT(_LOAD_CONST_INLINE, 0, type->tp_flags & flag ? Py_True : Py_False);
    return true;
}

bool
_PyRecorder_RecordPattern(Recorder *r)
{
    switch (JIT_ON(quiet_operations) ? r->opcode : NOP) {
        case MATCH_CLASS:
            record_class_pattern(r);
            return true;
        case MATCH_SEQUENCE:
            return record_flag_test(r, Py_TPFLAGS_SEQUENCE);
        case MATCH_MAPPING:
            return record_flag_test(r, Py_TPFLAGS_MAPPING);
        case GET_LEN:
            return _PyRecorder_RecordLength(r, 0);
        default:
            return false;
    }
}

#endif /* _Py_JIT */
