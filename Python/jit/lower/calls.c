/* Lowers calls and returns, whose frames stay virtual. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

/* The context of _PyJit_BindArguments(). */
typedef struct {
    Lowering *l;
    Id *bound;
} Binder;

static void
bind_operand(void *context, int index, int operand)
{
    Binder *binder = context;
    Id item = _PyLower_GetOperand(binder->l, operand);
    binder->bound[index] = _PyLower_NewReference(binder->l, item);
}

static void
bind_constant(void *context, int index, PyObject *constant)
{
    Binder *binder = context;
    Id item = _PyLower_NewConstant(binder->l, constant);
    binder->bound[index] = _PyLower_NewReference(binder->l, item);
}

static void
bind_keyword(void *context, int index, int dict_operand, int keyword_index)
{
    Binder *binder = context;
    Id dict = _PyLower_GetOperand(binder->l, dict_operand);
    Id item = _PyLower_LoadKeyword(binder->l, dict, keyword_index);
    binder->bound[index] = _PyLower_NewReference(binder->l, item);
}

static bool
bind_container(void *context, int index, PyTypeObject *type, int item_count)
{
    Binder *binder = context;
    Id item = _PyLower_NewContainer(binder->l, type, binder->bound + index,
                                    item_count);
    binder->bound[index] = _PyLower_NewReference(binder->l, item);
    return true;
}

static const _PyJitBindingCallbacks binding_callbacks = {
    bind_operand, bind_constant, bind_keyword, bind_container};

static void
push_constant(Lowering *l, PyObject *constant)
{
    _PyLower_PushValue(
        l, _PyLower_NewReference(l, _PyLower_NewConstant(l, constant)));
}

static void
push_call(Lowering *l, const _PyJitCallPlan *call)
{
    Id bound[JIT_MAX_BINDINGS], popped[JIT_MAX_SHIM_OPERANDS] = {0};
    int count =
        _PyJit_BindArguments(call, &binding_callbacks, &(Binder){l, bound});
    int shim_local_count = call->shim ? call->shim->co_nlocalsplus : 0;
    for (int i = call->popped - 1; i >= 0; i--) {
        popped[i] = _PyLower_PopValue(l);
    }
    TOP_FRAME->return_offset = NARROW_TO(uint16_t, call->return_offset);
    Id null = _PyLower_NewConstant(l, NULL),
       instance = call->constructs ? popped[1] : 0;
    if (instance != 0) {
        popped[1] = _PyLower_NewReference(l, null);
    }
    if (call->shim != NULL) {
        _PyLower_PushFrame(l, call->shim, call->shim_instr);
        push_constant(l, Py_None);
        for (int i = 0; i < shim_local_count; i++) {
            _PyLower_PushValue(l, popped[i]);
        }
        if (instance != 0) {
            _PyLower_PushValue(l, instance);
        }
    }
    _PyLower_PushFrame(l, call->code, _PyCode_CODE(call->code));
    for (int i = 0; i <= call->code->co_nlocalsplus; i++) {
        _PyLower_PushValue(l, i < count ? bound[i]
                                        : _PyLower_NewReference(l, null));
    }
    for (int i = shim_local_count; i < call->popped; i++) {
        _PyLower_ReleaseReference(l, popped[i]);
    }
}

static void
pop_frame(Lowering *l, bool has_result)
{
    Id result = has_result ? _PyLower_PopValue(l) : 0,
       released[JIT_MAX_SHIM_OPERANDS + 2];
    const _PyJitFrame frame = *TOP_FRAME;
    int count = 0;
    assert(get_stack_depth(&frame) == frame.code->co_nlocalsplus);
    for (int slot = frame.base + 1; slot < frame.top; slot++) {
        released[count++] = _PyLower_GetSlot(l, slot);
    }
    bool is_shim = _PyJit_IsShim(frame.code),
         was_materialized = is_top_frame_materialized(l);
    if (!is_shim || l->state.slots[frame.base] != 0) {
        released[count++] = _PyLower_GetSlot(l, frame.base);
        VALUE(released[count - 1])->facts &= ~FACT_MAYBE_NULL;
    }
    if (was_materialized) {
        if (!is_shim) {
            Id code = released[count++] = _PyLower_NewReference(
                l, _PyLower_NewConstant(l, (PyObject *)frame.code));
            VALUE(code)->owned_count = 1;
        }
        for (Id id = 1; id < l->state.value_count; id++) {
            _PyLower_DetachFrameSlot(l, id);
        }
        EMIT_LIR(POP_FRAME, 0, 0, .a = _PyJit_GetRecursionCost(frame.code));
        l->state.materialized_frame_count--;
    }
    else {
        JIT_COUNT(rule_virtual_frame);
    }
    l->state.frame_count--;
    if (was_materialized) {
        _PyLower_AttachFrameSlots(l);
    }
    if (has_result && l->state.frame_count > 0) {
        _PyLower_PushValue(l, result);
    }
    else if (has_result) {
        EMIT_LIR(PUSH_RESULT, _PyLower_MaterializeValue(l, result), 0);
        _PyLower_StealReference(l, result);
    }
    for (int i = 0; i < count; i++) {
        _PyLower_ReleaseReference(l, released[i]);
    }
}

