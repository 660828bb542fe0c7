/* Allocates registers during lowering, and evicts the least recently used. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

/* A call preserves the registers below this. */
#  define FIRST_ARGUMENT_REGISTER 2

static uintptr_t
get_location_address(int location)
{
    return (uintptr_t)&_PyJit_SpillArea.locations[location];
}

/* A `reverse_index` of zero is the last argument. */
static uintptr_t
get_argument_address(int reverse_index)
{
    return (uintptr_t)&_PyJit_SpillArea
        .arguments[JIT_ARGUMENTS - 1 - reverse_index];
}

static bool
is_float_register(int reg)
{
    return reg >= JIT_CLASS_REGISTERS;
}

static void
emit_save(Lowering *l, int reg, uintptr_t address)
{
    if (is_float_register(reg)) {
        EMIT_LIR_ON_REGISTERS(SAVE_FLOAT, reg - JIT_CLASS_REGISTERS, 0,
                              .b = address);
    }
    else {
        EMIT_LIR_ON_REGISTERS(SAVE, reg, 0, .b = address);
    }
}

void
_PyLower_SaveRegister(Lowering *l, int reg, int location)
{
    emit_save(l, reg, get_location_address(location));
}

static void
emit_reload(Lowering *l, int reg, int location)
{
    if (is_float_register(reg)) {
        EMIT_LIR_ON_REGISTERS(RELOAD_FLOAT, reg - JIT_CLASS_REGISTERS, 0,
                              .b = get_location_address(location));
    }
    else {
        EMIT_LIR_ON_REGISTERS(RELOAD, reg, 0,
                              .b = get_location_address(location));
    }
}

void
_PyLower_LoadWord(Lowering *l, int reg, uintptr_t word)
{
    _PyLower_EmitInstruction(l,
                             word == 0            ? LIR_ZERO
                             : word <= UINT16_MAX ? LIR_SMALL_CONSTANT
                                                  : LIR_CONSTANT,
                             reg, 0, (_PyJitLirInstruction){word});
}

static void
load_constant(Lowering *l, int reg, PyObject *constant, int representation)
{
    _PyJitWord word = {constant};
    assert(constant != NULL ||
           (representation == BOXED && !is_float_register(reg)));
    if (is_float_register(reg)) {
        word.float_value = PyFloat_AS_DOUBLE(constant);
        EMIT_LIR_ON_REGISTERS(FLOAT_CONSTANT, reg - JIT_CLASS_REGISTERS, 0,
                              .a = word.integer);
        return;
    }
    if (representation == RAW) {
        (void)_PyJit_UnboxInt(constant, &word.integer);
    }
    _PyLower_LoadWord(l, reg, word.integer);
}

static bool
is_constant(const Value *value)
{
    return value->constant != NULL || value->kind == VALUE_NULL;
}

void
_PyLower_CopyToRegister(Lowering *l, Ref ref, int reg)
{
    const Value *value = VALUE(ref / 2);
    int representation = ref % 2, from = value->reg[representation];
    if (from != NO_LOCATION && is_float_register(reg)) {
        EMIT_LIR_ON_REGISTERS(MOVE_FLOAT, reg - JIT_CLASS_REGISTERS,
                              from - JIT_CLASS_REGISTERS);
    }
    else if (from != NO_LOCATION) {
        EMIT_LIR_ON_REGISTERS(MOVE, reg, from);
    }
    else if (is_constant(value)) {
        load_constant(l, reg, value->constant, representation);
    }
    else if (value->spill[representation] != NO_LOCATION) {
        emit_reload(l, reg, value->spill[representation]);
    }
    else {
        assert(representation == BOXED && value->frame_slot >= 0);
        EMIT_LIR_ON_REGISTERS(
            LOAD_SLOT, reg, 0,
            .a = _PyJit_GetFrameSlotOffset(value->frame_slot));
    }
}

bool
_PyLower_HasLocation(Lowering *l, Ref ref)
{
    return VALUE(ref / 2)->reg[ref % 2] != NO_LOCATION ||
           VALUE(ref / 2)->spill[ref % 2] != NO_LOCATION;
}

