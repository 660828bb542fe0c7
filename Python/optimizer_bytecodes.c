// The optimizer's rules, one for each uop that can be lowered. This replaces
// upstream's file. optimizer_analysis.c runs them, and has their helpers.
//
// A rule runs on the path that was recorded, so its facts agree with what
// each guard tests. It may change `this_instr`, and _NOP removes that. It clears
// `ctx->may_exit` if its uop cannot exit the trace.

// BEGIN BYTECODES //

    op(_SET_IP, (--)) {
        ctx->may_exit = this_instr->flags & ~UOP_LOWERED;
    }

    op(_TIER2_RESUME_CHECK, (--)) {
    }

    ///////// Attributes /////////

    op(_NEW_OBJECT, (null, unused[oparg] -- self, unused[oparg])) {
        self = sym_new_object(ctx, (PyTypeObject *)type);
    }

    op(_NEW_BY_BUILTIN_BASE, (null, unused[oparg] -- self, unused[oparg])) {
        self = sym_new_not_null(ctx);
        sym_set_type(ctx, self, (PyTypeObject *)type);
    }

    op(_STORE_ATTR_INSTANCE_VALUE, (value, owner --)) {
        if (store_field(ctx, stack_pointer - 2, INLINE_VALUE_OFFSET(index), true)) {
            JIT_COUNT(rule_null_value_store);
            this_instr->opcode = _STORE_ATTR_INSTANCE_VALUE_NULL;
        }
    }

    op(_STORE_ATTR_SLOT, (value, owner --)) {
        if (store_field(ctx, stack_pointer - 2, index, false)) {
            JIT_COUNT(rule_null_slot_store);
            this_instr->opcode = _STORE_ATTR_SLOT_NULL;
        }
    }

    op(_LOAD_ATTR_INSTANCE_VALUE, (owner -- attr)) {
        attr = load_field(ctx, this_instr, owner, INLINE_VALUE_OFFSET(index));
    }

    op(_LOAD_ATTR_SLOT, (owner -- attr)) {
        attr = load_field(ctx, this_instr, owner, index);
    }

    op(_MATCH_FIELDS, (subject, cls, names -- attributes)) {
        attributes = sym_new_type(ctx, &PyTuple_Type);
    }

    op(_LOAD_ATTR_FROM_DICT, (owner -- attr)) {
        attr = sym_new_not_null(ctx);
    }

    op(_STORE_ATTR_IN_DICT, (value, owner --)) {
    }

    op(_BIND_METHOD, (receiver -- method)) {
        method = sym_new_type(ctx, (PyTypeObject *)this_instr->operand2);
        *sym_get_immutable_field(ctx, method, offsetof(PyMethodObject, im_func)) = sym_new_const(ctx, function);
        *sym_get_immutable_field(ctx, method, offsetof(PyMethodObject, im_self)) = receiver;
    }

    op(_UNBIND_BUILTIN, (bound, null, unused[oparg] -- method, self, unused[oparg])) {
        method = sym_new_const(ctx, descriptor);
        self = load_immutable_field(ctx, bound, offsetof(PyCFunctionObject, m_self));
    }

    op(_UNPACK_SETATTR, (args[oparg] -- saved_value, value, owner)) {
        saved_value = value = args[oparg - 1];
        owner = OPERAND_SYMBOL(operand_path);
    }

    ///////// Guards /////////

    op(_GUARD_TYPE, (--)) {
        Symbol *object = OPERAND_SYMBOL(oparg);
        remove_guard_if(this_instr, _PyJit_TestType(get_known_facts(ctx, object), (PyTypeObject *)expected) == TRISTATE_TRUE);
        sym_set_type(ctx, object, (PyTypeObject *)expected);
    }

    op(_GUARD_TYPE_IS_NOT, (--)) {
    }

    op(_GUARD_IS, (--)) {
        Symbol *object = OPERAND_SYMBOL(oparg);
        remove_guard_if(this_instr, _PyJit_TestIdentity(get_known_facts(ctx, object), expected) == TRISTATE_TRUE);
        if (object->permanent_type == &PyBool_Type && object->origin > 0 && !object->constant) {
            get_uop(ctx, object->origin)->flags |=
                expected == Py_True ? UOP_EXPECTS_TRUE : UOP_EXPECTS_FALSE;
        }
        sym_set_const(object, expected);
    }

    op(_GUARD_IS_NOT, (--)) {
        Symbol *object = OPERAND_SYMBOL(oparg);
        _PyJitKnownFacts known = get_known_facts(ctx, object);
        _PyJitTristate matches = unexpected ? _PyJit_TestType(known, Py_TYPE(unexpected)) : _PyJit_TestIdentity(known, NULL);
        remove_guard_if(this_instr, matches == TRISTATE_FALSE);
        object->is_not_null |= unexpected == NULL;
    }

    op(_GUARD_WORD, (--)) {
        Symbol *object = OPERAND_SYMBOL(oparg);
        Symbol **word = sym_get_immutable_field(ctx, object, (int)this_instr->operand2);
        remove_guard_if(this_instr, object->constant != NULL || *word != NULL);
        *word = new_word(ctx);
    }

    op(_GUARD_MEMORY, (--)) {
    }

    op(_GUARD_FUNCTION, (--)) {
        Symbol *object = OPERAND_SYMBOL(oparg);
        PyFunctionObject *function = (PyFunctionObject *)object->constant;
        // The function may have changed since this uop was recorded.
        remove_guard_if(this_instr,
                  _PyJit_TestCode(get_known_facts(ctx, object), (PyCodeObject *)code) == TRISTATE_TRUE ||
                  (function != NULL && _PyJit_IsPlainFunction(object->constant) && function->func_code == code &&
                   _PyJit_DependOnFunction(ctx->symbols.compilation->executor, function)));
        sym_set_type(ctx, object, &PyFunction_Type);
        sym_get_facts(ctx, object)->code = (PyCodeObject *)code;
    }

    op(_GUARD_VALUES_VALID, (--)) {
        _Py_UopsObjectFacts *facts = sym_get_facts(ctx, OPERAND_SYMBOL(oparg));
        remove_guard_if(this_instr, facts->values_are_valid);
        facts->values_are_valid = true;
    }

    op(_GUARD_ONLY_VALUES, (--)) {
        Symbol *object = OPERAND_SYMBOL(oparg);
        remove_guard_if(this_instr, has_only_values(ctx, object));
        sym_get_facts(ctx, object)->values_are_valid = sym_get_facts(ctx, object)->has_no_dict = true;
    }

    op(_GUARD_STILL_NEW, (--)) {
        guard_null_fields(ctx, this_instr, OPERAND_SYMBOL(oparg), (PyTypeObject *)type);
    }

    op(_GUARD_NOT_SHADOWED, (--)) {
    }

    op(_GUARD_SHARED, (--)) {
    }

    op(_GUARD_GETTER, (--)) {
    }

    op(_GUARD_KEYWORDS, (--)) {
    }

    op(_GUARD_ORDER, (--)) {
    }

    op(_GUARD_BELOW_DIVISOR, (--)) {
    }

    op(_GUARD_SIGN, (--)) {
        PyObject *number = stack_pointer[-1]->constant;
        remove_guard_if(this_instr, number != NULL && _PyLong_IsCompact((PyLongObject *)number));
    }

    op(_GUARD_NAMESPACE, (--)) {
        // A function's namespaces never change.
        bool is_constant = oparg == 0 && FRAME->function->constant != NULL;
        remove_guard_if(this_instr, is_constant || FRAME->guarded_namespaces > oparg);
        FRAME->guarded_namespaces = Py_MAX(FRAME->guarded_namespaces, 1 + oparg);
    }

    ///////// Locals and the stack /////////

    op(_LOAD_FAST, (-- value)) {
        value = GETLOCAL(oparg);
        value->is_not_null = true;
        ctx->may_exit = false;
    }

    op(_LOAD_FAST_CHECK, (-- value)) {
        value = GETLOCAL(oparg);
        value->is_not_null = true;
    }

    op(_LOAD_FAST_AND_CLEAR, (-- value)) {
        value = GETLOCAL(oparg);
        GETLOCAL(oparg) = sym_new_null(ctx);
    }

    op(_STORE_FAST, (value --)) {
        ctx->may_exit = !has_trivial_destructor(GETLOCAL(oparg));
        GETLOCAL(oparg) = value;
    }

    op(_LOAD_CONST_INLINE, (-- value)) {
        value = sym_new_const(ctx, ptr);
        ctx->may_exit = false;
    }

    op(_PUSH_NULL, (-- null)) {
        null = sym_new_null(ctx);
    }

    op(_POP_TOP, (value --)) {
    }

    op(_END_SEND, (receiver, value -- result)) {
        result = value;
    }

    op(_COPY, (bottom, unused[oparg-1] -- bottom, unused[oparg-1], top)) {
        top = bottom;
        ctx->may_exit = false;
    }

    op(_SWAP, (bottom, unused[oparg-2], top -- top, unused[oparg-2], bottom)) {
    }

    op(_REPLACE_WITH_CONST, (args[oparg] -- res)) {
        res = sym_new_const(ctx, constant);
    }

    op(_KEEP_OPERAND, (args[oparg] -- res)) {
        res = OPERAND_SYMBOL(operand_path);
    }

    ///////// Cells and globals /////////

    op(_MAKE_CELL, (--)) {
        GETLOCAL(oparg) = sym_new_type(ctx, &PyCell_Type);
    }

    op(_COPY_FREE_VARS, (--)) {
        for (int i = 1; i <= oparg; i++) {
            GETLOCAL(FRAME->code->co_nlocalsplus - i) = sym_new_type(ctx, &PyCell_Type);
        }
    }

    op(_LOAD_DEREF, (-- value)) {
        value = sym_new_not_null(ctx);
    }

    op(_STORE_DEREF, (value --)) {
    }

    op(_LOAD_VARIABLE, (module[oparg & 1] -- value)) {
        value = sym_new_not_null(ctx);
    }

    op(_STORE_VARIABLE, (value, cls[oparg & 1] --)) {
    }

    ///////// Numbers and tests /////////

    op(_INT_OPERATION, (args[oparg] -- res)) {
        res = sym_new_type(ctx, &PyLong_Type);
    }

    op(_FLOAT_OPERATION, (args[oparg] -- res)) {
        res = sym_new_type(ctx, &PyFloat_Type);
    }

    op(_COMPARE_NUMBERS, (left, right -- res)) {
        res = sym_new_type(ctx, &PyBool_Type);
    }

    op(_IS_OP, (left, right -- res)) {
        res = sym_new_type(ctx, &PyBool_Type);
    }

    op(_INT_IS_TRUE, (value -- res)) {
        res = sym_new_type(ctx, &PyBool_Type);
    }

    op(_HAS_LENGTH, (value -- res)) {
        res = sym_new_type(ctx, &PyBool_Type);
    }

    op(_UNARY_NOT, (value -- res)) {
        res = sym_new_type(ctx, &PyBool_Type);
    }

    ///////// Containers /////////

    op(_RUN_INTRINSIC, (args[oparg] -- res)) {
        JIT_COUNT(rule_intrinsic_call);
        res = sym_new_type(ctx, ((const _PyJitIntrinsic *)intrinsic)->result_type);
    }

    op(_STORE_BY_INTRINSIC, (args[oparg] --)) {
        apply_intrinsic_store(ctx, (const _PyJitIntrinsic *)intrinsic);
    }

    op(_BUILD_TUPLE, (values[oparg] -- tuple)) {
        this_instr->flags &= oparg < JIT_ARGUMENTS ? ~0 : ~UOP_LOWERED;
        tuple = new_tuple(ctx, values, oparg);
    }

    op(_BUILD_LIST, (values[oparg] -- list)) {
        this_instr->flags &= oparg < JIT_ARGUMENTS ? ~0 : ~UOP_LOWERED;
        list = sym_new_type(ctx, &PyList_Type);
    }

    op(_CONCATENATE_TUPLE, (items[oparg] -- tuple)) {
        tuple = sym_new_type(ctx, &PyTuple_Type);
    }

    op(_NEW_DICT, (-- dict)) {
        dict = sym_new_type(ctx, &PyDict_Type);
    }

    op(_MERGE_KEYWORDS, (dicts[2] -- merged)) {
        merged = sym_new_type(ctx, &PyDict_Type);
    }

    op(_UNPACK_ARRAY, (array -- items[oparg])) {
        for (int i = 0; i < oparg; i++) {
            items[oparg - 1 - i] = is_list ? sym_new_not_null(ctx) : load_immutable_field(ctx, array, TUPLE_ITEM_OFFSET(i));
        }
    }

    op(_LOAD_LENGTH, (args[oparg] -- res)) {
        res = sym_new_type(ctx, &PyLong_Type);
    }

    op(_LOAD_ITEM, (sequence, index -- res)) {
        res = sym_new_not_null(ctx);
    }

    op(_STORE_ITEM, (value, list, index --)) {
    }

    op(_LIST_APPEND, (item --)) {
    }

    op(_APPEND_TO_LIST, (method, list, item -- none)) {
        none = sym_new_const(ctx, Py_None);
    }

    op(_GUARD_HAS_NEXT, (--)) {
    }

    op(_ITER_NEXT_LIST, (-- next)) {
        next = sym_new_not_null(ctx);
    }

    op(_ITER_NEXT_TUPLE, (-- next)) {
        next = sym_new_not_null(ctx);
    }

    op(_ITER_NEXT_RANGE, (-- next)) {
        next = sym_new_type(ctx, &PyLong_Type);
    }

    op(_FINISH_ITERATION, (iterator --)) {
    }

    ///////// Frames /////////

    op(_CHECK_STACK_LIMIT, (--)) {
    }

    op(_PUSH_CALL, (--)) {
        stack_pointer = push_call(ctx, stack_pointer, (const _PyJitCallPlan *)call);
    }

    op(_GUARD_FRAME_NOT_ESCAPED, (--)) {
        // Only arbitrary code can make a frame that the trace has pushed escape.
        remove_guard_if(this_instr, FRAME->pushed_at > ctx->symbols.last_escape);
    }

    op(_POP_FRAME, (--)) {
        stack_pointer = pop_frame(ctx, stack_pointer[-1]);
    }

    op(_POP_SHIM, (--)) {
        stack_pointer = pop_frame(ctx, oparg ? stack_pointer[-1] : NULL);
    }

    op(_RETURN_GENERATOR, (--)) {
        stack_pointer = pop_frame(ctx, sym_new_not_null(ctx));
    }

    op(_GUARD_SINK, (--)) {
    }

    op(_ADD_TO_SINK, (addend --)) {
    }

    // The rest are never lowered, and always run in their generic form.

    op(_ENTER_GENERATOR, (--)) {
        this_instr->flags &= ~UOP_LOWERED;
        stack_pointer -= oparg;
    }

    op(_CALL_GENERATOR, (--)) {
        this_instr->flags &= ~UOP_LOWERED;
        stack_pointer = push_unknown_frame(ctx, stack_pointer - oparg, (PyCodeObject *)shim, oparg);
    }

    op(_GUARD_FRAME, (--)) {
        stack_pointer = push_unknown_frame(ctx, stack_pointer, (PyCodeObject *)this_instr->operand2, oparg);
    }

    op(_YIELD_VALUE, (--)) {
        this_instr->flags &= ~UOP_LOWERED;
        stack_pointer = pop_frame(ctx, stack_pointer[-1]);
    }

// END BYTECODES //
