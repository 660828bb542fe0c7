/* Removes a store to a local that the same line overwrites unread. flowgraph.c
   includes this file, after its own types.

   A store releases the local's old value, whose finalizer can read every local
   of the frame. So a store is removable only where no release is the last one.
   That invariant is known from a function's entry to the first instruction
   with an effect: until then each value is a constant, or an argument that its
   parameter still owns. */

/* Whether the invariant above is still true after `instr`. */
static bool
preserves_entry_invariant(const cfg_instr *instr, int nparams)
{
    /* A generator's body has a handler too, and others can write its locals
       before it starts. */
    if (instr->i_except != NULL || IS_BLOCK_PUSH_OPCODE(instr->i_opcode)) {
        return false;
    }
    int effects = _PyOpcode_Effects[instr->i_opcode];
    switch (instr->i_opcode) {
        case STORE_FAST:
            /* A parameter may hold the last reference to its argument. */
            if (instr->i_oparg < nparams) {
                return false;
            }
            effects &= ~(EFFECT_RELEASES | EFFECT_WRITES_LOCALS);
            /* fall through */
        case LOAD_FAST:
        case LOAD_CONST:
            /* The oparg says which part of the frame these use. */
            effects &= ~EFFECT_READS_FRAME;
            break;
        default:
            break;
    }
    return effects == 0;
}

/* Drops the stored value instead, or does not load it at all. */
static void
remove_dead_store(cfg_instr *store)
{
    cfg_instr *load = store - 1;
    if (load->i_opcode == LOAD_CONST || load->i_opcode == LOAD_FAST) {
        INSTR_SET_OP0(load, NOP);
        INSTR_SET_OP0(store, NOP);
    }
    else {
        INSTR_SET_OP0(store, POP_TOP);
    }
}

/* Runs after loads that may be unbound have become LOAD_FAST_CHECK, and before
   superinstructions are made. */
static int
remove_dead_stores(basicblock *entry, int nlocals, int nparams)
{
    if (nlocals <= nparams || entry->b_iused == 0 ||
        entry->b_instr[0].i_opcode != RESUME || entry->b_predecessors > 1)
    {
        return SUCCESS; /* No local is known to be unbound here. */
    }
    /* For each local, the index of its last store if that is unread, or 0. */
    int *unread_stores = PyMem_Calloc((size_t)nlocals, sizeof(int));
    if (unread_stores == NULL) {
        PyErr_NoMemory();
        return ERROR;
    }
    int line_start = 1;
    for (int i = 1; i < entry->b_iused; i++) {
        cfg_instr *instr = &entry->b_instr[i];
        if (!preserves_entry_invariant(instr, nparams)) {
            break;
        }
        if (instr->i_loc.lineno != instr[-1].i_loc.lineno) {
            line_start = i; /* A line event sees all earlier stores. */
        }
        if (instr->i_opcode == LOAD_FAST) {
            unread_stores[instr->i_oparg] = 0;
        }
        else if (instr->i_opcode == STORE_FAST) {
            if (unread_stores[instr->i_oparg] >= line_start) {
                remove_dead_store(
                    &entry->b_instr[unread_stores[instr->i_oparg]]);
            }
            unread_stores[instr->i_oparg] = i;
        }
    }
    PyMem_Free(unread_stores);
    return SUCCESS;
}
