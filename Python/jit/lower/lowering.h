/* Declarations shared by the files of jit/lower.

   Lowering makes one pass over the uops, updates a snapshot of the state, and
   emits LIR instructions. A uop emits its exits first, with its operands still
   on the stack, and only then changes the state. */

#ifndef Py_JIT_LOWER_LOWERING_H
#define Py_JIT_LOWER_LOWERING_H

#include "jit/lower/lower.h"
#include "jit/intrinsics/intrinsics.h"
#include "jit/runtime/runtime.h"
#include "jit/ir/snapshot.h"

typedef _PyJitValueId Id;
typedef _PyJitValue Value;

/* One representation, boxed or raw, of one value. Zero means none. */
typedef int Ref;

static inline Ref
get_boxed_ref(Id id)
{
    return 2 * id + BOXED;
}
static inline Ref
get_raw_ref(Id id)
{
    return 2 * id + RAW;
}

typedef struct _PyJitLowering {
    _PyJitCompilation *compilation;
    _PyJitAssembler out;
    _PyJitSnapshot state;
    _PyJitPacker packer;

    /* The uop that is being lowered. For reports, the uops of this trace that
       created each virtual instance and frame. */
    _PyJitUop *uop;
    _PyJitUop *value_origins[JIT_MAX_VALUES];
    _PyJitUop *frame_origins[JIT_MAX_FRAMES];

    Ref location_owners[JIT_LOCATIONS];
    /* The value of use_counter at each register's last use. */
    int last_use[JIT_REGISTERS];
    int use_counter;
    /* Spill slots that must not be allocated. */
    bool is_reserved[JIT_LOCATIONS];

    /* Where a failed guard resumes, and how many guards have already failed at
       that instruction. */
    _Py_CODEUNIT *resume;
    int guard_chain_depth;
    /* An exit that still describes the state, or zero. */
    _PyJitLabel last_exit;
    _PyJitExitStub *stubs;

    /* Allocation takes blocks directly from pymalloc's pools. */
    bool uses_pools;
    /* Code size matters more than call overhead. */
    bool optimize_for_size;
    bool has_flushed;
    /* A generic uop has entered a frame that is not in the state. */
    bool is_between_frames;
    /* The longjmp() target after an unconditional exit has been emitted. */
    jmp_buf trace_end;
} Lowering;

#define VALUE(id) (&l->state.values[id])
#define TOP_FRAME (&l->state.frames[l->state.frame_count - 1])

/* Converts to an integer type, or aborts the compilation if that would change
   the value. */
#define NARROW_TO(type, value)                                  \
    __extension__({                                             \
        type narrowed;                                          \
        if (__builtin_add_overflow(value, 0, &narrowed)) {      \
            _PyJit_AbortCompilation(l->compilation,             \
                                    REASON_VALUE_OUT_OF_RANGE); \
        }                                                       \
        narrowed;                                               \
    })

/* Instructions and registers (lower/lir.c, lower/register_allocator.c) */

/* As `target`: the current guard exit. */
#define GUARD_EXIT (-1)

/* Loads `first` and `second` to registers, and emits `operation`. The other
   arguments initialize fields of the _PyJitLirInstruction. */
#define EMIT_LIR(operation, first, second, ...)                  \
    _PyLower_EmitWithOperands(l, LIR_##operation, first, second, \
                              (_PyJitLirInstruction){__VA_ARGS__})
#define GUARD(operation, first, second, ...) \
    EMIT_LIR(operation, first, second, .target = GUARD_EXIT, __VA_ARGS__)
void _PyLower_EmitWithOperands(Lowering *l, _PyJitLirOpcode operation,
                               Ref first, Ref second,
                               _PyJitLirInstruction instruction);
/* Like EMIT_LIR(), but takes register numbers and allocates none. */
#define EMIT_LIR_ON_REGISTERS(operation, first, second, ...)    \
    _PyLower_EmitInstruction(l, LIR_##operation, first, second, \
                             (_PyJitLirInstruction){__VA_ARGS__})
