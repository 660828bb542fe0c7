/* Records calls of the built-in functions and methods with known effects. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"
#  include "pycore_typeobject.h"

/* A handler runs after the argument types in its signature are guarded. */
typedef bool CallHandler(Recorder *r, const Call *call, int handler_argument);

static bool
record_hash_table_method(Recorder *r, const Call *call, int unused)
{
    bool has_receiver = call->popped == call->argument_count + 1;
    if (has_receiver) {
        EMIT_INTRINSIC(CallKeyedMethod, call->popped, call->popped);
    }
    return has_receiver;
}

/* Calls the C function of `descriptor`, if that is a method descriptor. */
static bool
record_direct_method_call(Recorder *r, const Call *call, PyObject *descriptor)
{
    const PyMethodDef *method =
        descriptor != NULL && Py_IS_TYPE(descriptor, &PyMethodDescr_Type)
            ? ((PyMethodDescrObject *)descriptor)->d_method
            : NULL;
    const _PyJitIntrinsic *intrinsic =
        method ? _PyJit_GetMethodCaller(method, call->argument_count) : NULL;
    if (intrinsic != NULL) {
        EMIT2(_RUN_INTRINSIC, call->popped, intrinsic, method->ml_meth);
    }
    return intrinsic != NULL;
}

/* Calls the built-in itself, which cannot escape. `mutates` is set if it
   mutates a container. */
static bool
record_non_escaping_call(Recorder *r, const Call *call, int mutates)
{
    if (!mutates && record_direct_method_call(r, call, call->callee.object)) {
        return true;
    }
    EMIT2(_RUN_INTRINSIC, call->popped,
          mutates ? &_PyJit_CallMutatingBuiltin : &_PyJit_CallPureBuiltin,
          call->popped);
    return true;
}

static bool
record_reversed(Recorder *r, const Call *call, int unused)
{
    return record_direct_method_call(r, call,
                                     _PyType_Lookup(get_runtime_type(r, 0),
                                                    &_Py_ID(__reversed__))) ||
           record_non_escaping_call(r, call, false);
}

/* next() and iter() of a class that is written in Python */
static bool
inline_iterator_method(Recorder *r, const Call *call, int shim)
{
    return _PyRecorder_InlineSpecialMethod(
        r, shim == SHIM_ITER ? &_Py_ID(__iter__) : &_Py_ID(__next__),
        call->popped, shim, 0, -1);
}

static bool
record_next(Recorder *r, const Call *call, int unused)
{
    PyTypeObject *type = get_runtime_type(r, 0);
    if (_PyJit_HasIntrinsicNext(get_runtime_value(r, 0))) {
        EMIT_INTRINSIC(GetNextItem, call->popped, 0);
        return true;
    }
    if (_PyJit_TypeIsPermanent(type) &&
        type->tp_iternext == _PyJit_CountIterNext && guard_type(r, 0))
    {
        EMIT_INTRINSIC(GetNextCount, call->popped, 0);
        return true;
    }
    return inline_iterator_method(r, call, SHIM_PLAIN);
}

static bool
record_len(Recorder *r, const Call *call, int unused)
{
    return _PyRecorder_RecordLength(r, call->popped);
}

static bool
record_numeric_operation(Recorder *r, const Call *call, int operation)
{
    bool from_int = is_int(get_runtime_value(r, 0));
    EMIT2(from_int && operation == NUMBER_ABSOLUTE ? _INT_OPERATION
                                                   : _FLOAT_OPERATION,
          call->popped, operation, from_int ? RIGHT_IS_INT : 0);
    return true;
}

/* abs() returns a non-negative int argument itself. Identity is unobservable
   for the result of the previous instruction, so that case needs no guard on
   the sign. */
static bool
record_int_abs(Recorder *r, const Call *call, int unused)
{
    bool is_temporary = r->instruction_marker > r->uops.items &&
                        r->instruction_marker[-1].opcode == _INT_OPERATION;
    bool is_negative =
        _PyLong_IsNegative((PyLongObject *)get_runtime_value(r, 0));
    if (!is_temporary) {
        EMIT(_GUARD_SIGN, is_negative, 0);
    }
    if (is_temporary || is_negative) {
        return record_numeric_operation(r, call, NUMBER_ABSOLUTE);
    }
    EMIT(_KEEP_OPERAND, call->popped, 0);
    return true;
}

