/* Records the construction of containers and strings, and accesses to them. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_instance.h"
#  include "pycore_intrinsics.h"
#  include "jit/record/recorder.h"
#  include "pycore_typeobject.h"

/* Guards the type of `operand`, and returns the built-in type that defines its
   method `name`, or NULL. */
static PyTypeObject *
guard_defining_type(Recorder *r, int operand, PyObject *name)
{
    PyTypeObject *type = get_runtime_type(r, operand),
                 *base = _PyInstance_GetBuiltinBase(type);
    return guard_type(r, operand) &&
                   _PyRecorder_InheritsMethod(type, name, base)
               ? base
               : NULL;
}

static bool
is_array_type(PyTypeObject *type)
{
    return type == &PyList_Type || type == &PyTuple_Type;
}

size_t
_PyRecorder_GetLengthOffset(PyTypeObject *type)
{
    return is_array_type(type) || type == &PyBytes_Type ||
                   _PyJit_IsDequeType(type)
               ? offsetof(PyVarObject, ob_size)
           : type == &PyUnicode_Type ? offsetof(PyASCIIObject, length)
           : type == &PyDict_Type    ? offsetof(PyDictObject, ma_used)
           : type == &PySet_Type || type == &PyFrozenSet_Type
               ? offsetof(PySetObject, used)
               : 0;
}

size_t
_PyRecorder_FindInheritedLength(PyTypeObject *type)
{
    /* OrderedDict and defaultdict are built-in bases too. */
    PyTypeObject *base = PyType_FastSubclass(type, Py_TPFLAGS_DICT_SUBCLASS)
                             ? &PyDict_Type
                             : _PyInstance_GetBuiltinBase(type);
    return _PyRecorder_InheritsMethod(type, &_Py_ID(__len__), base)
               ? _PyRecorder_GetLengthOffset(base)
               : 0;
}

bool
_PyRecorder_RecordLength(Recorder *r, int popped)
{
    size_t offset = _PyRecorder_FindInheritedLength(get_runtime_type(r, 0));
    if (offset == 0) {
        return _PyRecorder_InlineSpecialMethod(r, &_Py_ID(__len__), popped,
                                               SHIM_LENGTH, 0, -1);
    }
    if (!guard_type(r, 0)) {
        return false;
    }
    EMIT(_LOAD_LENGTH, popped, offset);
    return true;
}

bool
_PyRecorder_IsBuiltinContainer(PyObject *op)
{
    PyTypeObject *type = Py_TYPE(op);
    return _PyRecorder_GetLengthOffset(type) != 0 ||
           type == &PyDictItems_Type || type == &PyDictKeys_Type ||
           type == &PyDictValues_Type;
}

/* Guards the type of `operand` if it is a dict whose class does not override
   `method_name`. */
static bool
guard_dict(Recorder *r, int operand, PyObject *method_name)
{
    return PyDict_Check(get_runtime_value(r, operand)) &&
           JIT_ON(quiet_operations) &&
           _PyRecorder_InheritsMethod(get_runtime_type(r, operand),
                                      method_name, &PyDict_Type) &&
           guard_type(r, operand);
}

static bool
guard_index(Recorder *r)
{
    if (is_int(get_runtime_value(r, 0))) {
        guard_builtin_type(r, 0);
    }
    return is_int(get_runtime_value(r, 0));
}

/* The arguments are the container, the key and, for a store, the value. */
static bool
inline_item_method(Recorder *r, PyObject *name, int argument_count)
{
    PyObject *method =
        _PyRecorder_FindSpecialMethod(get_runtime_type(r, 1), name);
    Argument arguments[] = {make_operand_argument(r, 1),
                            make_operand_argument(r, 0),
                            make_operand_argument(r, argument_count - 1)};

    int shim = argument_count == 3 ? SHIM_DISCARD
               : r->opcode == BINARY_SUBSCR && has_simple_signature(method, 2)
                   ? NO_SHIM
                   : SHIM_PLAIN;
    return guard_type(r, 1) &&
           _PyRecorder_InlineMethod(r, method, argument_count, shim,
                                    argument_count, arguments);
}

static bool
is_builtin_sliceable(PyObject *op)
{
    return is_list_or_tuple(op) || PyUnicode_CheckExact(op) ||
           PyBytes_CheckExact(op);
}

