/* Expands LIR instructions to stencils, and lays them out in two sections. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/emit/assembler.h"
#  include "jit/emit/trampolines.h"

/* AArch64's conditional branches reach this far. */
#  define MAX_TRACE_BYTES (1 << 20)
#  define ABSOLUTE (-1)

/* Whether an operation has a shared variant, and which immediates that reads.
 */
enum {
    INLINE = 0,
    SHARED = 1,
    SHARED_A = SHARED | 2,
    SHARED_B = SHARED | 4,
    SHARED_A_B = SHARED_A | SHARED_B,
};

static void *
grow_array(_PyJitCompilation *compilation, void *items, int count,
           int *capacity, size_t item_size)
{
    if (count < *capacity) {
        return items;
    }
    *capacity = Py_MAX(2 * count, 128);
    void *new_items =
        _PyJit_AllocateTemporary(compilation, *capacity * item_size);
    return items ? memcpy(new_items, items, count * item_size) : new_items;
}

static int
get_lir_opcode(int stencil)
{
    return (stencil - STENCIL_INDEX(0, 0, 0)) /
           (JIT_CLASS_REGISTERS * JIT_CLASS_REGISTERS);
}

static void
append_stencil(_PyJitAssembler *assembler, _PyJitLirInstruction instruction)
{
    __typeof__(assembler->sections[0]) *section =
        &assembler->sections[assembler->section];
    section->instructions =
        grow_array(assembler->compilation, section->instructions,
                   section->count, &section->capacity, sizeof(instruction));
    section->instructions[section->count++] = instruction;
    section->size += _PyJit_GetStencilSize(&instruction);
}

