/* Interprets a recorded trace over symbols, and writes the optimized one. The
   rules are in optimizer_bytecodes.c. This replaces upstream's file.
 */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_effects.h"
#  include "jit/runtime/runtime.h"
#  include "jit/ir/known_facts.h"
#  include "jit/ir/snapshot.h"
#  include "optimizer_symbols.h"

typedef _Py_UopsSymbol Symbol;

typedef struct {
    PyCodeObject *code;
    Symbol *function;
    /* The caller's stack ends where these begin. */
    Symbol **locals;
    /* 1 if its globals are guarded, and 2 if its locals are too. */
    int guarded_namespaces;
    /* The number of the uop that pushed it, or zero. */
    int pushed_at;
} Frame;

typedef struct {
    _Py_UopsSymbols symbols;
    _PyJitUops out;
    Symbol *slots[JIT_MAX_SLOTS];
    Frame frames[JIT_MAX_FRAMES];
    int depth;
    /* The last uop that may exit the trace, and the last that appended to the
       insertion order of an object. */
    int last_exit;
    int last_insertion;
    bool may_exit;
} Context;

#  define sym_new_unknown(ctx) _Py_uop_sym_new_unknown(&(ctx)->symbols)
#  define sym_new_null(ctx) _Py_uop_sym_new_null(&(ctx)->symbols)
#  define sym_new_not_null(ctx) sym_new_type(ctx, NULL)
#  define sym_new_type(ctx, type) _Py_uop_sym_new_type(&(ctx)->symbols, type)
#  define sym_new_const(ctx, constant) \
      _Py_uop_sym_new_const(&(ctx)->symbols, constant)
#  define sym_new_object(ctx, type) \
      _Py_uop_sym_new_object(&(ctx)->symbols, type)
#  define sym_set_const _Py_uop_sym_set_const
#  define sym_set_type(ctx, symbol, type) \
      _Py_uop_sym_set_type(&(ctx)->symbols, symbol, type)
#  define sym_get_type(ctx, symbol) \
      _Py_uop_sym_get_type(&(ctx)->symbols, symbol)
#  define sym_get_facts(ctx, symbol) \
      _Py_uop_sym_get_facts(&(ctx)->symbols, symbol)
#  define sym_get_slot(ctx, symbol, offset) \
      _Py_uop_sym_get_slot(&(ctx)->symbols, symbol, offset)
#  define sym_get_immutable_field(ctx, symbol, offset) \
      _Py_uop_sym_get_immutable_field(&(ctx)->symbols, symbol, offset)

#  define FRAME (&ctx->frames[ctx->depth - 1])
#  define GETLOCAL(index) (FRAME->locals[index])
#  define OPERAND_SYMBOL(operand_path) \
      get_operand(ctx, stack_pointer, operand_path)

static _PyJitUop *
get_uop(Context *ctx, int number)
{
    return &ctx->out.items[number - 1];
}

/* Symbols */

static Symbol *
load_immutable_field(Context *ctx, Symbol *owner, int offset)
{
    Symbol **field = sym_get_immutable_field(ctx, owner, offset);
    if (*field == NULL) {
        *field = owner->constant
                     ? sym_new_const(ctx, FIELD_AT(owner->constant, offset))
                     : sym_new_not_null(ctx);
    }
    return *field;
}

static Symbol *
get_operand(Context *ctx, Symbol **top, int operand_path)
{
    Symbol *item = OPERAND_MUTABLE_OFFSET(operand_path)
                       ? sym_new_not_null(ctx)
                       : top[-1 - OPERAND_DEPTH(operand_path)];
    return OPERAND_OFFSET(operand_path)
               ? load_immutable_field(ctx, item, OPERAND_OFFSET(operand_path))
               : item;
}

/* A word that is not an object, such as a length. */
static Symbol *
new_word(Context *ctx)
{
    return sym_new_unknown(ctx);
}

static Symbol *
new_tuple(Context *ctx, Symbol **items, int count)
{
    Symbol *tuple = sym_new_type(ctx, &PyTuple_Type);
    *sym_get_immutable_field(ctx, tuple, offsetof(PyVarObject, ob_size)) =
        new_word(ctx);
    for (int i = 0; i < count; i++) {
        *sym_get_immutable_field(ctx, tuple, TUPLE_ITEM_OFFSET(i)) = items[i];
    }
    return tuple;
}