/* int(), float() and str() */
static bool
record_conversion(Recorder *r, const Call *call, int unused)
{
    PyTypeObject *type = (PyTypeObject *)call->callee.object;
    if (get_runtime_type(r, 0) == type) {
        EMIT(_KEEP_OPERAND, call->popped, 0);
    }
    else if (type == &PyFloat_Type) {
        EMIT2(_FLOAT_OPERATION, call->popped, NUMBER_CONVERT, RIGHT_IS_INT);
    }
    else if (type == &PyLong_Type &&
             PyFloat_CheckExact(get_runtime_value(r, 0)))
    {
        EMIT(_INT_OPERATION, call->popped, NUMBER_CONVERT);
    }
    else if (type == &PyUnicode_Type &&
             PyLong_CheckExact(get_runtime_value(r, 0)))
    {
        EMIT_INTRINSIC(IntToString, call->popped, 0);
    }
    else {
        return false;
    }
    return true;
}

/* min() and max() return the second argument if `comparison` holds between the
   first and the second. */
static bool
record_min_max_pair(Recorder *r, const Call *call, int comparison)
{
    bool selects_second =
        _PyJit_CompareNumbers(comparison, _PyFrame_GetObjectsEnd(r->frame)) ==
        Py_True;
    EMIT2(_GUARD_ORDER, 0, selects_second ? comparison : 15 - comparison,
          _PyRecorder_GuardNumbers(r, 2));
    EMIT(_KEEP_OPERAND, call->popped, !selects_second);
    return true;
}

static bool
record_min_max_sequence(Recorder *r, const Call *call, int comparison)
{
    EMIT_INTRINSIC(FindMinOrMax, call->popped, comparison);
    return true;
}

static bool
record_type(Recorder *r, const Call *call, int unused)
{
    if (!is_polymorphic(r) && guard_type(r, 0)) {
        EMIT(_REPLACE_WITH_CONST, call->popped, get_runtime_type(r, 0));
    }
    else {
        EMIT_INTRINSIC(LoadField, call->popped, offsetof(PyObject, ob_type));
    }
    return true;
}

static bool
record_isinstance(Recorder *r, const Call *call, int unused)
{
    return _PyRecorder_RecordIsInstance(r, call->popped);
}

static bool
record_abc_instancecheck(Recorder *r, const Call *call, int unused)
{
    if (call->popped == 4) {
        EMIT_INTRINSIC(AbcInstanceCheck, 4, 0);
    }
    return call->popped == 4;
}

/* setattr(), or if `is_item` is set, dict.__setitem__() */
static bool
record_store(Recorder *r, const Call *call, int is_item)
{
    EMIT(_STORE_BY_INTRINSIC, call->popped,
         is_item ? &_PyJit_DictSetItem : &_PyJit_SetAttr);
    EMIT(_LOAD_CONST_INLINE, 0, Py_None);
    return true;
}

static bool
record_setattr(Recorder *r, const Call *call, int unused)
{
    return _PyRecorder_InlineSetattrCall(r, call) ||
           record_store(r, call, false);
}

static bool
record_getattr(Recorder *r, const Call *call, int unused)
{
    if (!_PyRecorder_RecordHandledGetattr(r, call) &&
        !_PyRecorder_InlineGetattrCall(r, call))
    {
        EMIT_INTRINSIC(GetAttr, call->popped, 2);
    }
    return true;
}

static bool
record_identity(Recorder *r, const Call *call, int unused)
{
    EMIT(_KEEP_OPERAND, call->popped, 0);
    return true;
}

/* The functions of the operator module, on two numbers */
static bool
record_arithmetic(Recorder *r, const Call *call, int operation)
{
    _PyRecorder_RecordArithmetic(r, operation);
    EMIT(_KEEP_OPERAND, call->popped - 1, 0);
    return true;
}

static bool
record_comparison(Recorder *r, const Call *call, int outcomes)
{
    EMIT2(_COMPARE_NUMBERS, 0, outcomes, _PyRecorder_GuardNumbers(r, 2));
    EMIT(_KEEP_OPERAND, call->popped - 1, 0);
    return true;
}

static bool
record_no_effect(Recorder *r, const Call *call, int unused)
{
    EMIT(_REPLACE_WITH_CONST, call->popped, Py_None);
    return true;
}

