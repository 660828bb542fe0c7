/* Records attribute accesses and truth tests that guard no type. They look up
   the attribute cache, and guard only what kind of attribute it resolves. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

/* Whether the interpreter has specialized the instruction for another type. */
static bool
has_seen_other_type(Recorder *r, PyTypeObject *type)
{
    switch (r->instr->op.code) {
        case LOAD_ATTR_INSTANCE_VALUE:
        case LOAD_ATTR_METHOD_LAZY_DICT:
        case LOAD_ATTR_METHOD_NO_DICT:
        case LOAD_ATTR_METHOD_WITH_VALUES:
        case LOAD_ATTR_NONDESCRIPTOR_NO_DICT:
        case LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES:
        case LOAD_ATTR_PROPERTY:
        case LOAD_ATTR_SLOT:
        case LOAD_ATTR_WITH_HINT:
        case STORE_ATTR_INSTANCE_VALUE:
        case STORE_ATTR_SLOT:
        case STORE_ATTR_WITH_HINT:
            return read_u32(((_PyAttrCache *)(r->instr + 1))->version) !=
                   type->tp_version_tag;
        default:
            return false;
    }
}

bool
_PyRecorder_PrefersInlineCache(Recorder *r, int operand)
{
    PyObject *op = get_runtime_value(r, operand);
    if (!(_PyJit_IsProgramLarge() || r->avoids_type_guards) ||
        !(Py_TYPE(op)->tp_flags & Py_TPFLAGS_HEAPTYPE || PyType_Check(op)) ||
        is_recent_object(&r->guarded_objects, op))
    {
        return false;
    }
    return get_guard_chain_depth(r) > 0 ||
           (r->avoids_type_guards && !PyType_Check(op)) ||
           is_recent_object(&r->polymorphic_objects, op) ||
           has_seen_other_type(r, Py_TYPE(op));
}

static bool
record_property(Recorder *r, PyObject *name, PyObject *getter)
{
    if ((r->oparg & 1) || !has_simple_signature(getter, 1)) {
        return false;
    }
    if (get_guard_chain_depth(r) < MAX_POLYMORPHISM - 2) {
        Argument receiver = make_operand_argument(r, 0);
        EMIT2(_GUARD_GETTER, 0, name, getter);
        return _PyRecorder_InlineMethod(r, getter, 1, NO_SHIM, 1, &receiver);
    }
    EMIT(_PUSH_ANY_GETTER, 0, name);
    _PyRecorder_EndTrace(r, EXIT_CALLED);
    return true;
}

static bool
record_load(Recorder *r, PyObject *name)
{
    PyObject *const *top = _PyFrame_GetObjectsEnd(r->frame);
    PyObject *getter = _PyJit_FindGetter(top[-1], name);
    if (getter != NULL) {
        return record_property(r, name, getter);
    }
    bool for_call = r->oparg & 1;
    if (for_call && _PyJit_LoadAnyMethod.run(top, (uintptr_t)name) != NULL) {
        EMIT_INTRINSIC(LoadAnyMethod, 0, name);
        EMIT(_SWAP, 2, 0);
        return true;
    }
    if (_PyJit_LoadAnyValue.run(top, (uintptr_t)name) != NULL) {
        EMIT_INTRINSIC(LoadAnyValue, 1, name);
    }
    else if (!for_call) {
        EMIT_INTRINSIC(LoadAnyAttribute, 1, name);
    }
    else {
        EMIT_INTRINSIC(LoadAnyClassMethod, 1, name);
    }
    if (for_call) {
        EMIT(_PUSH_NULL, 0, 0);
    }
    return true;
}

bool
_PyRecorder_RecordInlineCache(Recorder *r)
{
    PyObject *names = r->code->co_names;
    switch (JIT_ON(quiet_operations) ? r->opcode : NOP) {
        case LOAD_ATTR:
            add_recent_object(&r->polymorphic_objects,
                              get_runtime_value(r, 0));
            JIT_COUNT(rule_inline_cache);
            return record_load(r, PyTuple_GET_ITEM(names, r->oparg >> 1));
        case STORE_ATTR:
            add_recent_object(&r->polymorphic_objects,
                              get_runtime_value(r, 0));
            EMIT_INTRINSIC_STORE(StoreAnyAttribute, 2,
                                 PyTuple_GET_ITEM(names, r->oparg));
            return true;
        case TO_BOOL:
            EMIT_INTRINSIC(ConvertToBool, 1, 0);
            return true;
        default:
            return false;
    }
}

#endif /* _Py_JIT */