/* Aborts the compilation if an immediate does not fit its hole. */
void _PyLower_EmitInstruction(Lowering *l, _PyJitLirOpcode operation,
                              int first, int second,
                              _PyJitLirInstruction instruction);

/* Each returns the location of a register. The caller must write a newly
   allocated register next. */
int _PyLower_LoadToRegister(Lowering *l, Ref ref);
int _PyLower_AllocateRegister(Lowering *l, Ref ref);
/* Emits a copy of `ref` to `reg`, and overwrites its contents. */
void _PyLower_CopyToRegister(Lowering *l, Ref ref, int reg);
void _PyLower_SaveRegister(Lowering *l, int reg, int location);
void _PyLower_EvictRegister(Lowering *l, int reg);
/* Frees the register and the spill slot of `ref`. */
void _PyLower_FreeLocations(Lowering *l, Ref ref);
bool _PyLower_HasLocation(Lowering *l, Ref ref);
/* Must precede any code that invalidates the frame slot of `id`. */
void _PyLower_DetachFrameSlot(Lowering *l, Id id);

void _PyLower_SaveArgument(Lowering *l, Ref argument, int reverse_index);
/* These two evict the registers that a call clobbers. `result` may be zero. */
void _PyLower_CallHelper(Lowering *l, _PyJitHelper helper, uintptr_t extra,
                         const Ref *arguments, int count, Ref result);
void _PyLower_CallWithRegisters(Lowering *l, _PyJitRegisterHelper helper,
                                uintptr_t extra, const Ref *arguments,
                                int count, Ref result);
/* For the cold section: `argument` and `result` are in registers, and all
   other registers are preserved. */
void _PyLower_CallHelperPreserving(Lowering *l, _PyJitHelper helper,
                                   uintptr_t extra, Ref argument, Ref result);
/* For the cold section. They cover the live registers from `first` on, except
   that of `excluded`. */
void _PyLower_SaveLiveRegisters(Lowering *l, int first, Ref excluded);
void _PyLower_ReloadLiveRegisters(Lowering *l, int first, Ref excluded);
void _PyLower_LoadWord(Lowering *l, int reg, uintptr_t word);

static inline _PyJitLabel
new_label(Lowering *l)
{
    return _PyJit_NewLabel(&l->out);
}

static inline void
bind_label(Lowering *l, _PyJitLabel label)
{
    _PyJit_BindLabel(&l->out, label);
}

/* Code emitted between these two calls goes to the cold section, and returns
   to the current position. */
static inline _PyJitLabel
begin_slow_path(Lowering *l, _PyJitLabel slow_path)
{
    _PyJitLabel continuation = new_label(l);
    bind_label(l, continuation);
    l->out.section = COLD;
    bind_label(l, slow_path);
    return continuation;
}

static inline void
end_slow_path(Lowering *l, _PyJitLabel continuation)
{
    EMIT_LIR_ON_REGISTERS(GOTO, 0, 0, .target = continuation);
    l->out.section = HOT;
}

/* The code that follows belongs to `marker` (lower/source_ranges.c). */
void _PyLower_BeginSourceRange(Lowering *l, const _PyJitUop *marker);

/* Deferred allocations (lower/allocation_budget.c) */

/* Counts an instance of `type`, or a field if that is NULL, against the
   emergency reserve. */
void _PyLower_DeferAllocation(Lowering *l, PyTypeObject *type);
/* Follows a poll for every event of the eval breaker. */
void _PyLower_RecordPoll(Lowering *l);

/* Fields of virtual objects (lower/virtual_fields.c) */

/* Both return zero for an empty field. The setter steals `value`, and returns
   the reference to the old value. */