static bool
inline_abs_method(Recorder *r, const Call *call, int unused)
{
    return _PyRecorder_InlineSpecialMethod(r, &_Py_ID(__abs__), call->popped,
                                           SHIM_PLAIN, 0, -1);
}

/* If the result is used, the list is released before the item is. */
static bool
record_list_append(Recorder *r, const Call *call, int unused)
{
    if (r->next->op.code != POP_TOP) {
        return record_non_escaping_call(r, call, false);
    }
    if (call->popped == 3) {
        EMIT(_APPEND_TO_LIST, 0, 0);
    }
    return call->popped == 3;
}

/* If `calls_method` is set, the intrinsic gets the method's C function. */
static bool
record_intrinsic_call(Recorder *r, const Call *call,
                      const _PyJitIntrinsic *intrinsic, int calls_method)
{
    PyObject *callee = call->callee.object;
    EMIT2(_RUN_INTRINSIC, call->popped, intrinsic,
          calls_method
              ? (uintptr_t)((PyMethodDescrObject *)callee)->d_method->ml_meth
              : (uintptr_t)call->argument_count);
    return true;
}

/* Each letter of a signature is the type of an argument, and those after a |
   are optional: int (i), float (f), number (n), str (s), str or None (t), dict
   (d), list (l), set (e), list or tuple (q), built-in container (c), number or
   str (v), suspended generator (g), the method's own class (r), any (a). The
   receiver of a method may also be an instance of a subclass. */