void
_PyLower_EvictRegister(Lowering *l, int reg)
{
    Ref ref = l->location_owners[reg];
    if (ref == 0) {
        return;
    }
    Value *value = VALUE(ref / 2);
    int representation = ref % 2;
    if (value->spill[representation] == NO_LOCATION && !is_constant(value) &&
        !(representation == BOXED && value->frame_slot >= 0))
    {
        int spill = JIT_REGISTERS;
        while (l->location_owners[spill] != 0 || l->is_reserved[spill]) {
            if (++spill == JIT_LOCATIONS) {
                _PyJit_AbortCompilation(l->compilation,
                                        REASON_TOO_MANY_VALUES);
            }
        }
        _PyLower_SaveRegister(l, reg, spill);
        l->location_owners[spill] = ref;
        value->spill[representation] = NARROW_TO(uint8_t, spill);
    }
    value->reg[representation] = NO_LOCATION;
    l->location_owners[reg] = 0;
    l->last_exit = 0;
}

static int
acquire_register(Lowering *l, Ref ref)
{
    assert(l->out.section == HOT);
    int first = ref % 2 == RAW && VALUE(ref / 2)->type == &PyFloat_Type
                    ? JIT_CLASS_REGISTERS
                    : 0;
    int victim = first;
    for (int reg = first; reg < first + JIT_CLASS_REGISTERS; reg++) {
        if (l->location_owners[reg] == 0) {
            return reg;
        }
        victim = l->last_use[reg] < l->last_use[victim] ? reg : victim;
    }
    _PyLower_EvictRegister(l, victim);
    return victim;
}

static int
assign_register(Lowering *l, Ref ref, int reg)
{
    l->location_owners[reg] = ref;
    l->last_use[reg] = ++l->use_counter;
    VALUE(ref / 2)->reg[ref % 2] = NARROW_TO(uint8_t, reg);
    return reg;
}

int
_PyLower_AllocateRegister(Lowering *l, Ref ref)
{
    assert(!_PyLower_HasLocation(l, ref));
    return assign_register(l, ref, acquire_register(l, ref));
}

int
_PyLower_LoadToRegister(Lowering *l, Ref ref)
{
    int reg = VALUE(ref / 2)->reg[ref % 2];
    if (reg == NO_LOCATION) {
        reg = acquire_register(l, ref);
        _PyLower_CopyToRegister(l, ref, reg);
    }
    return assign_register(l, ref, reg);
}

void
_PyLower_FreeLocations(Lowering *l, Ref ref)
{
    uint8_t *locations[] = {&VALUE(ref / 2)->reg[ref % 2],
                            &VALUE(ref / 2)->spill[ref % 2]};
    for (int i = 0; i < 2; i++) {
        if (*locations[i] != NO_LOCATION) {
            l->location_owners[*locations[i]] = 0;
            *locations[i] = NO_LOCATION;
        }
    }
}

void
_PyLower_DetachFrameSlot(Lowering *l, Id id)
{
    if (VALUE(id)->frame_slot >= 0 && !is_constant(VALUE(id)) &&
        !_PyLower_HasLocation(l, get_boxed_ref(id)))
    {
        _PyLower_LoadToRegister(l, get_boxed_ref(id));
    }
    VALUE(id)->frame_slot = -1;
    l->last_exit = 0;
}

void
_PyLower_EmitWithOperands(Lowering *l, _PyJitLirOpcode operation, Ref first,
                          Ref second, _PyJitLirInstruction instruction)
{
    int first_register =
        first ? _PyLower_LoadToRegister(l, first) % JIT_CLASS_REGISTERS : 0;
    int second_register =
        second ? _PyLower_LoadToRegister(l, second) % JIT_CLASS_REGISTERS : 0;
    if (instruction.target == GUARD_EXIT) {
        instruction.target = _PyLower_GetGuardExit(l);
    }
    _PyLower_EmitInstruction(l, operation, first_register, second_register,
                             instruction);
}

void
_PyLower_SaveArgument(Lowering *l, Ref argument, int reverse_index)
{
    emit_save(l, _PyLower_LoadToRegister(l, argument),
              get_argument_address(reverse_index));
}

static void
evict_clobbered_registers(Lowering *l)
{
    for (int reg = FIRST_ARGUMENT_REGISTER; reg < JIT_REGISTERS; reg++) {
        _PyLower_EvictRegister(l, reg);
    }
}