static bool
is_referenced_below(Context *ctx, Symbol *symbol, Symbol **top)
{
    for (Symbol **slot = ctx->slots; slot < top; slot++) {
        if (*slot == symbol) {
            return true;
        }
    }
    return false;
}

static bool
has_trivial_destructor(Symbol *symbol)
{
    return symbol->is_null || _PyJit_TypeIsAtomic(symbol->permanent_type) ||
           (symbol->constant != NULL && _Py_IsImmortal(symbol->constant));
}

/* Guards */

static _PyJitKnownFacts
get_known_facts(Context *ctx, Symbol *symbol)
{
    PyTypeObject *type = sym_get_type(ctx, symbol);
    return (_PyJitKnownFacts){symbol->constant, type,
                              sym_get_facts(ctx, symbol)->code,
                              symbol->is_null, symbol->is_not_null};
}

static void
remove_guard_if(_PyJitUop *guard, bool is_known)
{
    if (is_known && JIT_ON(guards)) {
        JIT_COUNT(rule_guard_removed);
        guard->opcode = _NOP;
    }
}

static bool
has_only_values(Context *ctx, Symbol *object)
{
    return sym_get_facts(ctx, object)->values_are_valid &&
           sym_get_facts(ctx, object)->has_no_dict;
}

/* Each store to an empty field comes with one of these guards. The first after
   an escape also checks the fields of the others. */
static void
guard_null_fields(Context *ctx, _PyJitUop *guard, Symbol *object,
                  PyTypeObject *type)
{
    _PyJitFieldOffsets *fields = (_PyJitFieldOffsets *)guard->operand2;
    _Py_UopsObjectFacts *facts = sym_get_facts(ctx, object);
    _Py_UopsSlot *slot = sym_get_slot(ctx, object, fields->offsets[0]);
    _Py_UopsSlotState state = slot ? slot->current.state : SLOT_UNKNOWN;
    bool has_values = type->tp_flags & Py_TPFLAGS_INLINE_VALUES;
    if (state == SLOT_UNTOUCHED && facts->guarded_fields != NULL &&
        JIT_ON(guards))
    {
        JIT_COUNT(rule_null_check_merged);
        facts->guarded_fields->offsets[facts->guarded_fields->count++] =
            fields->offsets[0];
        state = SLOT_NULL;
    }
    remove_guard_if(guard, state == SLOT_NULL &&
                               sym_get_type(ctx, object) == type &&
                               (!has_values || has_only_values(ctx, object)));
    if (guard->opcode != _NOP) {
        facts->guarded_fields = facts->guarded_fields || slot == NULL
                                    ? facts->guarded_fields
                                    : fields;
        if (guard[-1].opcode == _GUARD_TYPE && guard[-1].oparg == guard->oparg)
        {
            guard[-1].opcode = _NOP;
        }
    }
    sym_set_type(ctx, object, type);
    facts->values_are_valid = facts->has_no_dict = true;
    if (slot != NULL) {
        *slot = (_Py_UopsSlot){{SLOT_NULL}};
    }
}

/* Attributes */

static Symbol *
load_field(Context *ctx, _PyJitUop *load, Symbol *owner, int offset)
{
    _Py_UopsSlot *slot = sym_get_slot(ctx, owner, offset);
    if (slot == NULL) {
        return sym_new_not_null(ctx);
    }
    if (slot->current.state != SLOT_KNOWN || !JIT_ON(forwarding)) {
        slot->current = (_Py_UopsSlotFact){SLOT_KNOWN, sym_new_not_null(ctx)};
    }
    else {
        JIT_COUNT(rule_forwarded_load);
        *load = (_PyJitUop){_LOAD_FORWARDED, load->flags, 0, offset,
                            (uintptr_t)sym_get_type(ctx, slot->current.value)};
    }
    slot->removable_store = 0;
    return slot->current.value;
}

/* Removes the last store to `slot`, if its value cannot have been observed. */
static void
eliminate_dead_store(Context *ctx, _Py_UopsSlot *slot)
{
    int store = slot->removable_store;
    if (store > ctx->last_exit && JIT_ON(dead_stores) &&
        (slot->previous.state != SLOT_NULL || ctx->last_insertion <= store))
    {
        JIT_COUNT(rule_dead_field_store);
        get_uop(ctx, store)->opcode = _DISCARD;
        get_uop(ctx, store)->oparg = 2;
        slot->current = slot->previous;
    }
}