static const struct Builtin {
    const char *owner;
    const char *names;
    const char *signature;
    CallHandler *handler;
    int handler_argument;
    /* Used if `handler` is NULL. */
    const _PyJitIntrinsic *intrinsic;
} builtins[] = {
    {"builtins", "len", "a", record_len},
    {"builtins", "isinstance", "aa", record_isinstance},
    {"builtins", "issubclass", "aa", .intrinsic = &_PyJit_IsSubclass},
    {"builtins", "abs", "i", record_int_abs},
    {"builtins", "abs", "n", record_numeric_operation, NUMBER_ABSOLUTE},
    {"builtins", "abs", "a", inline_abs_method},
    {"builtins", "min", "nn", record_min_max_pair, COMPARISON_GREATER_THAN},
    {"builtins", "max", "nn", record_min_max_pair, COMPARISON_LESS_THAN},
    {"builtins", "min max", "nnn|n", record_non_escaping_call},
    {"builtins", "min", "q", record_min_max_sequence, COMPARISON_LESS_THAN},
    {"builtins", "max", "q", record_min_max_sequence, COMPARISON_GREATER_THAN},
    {"builtins", "ord", "s", record_non_escaping_call},
    {"builtins", "chr", "i", record_non_escaping_call},
    {"builtins", "round", "f", .intrinsic = &_PyJit_RoundFloat},
    {"builtins", "iter", "c", record_non_escaping_call},
    {"builtins", "iter", "a", inline_iterator_method, SHIM_ITER},
    {"builtins", "next", "g|a", _PyRecorder_RecordGeneratorCall, false},
    {"generator", "send", "ga", _PyRecorder_RecordGeneratorCall, true},
    {"builtins", "next", "a", record_next},
    {"builtins", "callable", "a", record_non_escaping_call},
    {"builtins", "hash", "a", .intrinsic = &_PyJit_ComputeHash},
    {"builtins", "id", "a", .intrinsic = &_PyJit_GetObjectId},
    {"posix", "fspath", "s", record_non_escaping_call},
    {"math", "gcd", "ii", .intrinsic = &_PyJit_ComputeGcd},
    {"builtins", "divmod", "nn", record_non_escaping_call},
    {"builtins", "getattr", "as", record_getattr},
    {"builtins", "getattr", "asa", .intrinsic = &_PyJit_GetAttr},
    {"builtins", "hasattr", "as", .intrinsic = &_PyJit_HasAttr},
    {"builtins", "setattr", "asa", record_setattr},
    {"_operator", "index", "i", record_identity},
    {"_operator", "add iadd", "nn", record_arithmetic, NB_ADD},
    {"_operator", "sub isub", "nn", record_arithmetic, NB_SUBTRACT},
    {"_operator", "mul imul", "nn", record_arithmetic, NB_MULTIPLY},
    {"_operator", "truediv", "nn", record_arithmetic, NB_TRUE_DIVIDE},
    {"_operator", "floordiv", "nn", record_arithmetic, NB_FLOOR_DIVIDE},
    {"_operator", "mod", "nn", record_arithmetic, NB_REMAINDER},
    {"_operator", "and_", "ii", record_arithmetic, NB_AND},
    {"_operator", "or_", "ii", record_arithmetic, NB_OR},
    {"_operator", "xor", "ii", record_arithmetic, NB_XOR},
    {"_operator", "lt", "nn", record_comparison, COMPARISON_LESS_THAN},
    {"_operator", "le", "nn", record_comparison,
     COMPARISON_LESS_THAN | COMPARISON_EQUALS},
    {"_operator", "eq", "nn", record_comparison, COMPARISON_EQUALS},
    {"_operator", "ne", "nn", record_comparison, COMPARISON_NOT_EQUALS},
    {"_operator", "gt", "nn", record_comparison, COMPARISON_GREATER_THAN},
    {"_operator", "ge", "nn", record_comparison,
     COMPARISON_GREATER_THAN | COMPARISON_EQUALS},
    {"_abc", "_abc_instancecheck", "aa", record_abc_instancecheck},
    {"math", "sqrt", "n", record_numeric_operation, NUMBER_SQUARE_ROOT},
    {"math", "fabs", "f", record_numeric_operation, NUMBER_ABSOLUTE},
    {"math",
     "sin cos tan asin acos atan exp log floor ceil isnan isinf isfinite", "f",
     record_non_escaping_call},
    {"math", "atan2 hypot pow copysign", "ff", record_non_escaping_call},
    {"", "type", "a", record_type},
    {"", "int float", "n", record_conversion},
    {"", "int", "s", .intrinsic = &_PyJit_StringToInt},
    {"", "float", "s", record_non_escaping_call},
    {"", "str", "v", record_conversion},
    {"int", "bit_length bit_count", "i", record_non_escaping_call},
    {"", "range", "i|ii", .intrinsic = &_PyJit_MakeRange},
    {"", "bool", "a", .intrinsic = &_PyJit_ConvertToBool},
    {"", "list tuple", "|c", record_non_escaping_call},
    {"", "dict set", "", record_non_escaping_call},
    {"", "enumerate", "c|i", record_non_escaping_call},
    {"", "zip", "cc|c", record_non_escaping_call},
    {"", "weakref.ReferenceType", "a", record_non_escaping_call},
    {"", "reversed", "c", record_reversed},
    {"list", "append", "la", record_list_append},
    {"list", "pop", "l", NULL, true, &_PyJit_ListPop},
    {"list", "pop", "li", record_non_escaping_call, true},
    {"list", "extend", "lq", record_non_escaping_call},
    {"list", "insert", "lia", record_non_escaping_call},
    {"list", "copy reverse", "l", record_non_escaping_call},
    {"collections.deque", "append appendleft", "ra", NULL, true,
     &_PyJit_DequeAppend},
    {"collections.deque", "pop popleft", "r", NULL, true, &_PyJit_DequePop},
    {"dict", "get", "da", .intrinsic = &_PyJit_DictGet},
    {"dict", "get", "daa", .intrinsic = &_PyJit_DictGetOr},
    {"dict", "__contains__", "da", .intrinsic = &_PyJit_DictContains},
    {"dict", "__getitem__", "da", .intrinsic = &_PyJit_GetDictItem},
    {"dict", "__init__", "d", record_no_effect},
    {"dict", "__setitem__", "daa", record_store, true},
    {"dict", "items keys values", "d", record_non_escaping_call},
    {"set", "add", "ea", .intrinsic = &_PyJit_SetAdd},
    {"set", "discard remove", "ea", record_hash_table_method},
    {"dict", "pop setdefault", "da|a", record_hash_table_method},
    {"str", "join", "sl", .intrinsic = &_PyJit_JoinList},
    {"str", "startswith endswith find rfind count", "ss|ii",
     record_non_escaping_call},
    {"str", "startswith endswith", "sq", record_non_escaping_call},
    {"str", "strip lstrip rstrip split rsplit", "s|ti",
     record_non_escaping_call},
    {"str", "partition rpartition removeprefix removesuffix replace", "ss|s",
     record_non_escaping_call},
    {"str", "center ljust rjust zfill", "si|s", record_non_escaping_call},
    {"str", "capitalize casefold title", "s", record_non_escaping_call},
    {"str",
     "lower upper isalnum isalpha isascii isdigit isidentifier islower isspace isupper",
     "s", record_non_escaping_call},
};