Id _PyLower_GetField(Lowering *l, Id owner, int key);
Id _PyLower_SetField(Lowering *l, Id owner, int key, Id value);
int _PyLower_CountFields(Lowering *l, Id owner);
bool _PyLower_IsReachable(Lowering *l, Id from, Id to);
/* Removes the field `key`, or the first one if `key` is negative, and moves
   its reference to `*value`. Returns the number of fields removed, 0 or 1. */
int _PyLower_TakeField(Lowering *l, Id owner, int key, Id *value);
/* Moves all fields to `values`, in the order in which deallocating `owner`
   would release them, and returns their number. */
int _PyLower_TakeFields(Lowering *l, Id owner, Id *values);

/* Values and their references (lower/reference_counts.c) */

/* A new value has no references, and is discarded if it has none after its
   uop. */
Id _PyLower_NewValue(Lowering *l, _PyJitValueKind kind, PyTypeObject *type);
Id _PyLower_NewConstant(Lowering *l, PyObject *constant);
/* A new owned reference. It is not in a register yet. */
Id _PyLower_NewOwnedValue(Lowering *l, PyTypeObject *type);
/* A reference borrowed from `owner`, or from a constant if `owner` is zero. */
Id _PyLower_NewBorrowedValue(Lowering *l, Id owner, bool can_be_replaced);
void _PyLower_DiscardValue(Lowering *l, Id id);
void _PyLower_DiscardUnusedValues(Lowering *l);

/* The value in `slot`, which is an index over all frames. */
Id _PyLower_GetSlot(Lowering *l, int slot);
Id _PyLower_GetOperand(Lowering *l, int operand_path);
/* Loads a field that never changes. */
Id _PyLower_LoadImmutableField(Lowering *l, Id owner, int offset);
/* _PyLower_NewReference() creates a reference, and the others transfer one. */
Id _PyLower_NewReference(Lowering *l, Id id);
void _PyLower_PushValue(Lowering *l, Id id);
Id _PyLower_PopValue(Lowering *l);
/* Releases the reference at the end of the instruction. `id` may be zero. */
void _PyLower_ReleaseReference(Lowering *l, Id id);
/* Transfers the reference to the heap location in which it was stored. */
void _PyLower_StealReference(Lowering *l, Id id);
/* Releases `pop_count` stack items, the deepest first, and pushes `result` if
   it is nonzero. */
void _PyLower_ReplaceOperands(Lowering *l, int pop_count, Id result);

/* Adjusts ob_refcnt so that it includes `owned_count` references of the
   state. */
void _PyLower_SetOwnedCount(Lowering *l, Id id, int owned_count);
/* Promotes to owned references the values borrowed from `borrow_owner`, or
   from any mutable container if `borrow_owner` is zero. */
void _PyLower_PromoteBorrows(Lowering *l, Id borrow_owner);
void _PyLower_FlushReleases(Lowering *l, _Py_CODEUNIT *resume,
                            bool is_inside_superinstruction);

static inline int
get_local_slot(Lowering *l, int index)
{
    return TOP_FRAME->base + 1 + index;
}

/* Virtual objects and boxes (lower/materialization.c) */

/* The container steals the references to `items`. */
Id _PyLower_NewContainer(Lowering *l, PyTypeObject *type, const Id *items,
                         int count);
Id _PyLower_NewInstance(Lowering *l, PyTypeObject *type);
/* Stores a new reference to `value` in an empty field of the virtual object
   `owner`. */
void _PyLower_AddField(Lowering *l, Id owner, int key, Id value);

/* Allocates the object for `id` if it is virtual or unboxed. */
Ref _PyLower_MaterializeValue(Lowering *l, Id id);
/* Materializes the virtual object `id` from `items`, which it steals. They are
   materialized already, as that may overwrite the builder's arguments. */
void _PyLower_CallBuilder(Lowering *l, Id id, const Id *items, int count);
/* Materializes every virtual object that will be tracked, oldest first. */
void _PyLower_MaterializeTrackedObjects(Lowering *l);
/* Materializes a value that replaces `old`, and may reuse the box of `old`. */
Ref _PyLower_MaterializeReusingBox(Lowering *l, Id id, Id old);
/* An int that is too large to unbox takes the guard exit. */
Ref _PyLower_UnboxNumber(Lowering *l, Id id, bool is_int);