/* Returns true if the store need not release the old value. The new value is
   top[0], and the owner top[1]. */
static bool
store_field(Context *ctx, Symbol **top, int offset, bool is_ordered)
{
    Symbol *value = top[0], *owner = top[1];
    _Py_UopsSlot *slot = sym_get_slot(ctx, owner, offset);
    if (slot == NULL) {
        return false;
    }
    eliminate_dead_store(ctx, slot);
    _Py_UopsSlotFact old = slot->current;
    bool is_referenced = is_referenced_below(ctx, owner, top);
    ctx->may_exit =
        !is_referenced ||
        !(old.state == SLOT_NULL ||
          (old.state == SLOT_KNOWN && has_trivial_destructor(old.value)));
    if (is_ordered && old.state != SLOT_KNOWN) {
        ctx->last_insertion = ctx->symbols.current_uop;
    }
    _Py_uop_sym_store_field(&ctx->symbols, owner, offset, value);
    if (!ctx->may_exit && has_trivial_destructor(value)) {
        slot->removable_store = ctx->symbols.current_uop;
        slot->previous = old;
    }
    return old.state == SLOT_NULL && is_referenced && JIT_ON(null_stores);
}

static void
apply_intrinsic_store(Context *ctx, const _PyJitIntrinsic *intrinsic)
{
    if (intrinsic->flags & INTRINSIC_STORES_FIELDS) {
        ctx->symbols.last_escape = ctx->symbols.current_uop;
    }
}

/* Frames. Each function takes and returns the stack pointer. */

static Symbol **
push_frame(Context *ctx, Symbol **top, PyCodeObject *code, Symbol *function)
{
    ctx->frames[ctx->depth++] = (Frame){code, function, top};
    return top;
}

static Symbol **
push_unknown_frame(Context *ctx, Symbol **top, PyCodeObject *code,
                   int item_count)
{
    push_frame(ctx, top, code, sym_new_not_null(ctx));
    while (item_count-- > 0) {
        *top++ = sym_new_unknown(ctx);
    }
    return top;
}

static Symbol **
pop_frame(Context *ctx, Symbol *result)
{
    Symbol **top = FRAME->locals;
    ctx->depth--;
    *top = result;
    return top + (result != NULL);
}

/* The context of _PyJit_BindArguments(). */
typedef struct {
    Context *ctx;
    Symbol **top;
    Symbol **bound;
} Binder;

static void
bind_operand(void *context, int index, int operand)
{
    Binder *binder = context;
    binder->bound[index] = get_operand(binder->ctx, binder->top, operand);
}

static void
bind_constant(void *context, int index, PyObject *constant)
{
    Binder *binder = context;
    binder->bound[index] = sym_new_const(binder->ctx, constant);
}

static void
bind_keyword(void *context, int index, int dict_operand, int keyword_index)
{
    Binder *binder = context;
    binder->bound[index] = sym_new_not_null(binder->ctx);
}

static bool
bind_container(void *context, int index, PyTypeObject *type, int item_count)
{
    Binder *binder = context;
    binder->bound[index] =
        type == &PyTuple_Type
            ? new_tuple(binder->ctx, binder->bound + index, item_count)
            : sym_new_type(binder->ctx, type);
    return true;
}

static const _PyJitBindingCallbacks binding_callbacks = {
    bind_operand, bind_constant, bind_keyword, bind_container};

static Symbol **
push_call(Context *ctx, Symbol **top, const _PyJitCallPlan *call)
{
    Symbol *bound[JIT_MAX_BINDINGS] = {NULL};
    int count = _PyJit_BindArguments(call, &binding_callbacks,
                                     &(Binder){ctx, top, bound});
    top -= call->popped;
    if (call->shim != NULL) {
        Symbol *instance = call->constructs ? top[1] : NULL;
        top = push_frame(ctx, top, call->shim, NULL) +
              call->shim->co_nlocalsplus;
        if (instance != NULL) {
            FRAME->locals[1] = sym_new_null(ctx);
            *top++ = instance;
        }
    }
    push_frame(ctx, top, call->code, bound[0]);
    FRAME->pushed_at = ctx->symbols.current_uop;
    for (int i = 1; i <= call->code->co_nlocalsplus; i++) {
        *top++ = i < count ? bound[i] : sym_new_null(ctx);
    }
    return top;
}

/* The trace */