/* The arguments are in the spill area. */
static void
emit_helper_call(Lowering *l, _PyJitHelper helper, uintptr_t extra)
{
    _PyLower_LoadWord(l, FIRST_ARGUMENT_REGISTER, get_argument_address(-1));
    _PyLower_LoadWord(l, FIRST_ARGUMENT_REGISTER + 1, extra);
    EMIT_LIR_ON_REGISTERS(CALL, 0, 0, .a = (uintptr_t)helper);
}

void
_PyLower_CallHelper(Lowering *l, _PyJitHelper helper, uintptr_t extra,
                    const Ref *arguments, int count, Ref result)
{
    assert(count <= JIT_ARGUMENTS);
    for (int i = 0; i < count; i++) {
        _PyLower_SaveArgument(l, arguments[i], count - 1 - i);
    }
    evict_clobbered_registers(l);
    emit_helper_call(l, helper, extra);
    if (result != 0) {
        assign_register(l, result, FIRST_ARGUMENT_REGISTER);
    }
}

void
_PyLower_CallWithRegisters(Lowering *l, _PyJitRegisterHelper helper,
                           uintptr_t extra, const Ref *arguments, int count,
                           Ref result)
{
    assert(count <= JIT_REGISTER_ARGUMENTS);
    int sources[JIT_REGISTER_ARGUMENTS];
    for (int i = 0; i < count; i++) {
        sources[i] = VALUE(arguments[i] / 2)->reg[arguments[i] % 2];
    }
    evict_clobbered_registers(l);
    for (int i = 0; i < count; i++) {
        int reg = FIRST_ARGUMENT_REGISTER + i, source = sources[i];
        bool is_overwritten =
            source >= FIRST_ARGUMENT_REGISTER && source < reg &&
            sources[source - FIRST_ARGUMENT_REGISTER] != source;
        if (source == NO_LOCATION || is_overwritten) {
            _PyLower_CopyToRegister(l, arguments[i], reg);
        }
        else if (source != reg) {
            EMIT_LIR_ON_REGISTERS(MOVE, reg, source);
        }
    }
    _PyLower_LoadWord(l, FIRST_ARGUMENT_REGISTER + JIT_REGISTER_ARGUMENTS,
                      extra);
    EMIT_LIR_ON_REGISTERS(CALL, 0, 0, .a = (uintptr_t)helper);
    assign_register(l, result, FIRST_ARGUMENT_REGISTER);
}

void
_PyLower_SaveLiveRegisters(Lowering *l, int first, Ref excluded)
{
    for (int reg = first; reg < JIT_REGISTERS; reg++) {
        Ref ref = l->location_owners[reg];
        if (ref != 0 && ref != excluded && !is_constant(VALUE(ref / 2))) {
            _PyLower_SaveRegister(l, reg, reg);
        }
    }
}

void
_PyLower_ReloadLiveRegisters(Lowering *l, int first, Ref excluded)
{
    for (int reg = first; reg < JIT_REGISTERS; reg++) {
        Ref ref = l->location_owners[reg];
        if (ref != 0 && ref != excluded && is_constant(VALUE(ref / 2))) {
            load_constant(l, reg, VALUE(ref / 2)->constant, ref % 2);
        }
        else if (ref != 0 && ref != excluded) {
            emit_reload(l, reg, reg);
        }
    }
}

void
_PyLower_CallHelperPreserving(Lowering *l, _PyJitHelper helper,
                              uintptr_t extra, Ref argument, Ref result)
{
    if (argument != 0) {
        emit_save(l, VALUE(argument / 2)->reg[argument % 2],
                  get_argument_address(0));
    }
    _PyLower_SaveLiveRegisters(l, FIRST_ARGUMENT_REGISTER, result);
    emit_helper_call(l, helper, extra);
    if (result != 0) {
        EMIT_LIR_ON_REGISTERS(MOVE, VALUE(result / 2)->reg[result % 2],
                              FIRST_ARGUMENT_REGISTER);
    }
    _PyLower_ReloadLiveRegisters(l, FIRST_ARGUMENT_REGISTER, result);
}

#endif /* _Py_JIT */
