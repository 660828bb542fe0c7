/* Lowers the uops of the stack, locals, cells and globals. Most emit no
   code. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

/* STORE_GLOBAL and STORE_NAME have no specialized form: the stack owns a
   reference to the value until the previous one has been released. */
static void
store_variable(Lowering *l, Ref address)
{
    Id value = _PyLower_GetOperand(l, 0);
    Id kept_alive = _PyJit_TypeIsAtomic(VALUE(value)->type)
                        ? 0
                        : _PyLower_NewReference(l, value);
    _PyLower_PopAndStore(l, address);
    _PyLower_ReleaseReference(l, kept_alive);
}

/* Returns the old value's reference. */
static Id
set_local(Lowering *l, int index, Id value)
{
    Id old = _PyLower_GetSlot(l, get_local_slot(l, index));
    l->state.slots[get_local_slot(l, index)] = value;
    l->last_exit = 0;
    return old;
}

static void
store_local(Lowering *l, int index)
{
    Id old = set_local(l, index, _PyLower_PopValue(l));
    if (VALUE(old)->frame_slot < 0 && VALUE(old)->kind != VALUE_NULL) {
        JIT_COUNT(rule_dead_local_store);
    }
    _PyLower_ReleaseReference(l, old);
}

static void
push_variable(Lowering *l, Id id, bool may_be_unbound)
{
    _PyLower_ExitUnless(l, VALUE(id)->kind != VALUE_NULL);
    if (may_be_unbound && (VALUE(id)->facts & FACT_MAYBE_NULL)) {
        GUARD(IF_NULL, get_boxed_ref(id), 0);
    }
    _PyLower_ReplaceOperands(l, 0, id);
}

#  define CONTENT_OFFSET offsetof(PyCellObject, ob_ref)

static void
load_cell(Lowering *l, Id cell)
{
    push_variable(l,
                  is_virtual(l, cell)
                      ? _PyLower_GetField(l, cell, CONTENT_OFFSET)
                      : _PyLower_LoadField(l, cell, get_boxed_ref(cell),
                                           CONTENT_OFFSET, true),
                  true);
}

static void
store_cell(Lowering *l, Id cell)
{
    Id value = _PyLower_PopValue(l);
    _PyLower_ReleaseReference(
        l, is_virtual(l, cell) && !_PyLower_IsReachable(l, value, cell)
               ? _PyLower_SetField(l, cell, CONTENT_OFFSET, value)
               : _PyLower_ExchangeField(l, _PyLower_MaterializeValue(l, cell),
                                        CONTENT_OFFSET, value));
}

/* Releases a reference that is known to be NULL. */
static void
release_null(Lowering *l, Id id)
{
    VALUE(id)->kind = VALUE_NULL;
    _PyLower_ReleaseReference(l, id);
}

static void
copy_free_variables(Lowering *l, int count)
{
    Id function = _PyLower_GetSlot(l, TOP_FRAME->base);
    /* Only arbitrary code, in an escaping call, can replace the function's
       closure. */
    const int offset = offsetof(PyFunctionObject, func_closure);
    Id closure;
    if (is_virtual(l, function)) {
        closure = _PyLower_GetField(l, function, offset);
    }
    else {
        closure = _PyLower_NewBorrowedValue(l, function, false);
        _PyLower_AllocateRegister(l, get_boxed_ref(closure));
        EMIT_LIR(LOAD_FIELD, get_boxed_ref(closure), get_boxed_ref(function),
                 .a = offset);
    }
    for (int i = 0; i < count; i++) {
        Id cell = _PyLower_NewReference(
            l, _PyLower_LoadImmutableField(l, closure, TUPLE_ITEM_OFFSET(i)));
        release_null(
            l,
            set_local(l, TOP_FRAME->code->co_nlocalsplus - count + i, cell));
    }
}

static void
make_cell(Lowering *l, int index)
{
    Id content = _PyLower_GetSlot(l, get_local_slot(l, index));
    Id cell = _PyLower_NewContainer(l, &PyCell_Type, &content, 1);
    l->state.slots[get_local_slot(l, index)] = _PyLower_NewReference(l, cell);
}

static Ref
compute_variable_address(Lowering *l, const _PyJitUop *uop)
{
    Ref address = get_boxed_ref(_PyLower_NewValue(l, VALUE_SCRATCH, NULL));
    _PyLower_AllocateRegister(l, address);
    GUARD(FIND_VARIABLE, address, 0, .a = uop->operand, .b = uop->operand2,
          .c = uop->oparg >> 1);
    return address;
}

static void
swap_stack_items(Lowering *l, int depth)
{
    int top = TOP_FRAME->top - 1;
    Id upper = _PyLower_GetSlot(l, top),
       lower = _PyLower_GetSlot(l, top - depth);
    l->state.slots[top] = lower;
    l->state.slots[top - depth] = upper;
    l->last_exit = 0;
}

static void
unpack_setattr(Lowering *l, const _PyJitUop *uop)
{
    Id owner =
        _PyLower_NewReference(l, _PyLower_GetOperand(l, (int)uop->operand));
    Id value = _PyLower_NewReference(l, _PyLower_GetOperand(l, 0));
    _PyLower_ReplaceOperands(l, uop->oparg, value);
    _PyLower_PushValue(l, value);
    _PyLower_PushValue(l, owner);
}