/* A uop with no rule may store any value, or NULL, wherever it can write. */
static Symbol **
apply_default_rule(Context *ctx, const _PyJitUop *uop, Symbol **top)
{
    int popped, pushed;
    _PyJit_GetStackEffect(uop, &popped, &pushed);
    for (top -= popped; pushed > 0; pushed--) {
        *top++ = sym_new_unknown(ctx);
    }
    if (_PyJit_GetUopTraits(uop->opcode) & TRAIT_USES_LOCALS) {
        for (int i = 0; i < FRAME->code->co_nlocalsplus; i++) {
            GETLOCAL(i) = sym_new_unknown(ctx);
        }
    }
    /* Its effects do not say which fields it writes, so every fact about
       objects is invalidated. */
    ctx->symbols.last_escape = ctx->symbols.current_uop;
    return top;
}

#  pragma GCC diagnostic push
#  pragma GCC diagnostic ignored "-Wunused-variable"
#  pragma GCC diagnostic ignored "-Wunused-but-set-variable"

static Symbol **
apply_rule(Context *ctx, _PyJitUop *this_instr, Symbol **stack_pointer)
{
    int oparg = this_instr->oparg;
    switch (this_instr->opcode) {
#  include "optimizer_cases.c.h"
        default:
            return apply_default_rule(ctx, this_instr, stack_pointer);
    }
    return stack_pointer;
}

#  pragma GCC diagnostic pop

/* Lowered uops defer their releases until the instruction ends. So a uop that
   may release is lowered only if the rest of its instruction is. */
static void
select_lowered_uops(_PyJitCompilation *compilation, _PyJitUops uops)
{
    bool is_rest_lowered = true;
    for (_PyJitUop *uop = uops.items + uops.length - 2; uop >= uops.items;
         uop--)
    {
        bool is_lowered =
            compilation->use_lir &&
            (_PyJit_GetUopTraits(uop->opcode) & TRAIT_LOWERED) &&
            !(uop->flags & UOP_SEEN_ESCAPING) &&
            (is_rest_lowered ||
             !(_PyJit_GetUopEffects(uop->opcode) & EFFECT_RELEASES));
        uop->flags |= is_lowered || uop->opcode == _SET_IP ? UOP_LOWERED : 0;
        is_rest_lowered =
            uop->opcode == _SET_IP || (is_rest_lowered && is_lowered);
    }
}

static _PyJitUops
remove_nops(_PyJitUops uops)
{
    _PyJitUops result = {uops.items, 0};
    for (int i = 0; i < uops.length; i++) {
        if (uops.items[i].opcode != _NOP) {
            result.items[result.length++] = uops.items[i];
        }
    }
    return result;
}

_PyJitUops
_PyJit_Optimize(_PyJitCompilation *compilation, _PyJitUops recorded)
{
    Context *ctx = _PyJit_AllocateTemporary(compilation, sizeof(*ctx));
    ctx->symbols.compilation = compilation;
    ctx->out.items = _PyJit_AllocateTemporary(
        compilation, recorded.length * sizeof(_PyJitUop));
    Symbol **top = ctx->slots;
    for (int i = 0; i < compilation->start->frame_count; i++) {
        const _PyJitFrame *frame = &compilation->start->frames[i];
        top = push_unknown_frame(ctx, top, frame->code,
                                 frame->top - frame->base - 1);
    }
    select_lowered_uops(compilation, recorded);
    for (int i = 0; i < recorded.length; i++) {
        _PyJitUop *uop = &ctx->out.items[ctx->out.length++];
        *uop = recorded.items[i];
        ctx->symbols.current_uop = ctx->out.length;
        ctx->may_exit = true;
        top = apply_rule(ctx, uop, top);
        assert(ctx->depth == 0 || i + 1 == recorded.length ||
               (top >= FRAME->locals + FRAME->code->co_nlocalsplus &&
                top <= FRAME->locals + FRAME->code->co_nlocalsplus +
                           FRAME->code->co_stacksize));
        if (uop->opcode == _NOP) {
            ctx->out.length--;
        }
        else if (_PyJit_MayEscape(uop)) {
            ctx->symbols.last_escape = ctx->last_exit =
                ctx->symbols.current_uop;
        }
        else if (ctx->may_exit) {
            ctx->last_exit = ctx->symbols.current_uop;
        }
    }
    return remove_nops(ctx->out);
}

#endif /* _Py_JIT */