static bool
record_load_item(Recorder *r)
{
    PyObject *container = get_runtime_value(r, 1);
    PyTypeObject *defining_type =
        guard_defining_type(r, 1, &_Py_ID(__getitem__));
    if (is_array_type(defining_type) && guard_index(r)) {
        EMIT(_LOAD_ITEM, defining_type == &PyList_Type, 0);
    }
    else if (defining_type == &PyUnicode_Type && guard_index(r)) {
        EMIT_INTRINSIC(GetCharacter, 2, 0);
    }
    else if ((defining_type == &PyBytes_Type ||
              defining_type == &PyByteArray_Type) &&
             guard_index(r))
    {
        EMIT_INTRINSIC(GetByte, 2, 0);
    }
    else if (defining_type != NULL && _PyJit_IsDequeType(defining_type) &&
             JIT_ON(quiet_operations) && guard_index(r))
    {
        EMIT_INTRINSIC(GetDequeItem, 2,
                       defining_type->tp_as_sequence->sq_item);
    }
    else if (is_builtin_sliceable(container) &&
             PySlice_Check(get_runtime_value(r, 0)))
    {
        guard_builtin_type(r, 0);
        EMIT_INTRINSIC(GetSliceByObject, 2, 0);
    }
    else if (guard_dict(r, 1, &_Py_ID(__getitem__))) {
        EMIT_INTRINSIC(GetDictItem, 2, 0);
    }
    else {
        return inline_item_method(r, &_Py_ID(__getitem__), 2);
    }
    return true;
}

static bool
record_store_item(Recorder *r)
{
    if (guard_defining_type(r, 1, &_Py_ID(__setitem__)) == &PyList_Type &&
        guard_index(r))
    {
        EMIT(_STORE_ITEM, 0, 0);
    }
    else if (guard_dict(r, 1, &_Py_ID(__setitem__))) {
        EMIT_INTRINSIC_STORE(DictStore, 3, 0);
    }
    else {
        return inline_item_method(r, &_Py_ID(__setitem__), 3);
    }
    return true;
}

static bool
record_binary_slice(Recorder *r)
{
    if (!is_builtin_sliceable(get_runtime_value(r, 2))) {
        return _PyRecorder_InlineGetSlice(r);
    }
    guard_builtin_type(r, 2);
    EMIT_INTRINSIC(GetSlice, 3, 3);
    return true;
}

static bool
record_contains(Recorder *r)
{
    PyObject *container = get_runtime_value(r, 0);
    if (guard_dict(r, 0, &_Py_ID(__contains__))) {
        EMIT_INTRINSIC(ContainsInDict, 2, r->oparg);
        return true;
    }
    bool is_string = PyUnicode_CheckExact(container) &&
                     PyUnicode_CheckExact(get_runtime_value(r, 1));
    const _PyJitIntrinsic *intrinsic =
        is_string                        ? &_PyJit_ContainsInString
        : PyAnySet_CheckExact(container) ? &_PyJit_ContainsInSet
        : is_list_or_tuple(container)    ? &_PyJit_ContainsInSequence
                                         : NULL;
    if (intrinsic == NULL) {
        return _PyRecorder_InlineSpecialMethod(
            r, &_Py_ID(__contains__), 2, r->oparg ? SHIM_NOT_IN : SHIM_IN, 0,
            1);
    }
    guard_builtin_type(r, 0);
    if (is_string) {
        guard_builtin_type(r, 1);
    }
    EMIT2(_RUN_INTRINSIC, 2, intrinsic, r->oparg);
    return true;
}

static bool
record_unpack_sequence(Recorder *r)
{
    PyTypeObject *defining_type = guard_defining_type(r, 0, &_Py_ID(__iter__));
    if (!is_array_type(defining_type) || r->oparg >= JIT_ARGUMENTS) {
        return false;
    }
    EMIT(_UNPACK_ARRAY, r->oparg, defining_type == &PyList_Type);
    return true;
}

static bool
record_get_iterator(Recorder *r)
{
    PyTypeObject *type = get_runtime_type(r, 0),
                 *defining_type = guard_defining_type(r, 0, &_Py_ID(__iter__));
    if (defining_type == NULL) {
        return _PyRecorder_InlineSpecialMethod(r, &_Py_ID(__iter__), 1,
                                               SHIM_ITER, 0, -1);
    }
    if (type == &PyRange_Type || is_array_type(defining_type) ||
        _PyRecorder_IsBuiltinContainer(get_runtime_value(r, 0)))
    {
        EMIT_INTRINSIC(GetIterator, 1, 0);
        return true;
    }
    return type->tp_iter == PyObject_SelfIter &&
           PyIter_Check(get_runtime_value(r, 0));
}

static bool
record_format(Recorder *r)
{
    bool is_string = PyUnicode_CheckExact(get_runtime_value(r, 0));
    if (!is_string && !PyLong_CheckExact(get_runtime_value(r, 0))) {
        return false;
    }
    guard_builtin_type(r, 0);
    if (!is_string) {
        EMIT_INTRINSIC(IntToString, 1, 0);
    }
    return true;
}

/* A constant specification is parsed now. */
static bool
record_format_with_specification(Recorder *r)
{
    uintptr_t parsed = _PyJit_ParseFormat(get_runtime_value(r, 0));
    if (parsed != 0 && get_guard_chain_depth(r) == 0 &&
        _PyRecorder_GuardConstant(r, 0, r->code))
    {
        JIT_COUNT(rule_constant_format);
        EMIT_INTRINSIC(FormatParsed, 2, parsed);
    }
    else {
        EMIT_INTRINSIC(FormatWithSpecification, 2, 0);
    }
    return true;
}

