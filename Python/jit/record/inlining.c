/* Binds a call's arguments to a Python function's parameters, once, at
   recording time. A call that would raise falls back to the generic form. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

typedef struct {
    const Call *call;
    PyFunctionObject *function;
    PyCodeObject *code;
    _PyJitArgumentBinding bindings[JIT_MAX_BINDINGS];
    int binding_count;
    bool keyword_is_bound[JIT_MAX_ARGUMENTS];
    bool uses_defaults;
} Binder;

static bool
add_binding(Binder *binder, _PyJitArgumentBinding binding)
{
    if (binder->binding_count == JIT_MAX_BINDINGS) {
        return false;
    }
    binder->bindings[binder->binding_count++] = binding;
    return true;
}

static PyObject *
get_default_value(Recorder *r, Binder *binder, int index, PyObject *name)
{
    binder->uses_defaults = true;
    if (index < binder->code->co_argcount) {
        PyObject *defaults = binder->function->func_defaults;
        Py_ssize_t default_index =
            defaults ? Py_SIZE(defaults) + index - binder->code->co_argcount
                     : -1;
        return default_index < 0 ? NULL
                                 : PyTuple_GET_ITEM(defaults, default_index);
    }
    PyObject *defaults = binder->function->func_kwdefaults;
    if (defaults == NULL || !_PyRecorder_IsNamespace(defaults) ||
        !_PyJit_DependOnItem(r->executor, defaults, name))
    {
        return NULL;
    }
    return PyDict_GetItemWithError(defaults, name);
}

static bool
bind_parameter(Recorder *r, Binder *binder, int index)
{
    const Call *call = binder->call;
    PyObject *name = PyTuple_GET_ITEM(binder->code->co_localsplusnames, index);
    int keyword_index = index < binder->code->co_posonlyargcount
                            ? -1
                            : find_keyword(call, name);
    if (index < Py_MIN(get_positional_count(call), binder->code->co_argcount))
    {
        return keyword_index < 0 &&
               add_binding(binder, call->arguments[index].binding);
    }
    if (keyword_index >= 0) {
        binder->keyword_is_bound[keyword_index] = true;
        return add_binding(
            binder, call->arguments[get_positional_count(call) + keyword_index]
                        .binding);
    }
    PyObject *value = get_default_value(r, binder, index, name);
    return value != NULL &&
           add_binding(binder, make_constant_argument(value).binding);
}

static bool
bind_variadic(Binder *binder, _PyJitBindingKind kind, int first_binding,
              bool has_parameter)
{
    int count = binder->binding_count - first_binding;
    return has_parameter
               ? count < JIT_ARGUMENTS &&
                     add_binding(binder, (_PyJitArgumentBinding){kind, count})
               : count == 0;
}

static bool
bind_arguments(Recorder *r, Binder *binder)
{
    const Call *call = binder->call;
    PyCodeObject *code = binder->code;
    bool is_bound = add_binding(binder, call->callee.binding);
    for (int i = 0;
         is_bound && i < code->co_argcount + code->co_kwonlyargcount; i++)
    {
        is_bound = bind_parameter(r, binder, i);
    }
    int first_binding = binder->binding_count;
    for (int i = code->co_argcount; is_bound && i < get_positional_count(call);
         i++)
    {
        is_bound = add_binding(binder, call->arguments[i].binding);
    }
    is_bound = is_bound && bind_variadic(binder, BINDING_TUPLE, first_binding,
                                         code->co_flags & CO_VARARGS);
    first_binding = binder->binding_count;
    for (int i = 0; is_bound && i < call->keyword_count; i++) {
        is_bound =
            binder->keyword_is_bound[i] ||
            (add_binding(
                 binder,
                 make_constant_argument(call->keyword_names[i]).binding) &&
             add_binding(
                 binder,
                 call->arguments[get_positional_count(call) + i].binding));
    }
    return is_bound && bind_variadic(binder, BINDING_DICT, first_binding,
                                     code->co_flags & CO_VARKEYWORDS);
}

/* A guard on the code object suffices, unless the call uses default values. */
static bool
guard_callee(Recorder *r, const Binder *binder)
{
    const _PyJitArgumentBinding *binding = &binder->call->callee.binding;
    if (binding->kind == BINDING_OPERAND && !binder->uses_defaults) {
        EMIT(_GUARD_FUNCTION, binding->number, binder->code);
        return true;
    }
    if (binding->kind == BINDING_OPERAND) {
        EMIT(_GUARD_IS, binding->number, binder->function);
    }
    return _PyJit_DependOnFunction(r->executor, binder->function);
}