static bool
matches_type_code(const Call *call, PyObject *op, char type_code)
{
    switch (type_code) {
        case 'r':
            return Py_IS_TYPE(op, PyDescr_TYPE(call->callee.object));
        case 'i':
            return PyLong_CheckExact(op);
        case 'f':
            return PyFloat_CheckExact(op);
        case 'n':
            return is_number(op);
        case 's':
            return PyUnicode_CheckExact(op);
        case 't':
            return PyUnicode_CheckExact(op) || op == Py_None;
        case 'd':
            return PyDict_CheckExact(op);
        case 'l':
            return PyList_CheckExact(op);
        case 'e':
            return PySet_CheckExact(op);
        case 'q':
            return is_list_or_tuple(op);
        case 'c':
            return _PyRecorder_IsBuiltinContainer(op);
        case 'v':
            return is_number(op) || PyUnicode_CheckExact(op);
        case 'g':
            return PyGen_CheckExact(op) && _PyJit_IsSuspended(op);
        default:
            return type_code == 'a';
    }
}

static bool
has_subclass_receiver(const Call *call)
{
    PyObject *callee = call->callee.object,
             *receiver = call->arguments[0].object;
    return (Py_IS_TYPE(callee, &PyMethodDescr_Type) ||
            Py_IS_TYPE(callee, &PyWrapperDescr_Type)) &&
           !Py_IS_TYPE(receiver, PyDescr_TYPE(callee)) &&
           PyObject_TypeCheck(receiver, PyDescr_TYPE(callee));
}

/* A deque's type is on the heap, so it needs a dependency. */
static bool
guard_builtin_or_deque(Recorder *r, int operand)
{
    if (get_runtime_type(r, operand)->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        return guard_type(r, operand);
    }
    guard_builtin_type(r, operand);
    return true;
}

/* Also guards the argument types, unless `r` is NULL. */
static bool
match_signature(Recorder *r, const Call *call, const char *signature)
{
    bool is_optional = false;
    for (int i = 0; i < call->argument_count; i++, signature++) {
        is_optional |= *signature == '|';
        signature += *signature == '|';
        bool is_subclass = i == 0 && has_subclass_receiver(call);
        if (!is_subclass &&
            !matches_type_code(call, call->arguments[i].object, *signature))
        {
            return false;
        }
        int operand = call->arguments[i].binding.number;
        if (r != NULL && is_subclass) {
            if (is_polymorphic(r) || !guard_type(r, operand)) {
                return false;
            }
        }
        else if (r != NULL && *signature != 'a' &&
                 !guard_builtin_or_deque(r, operand))
        {
            return false;
        }
    }
    return is_optional || *signature == '|' || *signature == '\0';
}

static bool
contains_word(const char *words, const char *word)
{
    for (size_t length; *words != '\0';
         words += length + (words[length] == ' '))
    {
        length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0) {
            return true;
        }
    }
    return false;
}

/* Sets `*owner` and `*name` for a built-in callee, and guards its static type
   object or PyMethodDef. */