#  define APPEND(operation, ...)  \
      append_stencil(             \
          assembler,              \
          (_PyJitLirInstruction){ \
              .stencil = STENCIL_INDEX(LIR_##operation, 0, 0), __VA_ARGS__})

static void
call_generic_uop(_PyJitAssembler *assembler, _PyJitLirInstruction instruction)
{
    static void (*const trampolines[MAX_UOP_ID + 1][2])(void) = {
#  define UOP(name, ...) \
      [name] = {_PyJit_Trampoline##name, _PyJit_ValidatingTrampoline##name},
#  include "pycore_jit_uop_metadata.h"
#  undef UOP
    };
    APPEND(CALL_TRAMPOLINE,
           .a = (uintptr_t)trampolines[instruction.stencil][instruction.a]);
}

/* Returns false if the operation is to be inline. */
static bool
call_shared_variant(_PyJitAssembler *assembler,
                    _PyJitLirInstruction instruction)
{
    static const uint8_t sharing_by_opcode[] = {
#  define JIT_LIR_OPERATION(name, first, second, a, b, c, sharing) sharing,
#  define JIT_LIR_STENCIL JIT_LIR_OPERATION
#  include "pycore_jit_lir_operations.h"
#  undef JIT_LIR_OPERATION
    };
    int sharing = sharing_by_opcode[get_lir_opcode(instruction.stencil)];
    if (sharing == INLINE ||
        !(assembler->uses_shared_variants || assembler->section == COLD))
    {
        return false;
    }
    unsigned char *variant = _PyJit_GetSharedVariant(instruction.stencil);
    if (variant == NULL) {
        _PyJit_AbortCompilation(assembler->compilation,
                                REASON_NO_EXECUTABLE_MEMORY);
    }
    if ((sharing & SHARED_A) == SHARED_A) {
        APPEND(SET_SHARED_A, .a = instruction.a);
    }
    if ((sharing & SHARED_B) == SHARED_B) {
        APPEND(SET_SHARED_B, .a = instruction.b);
    }
    APPEND(CALL_SHARED, .a = (uintptr_t)variant);
    return true;
}

void
_PyJit_Emit(_PyJitAssembler *assembler, _PyJitLirInstruction instruction)
{
    size_t start = assembler->sections[HOT].size;
    bool is_call = instruction.stencil <= MAX_UOP_ID;
    if (is_call) {
        call_generic_uop(assembler, instruction);
    }
    else if (!(is_call = call_shared_variant(assembler, instruction))) {
        append_stencil(assembler, instruction);
    }
    if (is_call && instruction.target != 0) {
        APPEND(IF_ZERO_FLAG, .target = instruction.target);
    }
    if (assembler->section == HOT) {
        assembler->listing =
            grow_array(assembler->compilation, assembler->listing,
                       assembler->listing_count, &assembler->listing_capacity,
                       sizeof(*assembler->listing));
        assembler->listing[assembler->listing_count++] = (_PyJitListedStencil){
            (uint16_t)instruction.stencil,
            (uint16_t)(assembler->sections[HOT].size - start)};
    }
}

_PyJitLabel
_PyJit_NewLabel(_PyJitAssembler *assembler)
{
    assembler->labels = grow_array(
        assembler->compilation, assembler->labels, ++assembler->label_count,
        &assembler->label_capacity, sizeof(*assembler->labels));
    return assembler->label_count;
}

void
_PyJit_BindLabel(_PyJitAssembler *assembler, _PyJitLabel label)
{
    int section = assembler->section;
    assembler->labels[label] = (struct _PyJitLabelPosition){
        section, assembler->sections[section].size};
}

_PyJitLabel
_PyJit_NewLabelAtAddress(_PyJitAssembler *assembler, unsigned char *address)
{
    _PyJitLabel label = _PyJit_NewLabel(assembler);
    assembler->labels[label] =
        (struct _PyJitLabelPosition){ABSOLUTE, (uintptr_t)address};
    return label;
}

unsigned char *
_PyJit_GetLabelAddress(_PyJitAssembler *assembler, _PyJitLabel label)
{
    if (label == 0) {
        return NULL;
    }
    struct _PyJitLabelPosition position = assembler->labels[label];
    if (position.section == ABSOLUTE) {
        return (unsigned char *)position.offset;
    }
    return assembler->code + position.offset +
           (position.section == COLD ? assembler->sections[HOT].size : 0);
}

const char *
_PyJit_GetStencilName(int stencil)
{
    static const char *const names[] = {
#  define JIT_LIR_OPERATION(name, ...) #name,
#  include "pycore_jit_lir_operations.h"
    };
    return stencil <= MAX_UOP_ID ? _PyUOpName(stencil)
                                 : names[get_lir_opcode(stencil)];
}

void
_PyJit_LocateExit(_PyJitAssembler *assembler, _PyJitExit *exit,
                  _PyJitLabel label)
{
    unsigned char *branch = assembler->labels[label].branch,
                  *stub = _PyJit_GetLabelAddress(assembler, label);
    exit->stub_offset = (uint32_t)(stub - _PyJit_State.arena.start);
    if (branch != NULL && (size_t)(stub - branch) <= UINT16_MAX) {
        exit->branch_distance = (uint16_t)(stub - branch);
    }
}

void
_PyJit_Assemble(_PyJitAssembler *assembler, _PyJitTrace *trace)
{
    _PyJitCompilation *compilation = assembler->compilation;
    size_t size =
               assembler->sections[HOT].size + assembler->sections[COLD].size,
           used = 0;
    unsigned char *buffer =
        _PyJit_AllocateTemporary(compilation, size + JIT_STENCIL_SLACK);
    if (size >= MAX_TRACE_BYTES) {
        _PyJit_AbortCompilation(compilation, REASON_CODE_TOO_LARGE);
    }
    assembler->code = _PyJit_AllocateCode(size);
    if (assembler->code == NULL) {
        _PyJit_AbortCompilation(compilation, REASON_NO_EXECUTABLE_MEMORY);
    }
    for (int section = HOT; section <= COLD; section++) {
        for (int i = 0; i < assembler->sections[section].count; i++) {
            const _PyJitLirInstruction *instruction =
                &assembler->sections[section].instructions[i];
            _PyJitLabel target = instruction->target;
            _PyJitCopiedStencil copied = _PyJit_CopyStencil(
                instruction, buffer + used, assembler->code + used,
                _PyJit_GetLabelAddress(assembler, target));
            used += copied.size;
            if (target != 0 && assembler->labels[target].branch == NULL) {
                assembler->labels[target].branch = copied.branch;
            }
        }
    }
    assert(used == size);
    if (!_PyJit_WriteCode(assembler->code, buffer, size)) {
        _PyJit_FreeCode(assembler->code, size);
        _PyJit_AbortCompilation(compilation, REASON_NO_EXECUTABLE_MEMORY);
    }
    for (int i = 0; i < assembler->listing_count; i++) {
        _PyJitListedStencil listed = assembler->listing[i];
        _PyJit_State.counters.hot_code_bytes +=
            listed.stencil == STENCIL_INDEX(LIR_COUNT, 0, 0) ? 0 : listed.size;
    }
    trace->code = assembler->code;
    trace->code_size = size;
}

#endif /* _Py_JIT */