static bool
select_shim(Recorder *r, _PyJitCallPlan *plan, int shim)
{
    plan->return_offset = (int)(r->next - r->instr);
    plan->constructs = shim == SHIM_INIT || shim == STOCK_INIT_SHIM;
    if (shim == IN_NEW_SHIM) {
        plan->return_offset =
            (int)(_PyJit_GetShimInstruction(r->code, SHIM_INIT) - r->instr);
    }
    else if (shim != NO_SHIM) {
        /* Like stock's specialized form, this one holds no operands. */
        bool is_stock = shim == STOCK_INIT_SHIM;
        plan->shim = _PyJit_GetShimCode(is_stock ? 0 : plan->popped);
        if (plan->shim == NULL) {
            return false;
        }
        plan->shim_instr =
            _PyJit_GetShimInstruction(plan->shim, is_stock ? SHIM_INIT : shim);
    }
    return true;
}

/* Emits the call's guards and sets `*plan`, or returns the fallback reason. */
static _PyJitReason
plan_call(Recorder *r, const Call *call, int shim, _PyJitCallPlan **plan)
{
    if (call->callee.object == NULL ||
        !_PyJit_IsPlainFunction(call->callee.object))
    {
        return REASON_NOT_A_PYTHON_FUNCTION;
    }
    PyFunctionObject *function = (PyFunctionObject *)call->callee.object;
    Binder binder = {call, function, (PyCodeObject *)function->func_code};
    PyCodeObject *code = binder.code;
    if (!(code->co_flags & CO_OPTIMIZED) ||
        !_PyRecorder_CanEnterFrame(r, code) ||
        !_PyRecorder_GuardHandlerNamespace(r, call->popped))
    {
        return REASON_CALLEE_NOT_INLINABLE;
    }
    if (!bind_arguments(r, &binder)) {
        return REASON_BINDING_FAILED;
    }
    if (!guard_callee(r, &binder)) {
        return REASON_CALLEE_MODIFIED;
    }
    size_t size = binder.binding_count * sizeof(_PyJitArgumentBinding);
    _PyJitCallPlan *new_plan = *plan =
        _PyRecorder_AllocatePersistent(r, sizeof(*new_plan) + size);
    if (new_plan == NULL) {
        return REASON_OUT_OF_MEMORY;
    }
    *new_plan = (_PyJitCallPlan){code, call->popped,
                                 .binding_count = binder.binding_count};
    memcpy(new_plan->bindings, binder.bindings, size);
    if (!select_shim(r, new_plan, shim)) {
        return REASON_OUT_OF_MEMORY;
    }
    EMIT(_CHECK_STACK_LIMIT, 1,
         code->co_framesize +
             (new_plan->shim ? new_plan->shim->co_framesize : 0));
    return REASON_NONE;
}

const _PyJitCallPlan *
_PyRecorder_PlanCall(Recorder *r, const Call *call, int shim)
{
    _PyJitCallPlan *plan = NULL;
    _PyJitReason reason = plan_call(r, call, shim, &plan);
    return reason == REASON_NONE || record_fallback_reason(r, reason) ? plan
                                                                      : NULL;
}

void
_PyRecorder_PushCall(Recorder *r, const _PyJitCallPlan *plan)
{
    JIT_COUNT(rule_bound_call);
    EMIT(_PUSH_CALL, 0, plan);
    if (plan->shim != NULL) {
        _PyRecorder_EnterFrame(r, plan->shim);
    }
    _PyRecorder_EnterFrame(r, plan->code);
}

bool
_PyRecorder_InlineCall(Recorder *r, const Call *call, int shim,
                       PyTypeObject *type)
{
    const _PyJitCallPlan *plan = _PyRecorder_PlanCall(r, call, shim);
    if (plan == NULL) {
        return false;
    }
    if (plan->constructs) {
        EMIT(_NEW_OBJECT, call->popped - 2, type);
    }
    _PyRecorder_PushCall(r, plan);
    return true;
}

bool
_PyRecorder_InlineMethod(Recorder *r, PyObject *function, int popped, int shim,
                         int count, const Argument *arguments)
{
    Call call;
    call.callee = make_constant_argument(function);
    call.argument_count = count;
    call.keyword_count = 0;
    call.popped = popped;
    memcpy(call.arguments, arguments, count * sizeof(*arguments));
    return _PyRecorder_InlineCall(r, &call, shim, NULL);
}

#endif /* _Py_JIT */