static bool
identify_builtin(Recorder *r, const Call *call, const char **owner,
                 const char **name)
{
    PyObject *callee = call->callee.object;
    int operand = call->callee.binding.number;
    PyMethodDef *method;
    if (PyType_CheckExact(callee) &&
        (((PyTypeObject *)callee)->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN))
    {
        *owner = "";
        *name = ((PyTypeObject *)callee)->tp_name;
        EMIT(_GUARD_IS, operand, callee);
        return true;
    }
    if (Py_IS_TYPE(callee, &PyWrapperDescr_Type) &&
        PyDescr_TYPE(callee) == &PyDict_Type)
    {
        const struct wrapperbase *slot =
            ((PyWrapperDescrObject *)callee)->d_base;
        *owner = PyDict_Type.tp_name;
        *name = slot->name;
        guard_builtin_type(r, operand);
        EMIT2(_GUARD_WORD, operand, &PyDict_Type,
              offsetof(PyDescrObject, d_type));
        EMIT2(_GUARD_WORD, operand, slot,
              offsetof(PyWrapperDescrObject, d_base));
        return true;
    }
    if (Py_IS_TYPE(callee, &PyMethodDescr_Type) &&
        ((PyDescr_TYPE(callee)->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) ||
         _PyJit_IsDequeType(PyDescr_TYPE(callee))))
    {
        *owner = PyDescr_TYPE(callee)->tp_name;
        method = ((PyMethodDescrObject *)callee)->d_method;
    }
    else if (PyCFunction_CheckExact(callee) &&
             PyCFunction_GET_SELF(callee) != NULL &&
             PyModule_CheckExact(PyCFunction_GET_SELF(callee)) &&
             PyModule_GetDef(PyCFunction_GET_SELF(callee)) != NULL)
    {
        *owner = PyModule_GetDef(PyCFunction_GET_SELF(callee))->m_name;
        method = ((PyCFunctionObject *)callee)->m_ml;
    }
    else {
        return false;
    }
    *name = method->ml_name;
    guard_builtin_type(r, operand);
    EMIT2(_GUARD_WORD, operand, method,
          PyCFunction_CheckExact(callee)
              ? offsetof(PyCFunctionObject, m_ml)
              : offsetof(PyMethodDescrObject, d_method));
    if (!PyCFunction_CheckExact(callee) &&
        _PyJit_IsDequeType(PyDescr_TYPE(callee)))
    {
        /* Each copy of the module has its own class for this PyMethodDef. */
        EMIT2(_GUARD_WORD, operand, PyDescr_TYPE(callee),
              offsetof(PyDescrObject, d_type));
    }
    return *owner != NULL;
}

/* Splits a container's bound method into descriptor and receiver, and records
   the call again. This would release the receiver too early if the call
   deallocates the method. */
static bool
unbind_method(Recorder *r, const Call *call)
{
    int depth = call->popped - 1,
        self = OPERAND_PATH(depth, offsetof(PyCFunctionObject, m_self));
    if (!PyCFunction_CheckExact(call->callee.object) ||
        Py_REFCNT(call->callee.object) == 1 ||
        get_runtime_value(r, depth - 1) != NULL ||
        get_runtime_value(r, self) == NULL ||
        _PyRecorder_GetLengthOffset(get_runtime_type(r, self)) == 0)
    {
        return false;
    }
    const PyMethodDef *method =
        ((PyCFunctionObject *)call->callee.object)->m_ml;
    PyObject *descriptor;
    for (Py_ssize_t position = 0;
         PyDict_Next(_PyType_GetDict(get_runtime_type(r, self)), &position,
                     NULL, &descriptor);)
    {
        if (Py_IS_TYPE(descriptor, &PyMethodDescr_Type) &&
            ((PyMethodDescrObject *)descriptor)->d_method == method)
        {
            guard_builtin_type(r, depth);
            EMIT2(_GUARD_WORD, depth, method,
                  offsetof(PyCFunctionObject, m_ml));
            if (_PyJit_IsDequeType(PyDescr_TYPE(descriptor)) &&
                !guard_type(r, self))
            {
                return false;
            }
            EMIT(_UNBIND_BUILTIN, depth - 1, descriptor);
            r->next = (_Py_CODEUNIT *)r->instruction_marker->operand2;
            return true;
        }
    }
    return false;
}

bool
_PyRecorder_RecordBuiltinCall(Recorder *r, const Call *call)
{
    const char *owner, *name;
    if (!JIT_ON(quiet_operations)) {
        return false;
    }
    if (!identify_builtin(r, call, &owner, &name)) {
        return unbind_method(r, call);
    }
    for (const struct Builtin *entry = builtins;
         entry < builtins + Py_ARRAY_LENGTH(builtins); entry++)
    {
        if (strcmp(entry->owner, owner) == 0 &&
            contains_word(entry->names, name) &&
            match_signature(NULL, call, entry->signature))
        {
            return match_signature(r, call, entry->signature) &&
                   (entry->handler
                        ? entry->handler(r, call, entry->handler_argument)
                        : record_intrinsic_call(r, call, entry->intrinsic,
                                                entry->handler_argument));
        }
    }
    return false;
}

#endif /* _Py_JIT */