/* Moves the slots of the innermost frame, which is virtual, to a new
   generator. */
static void
return_generator(Lowering *l)
{
    const _PyJitFrame frame = *TOP_FRAME;
    PyTypeObject *type = _PyJit_GetGeneratorType(frame.code);
    if (type == &PyCoro_Type) {
        GUARD(IF_ORIGINS_ARE_TRACKED, 0, 0);
    }
    Id items[JIT_ARGUMENTS];
    int count = frame.top - frame.base;
    for (int i = 0; i < count; i++) {
        items[i] = _PyLower_GetSlot(l, frame.base + i);
        _PyLower_MaterializeValue(l, items[i]);
    }
    l->state.frame_count--;
    while (count > 1 && VALUE(items[count - 1])->kind == VALUE_NULL) {
        _PyLower_ReleaseReference(l, items[--count]);
    }
    for (int i = 0; i < frame.code->co_framesize; i++) {
        _PyLower_DeferAllocation(l, NULL);
    }
    Id generator =
        _PyLower_NewReference(l, _PyLower_NewValue(l, VALUE_VIRTUAL, type));
    _PyLower_CallBuilder(l, generator, items, count);
    _PyLower_PushValue(l, generator);
    JIT_COUNT(rule_generator_built);
}

bool
_PyLower_ImpliesNamespaceGuard(const _PyJitUop *earlier,
                               const _PyJitUop *guard)
{
    return guard == NULL ||
           (earlier != NULL && earlier->oparg >= guard->oparg &&
            earlier->operand == guard->operand &&
            earlier->operand2 == guard->operand2);
}

static void
guard_function_field(Lowering *l, Id function, int offset, uintptr_t expected)
{
    if (is_virtual(l, function)) {
        _PyLower_ExitUnless(
            l, (uintptr_t)VALUE(_PyLower_GetField(l, function, offset))
                       ->constant == expected);
    }
    else {
        GUARD(IF_FIELD_IS_NOT, get_boxed_ref(function), 0, .a = offset,
              .b = expected);
    }
}

static void
guard_namespace(Lowering *l, const _PyJitUop *uop)
{
    if (_PyLower_ImpliesNamespaceGuard(TOP_FRAME->namespaces, uop)) {
        return;
    }
    if (is_top_frame_materialized(l)) {
        GUARD(IF_SLOT_IS_NOT, 0, 0,
              .a = offsetof(_PyInterpreterFrame, f_globals),
              .b = uop->operand);
        GUARD(IF_SLOT_IS_NOT, 0, 0,
              .a = offsetof(_PyInterpreterFrame, f_builtins),
              .b = uop->operand2);
        if (uop->oparg) {
            GUARD(IF_SLOT_IS_NOT, 0, 0,
                  .a = offsetof(_PyInterpreterFrame, f_locals),
                  .b = uop->operand);
        }
    }
    else {
        Id function = l->state.slots[TOP_FRAME->base];
        guard_function_field(l, function,
                             offsetof(PyFunctionObject, func_globals),
                             uop->operand);
        guard_function_field(l, function,
                             offsetof(PyFunctionObject, func_builtins),
                             uop->operand2);
    }
    TOP_FRAME->namespaces =
        memcpy(_PyJit_AllocatePersistent(l->compilation, sizeof(*uop)), uop,
               sizeof(*uop));
}

static void
add_to_sink(Lowering *l, bool is_int)
{
    Ref addend = _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, 0), is_int);
    if (is_int) {
        GUARD(ADD_INT_TO_SINK, addend, 0);
    }
    else {
        EMIT_LIR(ADD_FLOAT_TO_SINK, addend, 0);
    }
    _PyLower_ReplaceOperands(l, 1, 0);
}

bool
_PyLower_LowerFrameUop(Lowering *l, const _PyJitUop *uop)
{
    switch (uop->opcode) {
        case _CHECK_STACK_LIMIT:
            _PyLower_CheckStackLimit(l, (int)uop->operand, uop->oparg);
            return true;
        case _PUSH_CALL:
            push_call(l, (const _PyJitCallPlan *)uop->operand);
            return true;
        case _GUARD_NAMESPACE:
            guard_namespace(l, uop);
            return true;
        case _GUARD_FRAME_NOT_ESCAPED:
            if (is_top_frame_materialized(l)) {
                GUARD(IF_FRAME_HAS_ESCAPED, 0, 0);
            }
            return true;
        case _GUARD_SINK:
            assert(is_top_frame_materialized(l));
            GUARD(IF_SINK_IS_NOT, 0, 0, .a = uop->oparg);
            return true;
        case _ADD_TO_SINK:
            add_to_sink(l, uop->oparg);
            return true;
        case _RETURN_GENERATOR:
            if (is_top_frame_materialized(l)) {
                _PyLower_LowerGenericUop(l, uop);
            }
            else {
                return_generator(l);
            }
            return true;
        case _POP_FRAME:
        case _POP_SHIM:
            pop_frame(l, uop->opcode == _POP_FRAME || uop->oparg);
            return true;
        default:
            return false;
    }
}

#endif /* _Py_JIT */