/* Records the four instructions that build `(first, ..., *args)`, where `args`
   is a local, with no list. */
static bool
record_prepended_arguments(Recorder *r)
{
    const _Py_CODEUNIT *next = r->next;
    if (next[0].op.code != LOAD_FAST || next[1].op.code != LIST_EXTEND ||
        next[1].op.arg != 1 || next[2].op.code != CALL_INTRINSIC_1 ||
        next[2].op.arg != INTRINSIC_LIST_TO_TUPLE)
    {
        return false;
    }
    int depth = get_local_depth(r, next[0].op.arg);
    PyObject *tuple = _PyFrame_LoadSlot(r->frame, next[0].op.arg);
    if (depth < 0 || !PyTuple_CheckExact(tuple) ||
        r->oparg + PyTuple_GET_SIZE(tuple) >= JIT_ARGUMENTS)
    {
        return false;
    }
    JIT_COUNT(rule_tuple_concatenated);
    guard_builtin_type(r, depth);
    EMIT2(_GUARD_WORD, depth, PyTuple_GET_SIZE(tuple),
          offsetof(PyVarObject, ob_size));
    EMIT2(_CONCATENATE_TUPLE, r->oparg, depth, PyTuple_GET_SIZE(tuple));
    r->next += 3;
    return true;
}

static bool
record_build_intrinsic(Recorder *r, const _PyJitIntrinsic *intrinsic,
                       int popped, int extra)
{
    if (popped <= JIT_ARGUMENTS) {
        EMIT2(_RUN_INTRINSIC, popped, intrinsic, extra);
    }
    return popped <= JIT_ARGUMENTS;
}

/* A comprehension's dict or set is below the iterators of its loops. */
static bool
record_comprehension_add(Recorder *r)
{
    int popped = r->opcode == MAP_ADD ? 2 : 1,
        operand_count = popped + r->oparg;
    if (operand_count <= JIT_ARGUMENTS) {
        EMIT2(_STORE_BY_INTRINSIC, popped,
              r->opcode == MAP_ADD ? &_PyJit_AddToDict : &_PyJit_AddToSet,
              operand_count);
    }
    return operand_count <= JIT_ARGUMENTS;
}

bool
_PyRecorder_RecordContainerOperation(Recorder *r)
{
    switch (r->opcode) {
        case BINARY_SUBSCR:
            return record_load_item(r);
        case STORE_SUBSCR:
            return record_store_item(r);
        case UNPACK_SEQUENCE:
            return record_unpack_sequence(r);
        case BUILD_LIST:
            return record_prepended_arguments(r);
        case DICT_MERGE:
        case DICT_UPDATE:
            return _PyRecorder_RecordDictMerge(r);
        default:
            break;
    }
    switch (JIT_ON(quiet_operations) ? r->opcode : NOP) {
        case BINARY_SLICE:
            return record_binary_slice(r);
        case DELETE_SUBSCR:
            if (!guard_dict(r, 1, &_Py_ID(__delitem__))) {
                return false;
            }
            EMIT_INTRINSIC_STORE(DictDelete, 2, 0);
            return true;
        case CONTAINS_OP:
            return record_contains(r);
        case GET_ITER:
            return record_get_iterator(r);
        case FORMAT_SIMPLE:
            return record_format(r);
        case FORMAT_WITH_SPEC:
            return record_format_with_specification(r);
        case CONVERT_VALUE:
            return r->oparg == FVC_STR && record_format(r);
        case BUILD_STRING:
            return record_build_intrinsic(r, &_PyJit_JoinStrings, r->oparg,
                                          r->oparg);
        case BUILD_CONST_KEY_MAP:
            return record_build_intrinsic(r, &_PyJit_BuildConstKeyDict,
                                          r->oparg + 1, r->oparg + 1);
        case BUILD_SET:
            return record_build_intrinsic(r, &_PyJit_BuildSet, r->oparg,
                                          r->oparg);
        case MAP_ADD:
        case SET_ADD:
            return record_comprehension_add(r);
        case STORE_SLICE:
            EMIT(_GUARD_TYPE, 2, &PyList_Type);
            EMIT(_STORE_BY_INTRINSIC, 4, &_PyJit_StoreSlice);
            return true;
        case BUILD_MAP:
            if (r->oparg == 0) {
                EMIT(_NEW_DICT, 0, 0);
                return true;
            }
            return record_build_intrinsic(r, &_PyJit_BuildDict, 2 * r->oparg,
                                          2 * r->oparg);
        case LIST_EXTEND:
            if (r->oparg != 1 || !is_list_or_tuple(get_runtime_value(r, 0))) {
                return false;
            }
            guard_builtin_type(r, 0);
            EMIT(_STORE_BY_INTRINSIC, 1, &_PyJit_ListExtend);
            return true;
        case CALL_INTRINSIC_1:
            return r->oparg == INTRINSIC_LIST_TO_TUPLE &&
                   record_build_intrinsic(r, &_PyJit_ListToTuple, 1, 0);
        default:
            return false;
    }
}

#endif /* _Py_JIT */