static inline bool
is_virtual(Lowering *l, Id id)
{
    return VALUE(id)->kind == VALUE_VIRTUAL;
}

/* Positions in the collector's list (lower/tracking_order.c) */

/* For a new virtual object that stock would track now. */
void _PyLower_AssignCreationRank(Lowering *l, Id id);
/* Must precede code that may track a new object. */
void _PyLower_ReservePositions(Lowering *l);
/* Returns the address of the node before which the virtual object belongs. */
uintptr_t _PyLower_PrepareToTrack(Lowering *l, Id id);
/* For a virtual object that has been tracked, or that no longer exists. */
void _PyLower_ReleasePosition(Lowering *l, Id id);
/* `sources` maps each value of `head` to a current value. If the groups and
   their orders match, the second function assigns the placeholders of
   `head`. */
bool _PyLower_MatchPositions(Lowering *l, const _PyJitSnapshot *head,
                             const Id *sources);
void _PyLower_RenamePlaceholders(Lowering *l, const _PyJitSnapshot *head,
                                 const Id *sources);

/* Exits (lower/side_exits.c) */

_PyJitPackedSnapshot _PyLower_TakeSnapshot(Lowering *l);
/* Initializes the state for a root trace, or from the parent exit of a side
   trace. */
void _PyLower_InitializeState(Lowering *l);
/* Each creates an exit with the current state. The second also emits its
   stub. */
_PyJitExit *_PyLower_NewExit(Lowering *l, _PyJitExitKind kind,
                             _Py_CODEUNIT *resume,
                             bool is_inside_superinstruction);
_PyJitLabel _PyLower_EmitExit(Lowering *l, _PyJitExitKind kind,
                              _Py_CODEUNIT *resume,
                              bool is_inside_superinstruction);
_PyJitLabel _PyLower_GetGuardExit(Lowering *l);
/* For a guard whose `condition` is known at compile time. */
void _PyLower_ExitUnless(Lowering *l, bool condition);
static inline bool
_PyLower_IsStaticLink(Lowering *l, _PyJitExitKind kind)
{
    return kind == EXIT_LINK && !_PyJit_IsShim(TOP_FRAME->code);
}

/* Emits an exit without a snapshot. The frame state must be flushed, with the
   instr_ptr and the stacktop unless the exit is a static link. */
void _PyLower_EmitPlainExit(Lowering *l, _PyJitExitKind kind,
                            _Py_CODEUNIT *resume);

/* Frames (lower/frame_flush.c, lower/calls.c) */

static inline bool
is_top_frame_materialized(Lowering *l)
{
    return l->state.materialized_frame_count == l->state.frame_count;
}

static inline int
get_stack_depth(const _PyJitFrame *frame)
{
    return frame->top - frame->base - 1;
}

/* Adds a virtual frame that has no slots yet. */
_PyJitFrame *_PyLower_PushFrame(Lowering *l, PyCodeObject *code,
                                _Py_CODEUNIT *instr);
/* Records which values are stored in the innermost materialized frame. */
void _PyLower_AttachFrameSlots(Lowering *l);

/* Writes the state to the interpreter's frames, except for the instr_ptr and
   the stacktop of the innermost one. */
void _PyLower_FlushFrameState(Lowering *l);
/* These two write those. */
void _PyLower_WriteInstructionPointer(Lowering *l, _PyJitFrame *frame);
void _PyLower_WriteStackTop(Lowering *l);
/* Stores `id` in slot `index` of the innermost materialized frame. */
void _PyLower_WriteSlot(Lowering *l, int index, Id id);
void _PyLower_LowerGenericUop(Lowering *l, const _PyJitUop *uop);
void _PyLower_GuardFrame(Lowering *l, const _PyJitUop *uop);
/* Whether the _GUARD_NAMESPACE `passed` makes `guard` redundant. Either may be
   NULL. */