static void
unbind_builtin_method(Lowering *l, int slot, PyObject *descriptor)
{
    Id bound = _PyLower_GetSlot(l, slot), null = _PyLower_GetSlot(l, slot + 1);
    l->state.slots[slot + 1] = _PyLower_NewReference(
        l, _PyLower_LoadImmutableField(l, bound,
                                       offsetof(PyCFunctionObject, m_self)));
    l->state.slots[slot] =
        _PyLower_NewReference(l, _PyLower_NewConstant(l, descriptor));
    release_null(l, null);
    _PyLower_ReleaseReference(l, bound);
}

static Id
call_builtin_new(Lowering *l, const _PyJitUop *uop)
{
    Id operands[JIT_ARGUMENTS];
    int count = (int)uop->operand2;
    for (int i = 0; i < count; i++) {
        operands[i] = _PyLower_GetOperand(l, uop->oparg - 1 - i);
    }
    operands[count] = _PyLower_NewConstant(l, (PyObject *)uop->operand);
    Id instance = _PyLower_CallIntrinsic(l, &_PyJit_CallBuiltinNew, count + 1,
                                         operands, count + 1);
    VALUE(instance)->type = (PyTypeObject *)uop->operand;
    return instance;
}

/* Stores the instance in the NULL slot of a call. */
static void
create_instance(Lowering *l, const _PyJitUop *uop)
{
    int slot = TOP_FRAME->top - 1 - uop->oparg;
    Id null = _PyLower_GetSlot(l, slot),
       instance = uop->opcode == _NEW_OBJECT
                      ? _PyLower_NewInstance(l, (PyTypeObject *)uop->operand)
                      : call_builtin_new(l, uop);
    l->state.slots[slot] = _PyLower_NewReference(l, instance);
    release_null(l, null);
}

bool
_PyLower_LowerVariableUop(Lowering *l, const _PyJitUop *uop)
{
    int oparg = uop->oparg;

    switch (uop->opcode) {
        case _LOAD_FAST:
        case _LOAD_FAST_CHECK:
            push_variable(l, _PyLower_GetSlot(l, get_local_slot(l, oparg)),
                          uop->opcode == _LOAD_FAST_CHECK);
            break;
        case _LOAD_FAST_AND_CLEAR:
            _PyLower_PushValue(
                l, set_local(l, oparg,
                             _PyLower_NewReference(
                                 l, _PyLower_NewConstant(l, NULL))));
            break;
        case _STORE_FAST:
            store_local(l, oparg);
            break;
        case _PUSH_NULL:
        case _LOAD_CONST_INLINE:
            _PyLower_ReplaceOperands(
                l, 0, _PyLower_NewConstant(l, (PyObject *)uop->operand));
            break;
        case _REPLACE_WITH_CONST:
            _PyLower_ReplaceOperands(
                l, oparg, _PyLower_NewConstant(l, (PyObject *)uop->operand));
            break;
        case _KEEP_OPERAND:
            _PyLower_ReplaceOperands(
                l, oparg, _PyLower_GetOperand(l, (int)uop->operand));
            break;
        case _END_SEND:
            _PyLower_ReplaceOperands(l, 2, _PyLower_GetOperand(l, 0));
            break;
        case _POP_TOP:
        case _DISCARD:
            _PyLower_ReplaceOperands(l, uop->opcode == _POP_TOP ? 1 : oparg,
                                     0);
            break;
        case _COPY:
            _PyLower_ReplaceOperands(
                l, 0, _PyLower_GetSlot(l, TOP_FRAME->top - oparg));
            break;
        case _SWAP:
            swap_stack_items(l, oparg - 1);
            break;
        case _UNPACK_SETATTR:
            unpack_setattr(l, uop);
            break;
        case _UNBIND_BUILTIN:
            unbind_builtin_method(l, TOP_FRAME->top - 2 - oparg,
                                  (PyObject *)uop->operand);
            break;
        case _NEW_OBJECT:
        case _NEW_BY_BUILTIN_BASE:
            create_instance(l, uop);
            break;
        case _MAKE_CELL:
            make_cell(l, oparg);
            break;
        case _COPY_FREE_VARS:
            copy_free_variables(l, oparg);
            break;
        case _LOAD_DEREF:
            load_cell(l, _PyLower_GetSlot(l, get_local_slot(l, oparg)));
            break;
        case _STORE_DEREF:
            store_cell(l, _PyLower_GetSlot(l, get_local_slot(l, oparg)));
            break;
        case _LOAD_VARIABLE:
            _PyLower_ReplaceOperands(
                l, oparg & 1,
                _PyLower_LoadField(l, 0, compute_variable_address(l, uop), 0,
                                   false));
            break;
        case _STORE_VARIABLE: {
            Ref address = compute_variable_address(l, uop);
            GUARD(BUMP_DICT_VERSION, 0, 0, .a = uop->operand, .b = oparg & 1);
            _PyLower_ReplaceOperands(l, oparg & 1, 0);
            store_variable(l, address);
            break;
        }
        default:
            return false;
    }
    return true;
}

#endif /* _Py_JIT */