bool _PyLower_ImpliesNamespaceGuard(const _PyJitUop *passed,
                                    const _PyJitUop *guard);

/* Stack checks (lower/stack_checks.c) */

/* Removes, in place, each _CHECK_STACK_LIMIT that an earlier one can include.
   The state must be the initial one. */
_PyJitUops _PyLower_MergeStackChecks(Lowering *l, _PyJitUops uops);
/* Guards that `words` and `calls` are free above the innermost frame. */
void _PyLower_CheckStackLimit(Lowering *l, int words, int calls);

/* Loops (lower/state_merge.c) */

/* Normalizes the state so that other paths can merge into it, and returns a
   snapshot. */
_PyJitPackedSnapshot _PyLower_BeginLoopHeader(Lowering *l);
/* Whether merging into `head` would materialize a value, or fail. */
bool _PyLower_WouldMaterialize(Lowering *l, const _PyJitSnapshot *head);
/* Moves each value to its locations in `head`. Returns false if the states are
   incompatible. */
bool _PyLower_MergeState(Lowering *l, const _PyJitSnapshot *head);

/* Lowering by category of uop. Each returns false for a uop of another
   category. */

bool _PyLower_LowerGuardUop(Lowering *l, const _PyJitUop *uop);
bool _PyLower_LowerVariableUop(Lowering *l, const _PyJitUop *uop);
bool _PyLower_LowerNumberUop(Lowering *l, const _PyJitUop *uop);
bool _PyLower_LowerObjectUop(Lowering *l, const _PyJitUop *uop);
bool _PyLower_LowerFrameUop(Lowering *l, const _PyJitUop *uop);
bool _PyLower_LowerIteratorUop(Lowering *l, const _PyJitUop *uop);
bool _PyLower_LowerIntrinsicUop(Lowering *l, const _PyJitUop *uop);

/* Returns the result, and exits if the intrinsic falls back. */
Id _PyLower_CallIntrinsic(Lowering *l, const _PyJitIntrinsic *intrinsic,
                          uintptr_t extra, const Id *operands, int count);

/* Inline code for three intrinsics. The first two return false to fall back to
   the call. */
bool _PyLower_MakeRange(Lowering *l, int count, int pop_count);
bool _PyLower_MakeIterator(Lowering *l);
void _PyLower_AdvanceIterator(Lowering *l, int kind);

void _PyLower_GuardType(Lowering *l, Id id, PyTypeObject *type);
/* Guards an immutable word of an object whose type is guarded. */
void _PyLower_GuardWord(Lowering *l, Id id, int offset, uintptr_t expected);
/* Each returns an unboxed number in a new register: uninitialized, or a copy
   of `from`. */
Id _PyLower_NewNumber(Lowering *l, PyTypeObject *type);
Id _PyLower_CopyNumber(Lowering *l, PyTypeObject *type, Ref from);
/* Loads an item of `list`. `index` must be in range. */
Id _PyLower_LoadListItem(Lowering *l, Id list, int index);

/* Loads a field, and guards against NULL if `may_be_null`. `from` is `owner`
   or an address. */
Id _PyLower_LoadField(Lowering *l, Id owner, Ref from, int offset,
                      bool may_be_null);
/* Stores `value` in a field in memory, and returns the reference to the old
   value. */
Id _PyLower_ExchangeField(Lowering *l, Ref to, int offset, Id value);
/* Pops a value, and stores it at `address`, whose old value is not NULL. */
void _PyLower_PopAndStore(Lowering *l, Ref address);
/* Loads the value at `position` in a dict whose keywords are guarded. */
Id _PyLower_LoadKeyword(Lowering *l, Id dict, int position);

#endif /* !Py_JIT_LOWER_LOWERING_H */
