// The uops that only traces use. Each is defined here in its generic form,
// which the recorder executes and which is the reference for its lowering.
// CURRENT_OPERAND2() is the second operand. ir/uop.h defines operand paths and
// intrinsics, and ir/call_plan.h calls and shims.

// BEGIN BYTECODES //

        ///////// Guards. Their oparg is an operand path. /////////

        // The executor depends on the type.
        tier2 op(_GUARD_TYPE, (expected/4 --)) {
            PyObject *object = _PyJit_GetOperand(stack_pointer, oparg);
            EXIT_IF(object == NULL || (PyObject *)Py_TYPE(object) != expected);
        }

        tier2 op(_GUARD_TYPE_IS_NOT, (unexpected/4 --)) {
            EXIT_IF((PyObject *)Py_TYPE(_PyJit_GetOperand(stack_pointer, oparg)) == unexpected);
        }

        tier2 op(_GUARD_IS, (expected/4 --)) {
            EXIT_IF(_PyJit_GetOperand(stack_pointer, oparg) != expected);
        }

        tier2 op(_GUARD_IS_NOT, (unexpected/4 --)) {
            EXIT_IF(_PyJit_GetOperand(stack_pointer, oparg) == unexpected);
        }

        // An immutable word of the object. The second operand is its offset.
        tier2 op(_GUARD_WORD, (expected/4 --)) {
            PyObject *object = _PyJit_GetOperand(stack_pointer, oparg);
            EXIT_IF(FIELD_AT(object, CURRENT_OPERAND2()) != expected);
        }

        // A word of a constant that has no watchpoint. The second operand is its
        // address.
        tier2 op(_GUARD_MEMORY, (expected/4 --)) {
            EXIT_IF(FIELD_AT(CURRENT_OPERAND2(), 0) != expected);
        }

        tier2 op(_GUARD_FUNCTION, (code/4 --)) {
            PyObject *object = _PyJit_GetOperand(stack_pointer, oparg);
            EXIT_IF(!_PyJit_IsPlainFunction(object));
            EXIT_IF(((PyFunctionObject *)object)->func_code != code);
        }

        // Releasing the top oparg items, or the slots of the innermost `frame_count`
        // frames, deallocates only objects of atomic types.
        tier2 op(_GUARD_SHARED, (frame_count/1 --)) {
            EXIT_IF(!_PyJit_AreSlotsShared(frame, stack_pointer, oparg, frame_count));
        }

        tier2 op(_GUARD_VALUES_VALID, (--)) {
            PyObject *object = _PyJit_GetOperand(stack_pointer, oparg);
            EXIT_IF(!_PyObject_InlineValues(object)->valid);
        }

        tier2 op(_GUARD_ONLY_VALUES, (--)) {
            EXIT_IF(!_PyJit_HasOnlyValues(_PyJit_GetOperand(stack_pointer, oparg)));
        }

        // The preconditions of the _NULL stores: type, no dict, valid inline values,
        // NULL fields.
        tier2 op(_GUARD_STILL_NEW, (type/4 --)) {
            PyObject *object = _PyJit_GetOperand(stack_pointer, oparg);
            EXIT_IF(!_PyJit_AreFieldsNull(object, (PyTypeObject *)type, (void *)CURRENT_OPERAND2()));
        }

        tier2 op(_GUARD_NOT_SHADOWED, (name/4 --)) {
            EXIT_IF(!_PyJit_LacksAttribute(_PyJit_GetOperand(stack_pointer, oparg), name));
        }

        // `name` is a property whose getter is the second operand.
        tier2 op(_GUARD_GETTER, (name/4 --)) {
            EXIT_IF((uintptr_t)_PyJit_FindGetter(_PyJit_GetOperand(stack_pointer, oparg), name) != CURRENT_OPERAND2());
        }

        tier2 op(_GUARD_KEYWORDS, (keywords/4 --)) {
            EXIT_IF(!_PyJit_HasKeywords(_PyJit_GetOperand(stack_pointer, oparg), (void *)keywords));
        }

        // If oparg is set, the globals must also be the frame's locals.
        tier2 op(_GUARD_NAMESPACE, (globals/4 --)) {
            EXIT_IF(GLOBALS() != globals);
            EXIT_IF((uintptr_t)BUILTINS() != CURRENT_OPERAND2());
            EXIT_IF(oparg && LOCALS() != globals);
        }

        ///////// The stack /////////

        tier2 op(_REPLACE_WITH_CONST, (constant/4, args[oparg] -- res)) {
            res = Py_NewRef(constant);
            _PyJit_ReleaseAll(args, oparg);
        }

        tier2 op(_KEEP_OPERAND, (operand_path/1, args[oparg] -- res)) {
            res = Py_NewRef(_PyJit_GetOperand(stack_pointer, operand_path));
            _PyJit_ReleaseAll(args, oparg);
        }

        // Replaces a dead store.
        tier2 op(_DISCARD, (args[oparg] --)) {
            _PyJit_ReleaseAll(args, oparg);
        }

        // Converts a call of object.__setattr__ into the operands of a store. As in the
        // call, the stack keeps the value alive until the owner is released.
        tier2 op(_UNPACK_SETATTR, (operand_path/1, args[oparg] -- saved_value, value, owner)) {
            saved_value = Py_NewRef(args[oparg - 1]);
            value = Py_NewRef(args[oparg - 1]);
            owner = Py_NewRef(_PyJit_GetOperand(stack_pointer, operand_path));
            _PyJit_ReleaseAll(args, oparg);
        }

        ///////// Objects /////////

        // Stores the new object in the NULL slot above the callable.
        tier2 op(_NEW_OBJECT, (type/4, null, unused[oparg] -- self, unused[oparg])) {
            assert(null == NULL);
            (void)null;
            self = PyType_GenericAlloc((PyTypeObject *)type, 0);
            if (self == NULL) {
                ERROR_NO_POP();
            }
        }

        // Likewise for a class with a built-in base. The second operand is the number
        // of arguments that the base's __new__ gets.
        tier2 op(_NEW_BY_BUILTIN_BASE, (type/4, null, args[oparg] -- self, args[oparg])) {
            assert(null == NULL);
            (void)null;
            self = _PyJit_NewByBuiltinBase((PyTypeObject *)type, args, (int)CURRENT_OPERAND2());
            if (self == NULL) {
                ERROR_NO_POP();
            }
        }

        // For these two, the field is NULL and the owner has another reference.
        tier2 op(_STORE_ATTR_INSTANCE_VALUE_NULL, (index/1, value, owner --)) {
            PyDictValues *inline_values = _PyObject_InlineValues(owner);
            assert(inline_values->values[index] == NULL);
            inline_values->values[index] = value;
            _PyDictValues_AddToInsertionOrder(inline_values, index);
            _Py_DECREF_NO_DEALLOC(owner);
        }

        tier2 op(_STORE_ATTR_SLOT_NULL, (offset/1, value, owner --)) {
            assert(FIELD_AT(owner, offset) == NULL);
            FIELD_AT(owner, offset) = value;
            _Py_DECREF_NO_DEALLOC(owner);
        }

        // Loads a field whose value is known in the trace. The second operand is the
        // value's type.
        tier2 op(_LOAD_FORWARDED, (offset/1, owner -- attr)) {
            attr = Py_NewRef(FIELD_AT(owner, offset));
            DECREF_INPUTS();
        }

        // A MATCH_CLASS that succeeds if the subject has these fields.
        tier2 op(_MATCH_FIELDS, (fields/4, subject, cls, names -- attributes)) {
            attributes = _PyJit_GatherFields(subject, (void *)fields);
            EXIT_IF(attributes == NULL);
            DECREF_INPUTS();
        }

        // For these two, the oparg is the index of `name` in the owner's dict.
        tier2 op(_LOAD_ATTR_FROM_DICT, (name/4, owner -- attr)) {
            PyObject **slot = _PyJit_FindDictSlot(tstate, owner, oparg, name, false);
            EXIT_IF(slot == NULL);
            attr = Py_NewRef(*slot);
            DECREF_INPUTS();
        }

        tier2 op(_STORE_ATTR_IN_DICT, (name/4, value, owner --)) {
            PyObject **slot = _PyJit_FindDictSlot(tstate, owner, oparg, name, true);
            EXIT_IF(slot == NULL);
            Py_SETREF(*slot, value);
            Py_DECREF(owner);
        }

        // Calls the C function of a getset descriptor of the owner's type.
        tier2 op(_LOAD_ATTR_BY_GETTER, (descriptor/4, owner -- attr)) {
            attr = _PyJit_CallGetter((PyGetSetDescrObject *)descriptor, owner, (PyObject *)CURRENT_OPERAND2());
            DECREF_INPUTS();
            ERROR_IF(attr == NULL, error);
        }

        // The second operand is the type: method, or method wrapper.
        tier2 op(_BIND_METHOD, (function/4, receiver -- method)) {
            PyObject *fields[] = {function, receiver};
            method = _PyJit_BuildObject((PyTypeObject *)CURRENT_OPERAND2(), fields, 2);
            DECREF_INPUTS();
            ERROR_IF(method == NULL, error);
        }

        // Converts a call of a bound built-in method into a call of its descriptor.
        tier2 op(_UNBIND_BUILTIN, (descriptor/4, bound, null, unused[oparg] -- method, self, unused[oparg])) {
            assert(null == NULL);
            (void)null;
            method = Py_NewRef(descriptor);
            self = Py_NewRef(PyCFunction_GET_SELF(bound));
            stack_pointer[-2 - oparg] = method;
            stack_pointer[-1 - oparg] = self;
            Py_DECREF(bound);
        }

        // A global, or a class attribute that is not a descriptor. `oparg >> 1` is its
        // index in `dict`, and the second operand is its name.
        tier2 op(_LOAD_VARIABLE, (dict/4, module[oparg & 1] -- res)) {
            PyDictUnicodeEntry *entry = _PyJit_GetEntryIfNamed(dict, oparg >> 1, (PyObject *)CURRENT_OPERAND2());
            EXIT_IF(entry == NULL);
            res = Py_NewRef(entry->me_value);
            _PyJit_ReleaseAll(module, oparg & 1);
        }

        // Only a value of an atomic type is stored in a class.
        tier2 op(_STORE_VARIABLE, (dict/4, value, cls[oparg & 1] --)) {
            PyDictUnicodeEntry *entry = _PyJit_GetEntryIfNamed(dict, oparg >> 1, (PyObject *)CURRENT_OPERAND2());
            EXIT_IF(entry == NULL || !_PyJit_TryBumpDictVersion(tstate, dict, oparg & 1));
            _PyJit_ReleaseAll(cls, oparg & 1);
            Py_SETREF(entry->me_value, Py_NewRef(value));
            Py_DECREF(value);
        }

        tier2 op(_RUN_INTRINSIC, (intrinsic/4, args[oparg] -- res)) {
            res = _PyJit_RunIntrinsic(intrinsic, stack_pointer, CURRENT_OPERAND2());
            EXIT_IF(res == NULL);
            _PyJit_ReleaseAll(args, oparg);
        }

        // The intrinsic returns the value that it replaced, or None. Releases
        // are in the order of the interpreter's generic stores.
        tier2 op(_STORE_BY_INTRINSIC, (intrinsic/4, args[oparg] --)) {
            PyObject *replaced_value = _PyJit_RunIntrinsic(intrinsic, stack_pointer, CURRENT_OPERAND2());
            EXIT_IF(replaced_value == NULL);
            Py_DECREF(replaced_value);
            _PyJit_ReleaseAll(args, oparg);
        }

        tier2 op(_IMPORT_MODULE, (name/4, level, fromlist -- module)) {
            module = _PyEval_ImportName(tstate, frame, name, fromlist, level);
            DECREF_INPUTS();
            ERROR_IF(module == NULL, error);
        }

        tier2 op(_IMPORT_MEMBER, (name/4, module -- module, member)) {
            member = _PyEval_ImportFrom(tstate, module, name);
            ERROR_IF(member == NULL, error);
        }

        ///////// Numbers. The operands are the top one or two popped items. /////////

        tier2 op(_INT_OPERATION, (operation/1, args[oparg] -- res)) {
            res = _PyJit_RunIntOperation(operation, stack_pointer);
            EXIT_IF(res == NULL);
            _PyJit_ReleaseAll(args, oparg);
        }

        // Here and below, the second operand has the LEFT_IS_INT and RIGHT_IS_INT
        // flags.
        tier2 op(_FLOAT_OPERATION, (operation/1, args[oparg] -- res)) {
            res = _PyJit_RunFloatOperation(operation, stack_pointer);
            EXIT_IF(res == NULL);
            _PyJit_ReleaseAll(args, oparg);
        }

        // `outcomes` has the COMPARISON_ bits for which the result is true.
        tier2 op(_COMPARE_NUMBERS, (outcomes/1, left, right -- res)) {
            res = _PyJit_CompareNumbers(outcomes, stack_pointer);
            EXIT_IF(res == NULL);
            DECREF_INPUTS();
        }

        // For min() and max().
        tier2 op(_GUARD_ORDER, (outcomes/1 --)) {
            EXIT_IF(_PyJit_CompareNumbers(outcomes, stack_pointer) != Py_True);
        }

        // For a remainder that is the dividend itself.
        tier2 op(_GUARD_BELOW_DIVISOR, (left, right -- left, right)) {
            int64_t dividend, divisor;
            EXIT_IF(!_PyJit_UnboxInt(left, &dividend) || !_PyJit_UnboxInt(right, &divisor));
            EXIT_IF(dividend < 0 || dividend >= divisor);
        }

        // The oparg is set for a negative int, and clear for any other.
        tier2 op(_GUARD_SIGN, (value -- value)) {
            int64_t number;
            EXIT_IF(!_PyJit_UnboxInt(value, &number) || (number < 0) != oparg);
        }

        tier2 op(_INT_IS_TRUE, (value -- res)) {
            int64_t number;
            EXIT_IF(!_PyJit_UnboxInt(value, &number));
            res = number ? Py_True : Py_False;
            DECREF_INPUTS();
        }

        ///////// Containers /////////

        tier2 op(_LOAD_LENGTH, (offset/1, args[oparg] -- res)) {
            res = PyLong_FromSsize_t((Py_ssize_t)FIELD_AT(args[oparg - 1], offset));
            _PyJit_ReleaseAll(args, oparg);
            ERROR_IF(res == NULL, error);
        }

        tier2 op(_HAS_LENGTH, (offset/1, value -- res)) {
            res = FIELD_AT(value, offset) != NULL ? Py_True : Py_False;
            DECREF_INPUTS();
        }

        // The oparg is set for a list, and clear for a tuple.
        tier2 op(_LOAD_ITEM, (sequence, index -- res)) {
            PyObject **item = _PyJit_FindItem(sequence, index);
            EXIT_IF(item == NULL);
            res = Py_NewRef(*item);
            DECREF_INPUTS();
        }

        tier2 op(_STORE_ITEM, (value, list, index --)) {
            PyObject **item = _PyJit_FindItem(list, index);
            EXIT_IF(item == NULL);
            Py_SETREF(*item, value);
            Py_DECREF(index);
            Py_DECREF(list);
        }

        // `is_list` is set for a list, and clear for a tuple. Subclasses are allowed.
        tier2 op(_UNPACK_ARRAY, (is_list/1, array -- items[oparg])) {
            EXIT_IF(Py_SIZE(array) != oparg);
            PyObject **source = is_list ? _PyList_ITEMS(array) : _PyTuple_ITEMS(array);
            for (int i = 0; i < oparg; i++) {
                items[i] = Py_NewRef(source[oparg - 1 - i]);
            }
            DECREF_INPUTS();
        }

        tier2 op(_APPEND_TO_LIST, (method, list, item -- none)) {
            int failed = _PyList_AppendTakeRef((PyListObject *)list, item);
            Py_DECREF(list);
            Py_DECREF(method);
            ERROR_IF(failed, error);
            none = Py_None;
        }

        // Replaces a new dict with its union with the keywords on top of it.
        tier2 op(_MERGE_KEYWORDS, (merge/4, dicts[2] -- merged)) {
            merged = _PyJit_MergeKeywords(dicts + 2, (void *)merge);
            _PyJit_ReleaseAll(dicts, 2);
            ERROR_IF(merged == NULL, error);
        }

        // Builds a tuple of `items` and those of a tuple in a local. The second operand
        // is that one's length.
        tier2 op(_CONCATENATE_TUPLE, (operand_path/1, items[oparg] -- tuple)) {
            tuple = _PyJit_ConcatenateTuple(items, oparg, _PyJit_GetOperand(stack_pointer, operand_path));
            _PyJit_ReleaseAll(items, oparg);
            ERROR_IF(tuple == NULL, error);
        }

        tier2 op(_NEW_DICT, (-- dict)) {
            dict = PyDict_New();
            ERROR_IF(dict == NULL, error);
        }

        // These two are for a list, a tuple or a range. The operand is the type.
        tier2 op(_GUARD_HAS_NEXT, (iterator -- iterator)) {
            EXIT_IF(_PyJit_IsExhausted(iterator));
        }

        tier2 op(_FINISH_ITERATION, (iterator --)) {
            EXIT_IF(!_PyJit_IsExhausted(iterator));
            PyObject *sequence = _PyJit_DetachSequence(iterator);
            Py_XDECREF(sequence);
            DECREF_INPUTS();
        }

        ///////// Calls and frames /////////

        // Checks for `words` words of frame stack, and a recursion budget of oparg
        // calls.
        tier2 op(_CHECK_STACK_LIMIT, (words/2 --)) {
            EXIT_IF(!_PyJit_HasStackSpace(tstate, words, oparg));
        }

        tier2 op(_PUSH_CALL, (call/4 --)) {
            _PyFrame_SetStackPointer(frame, stack_pointer);
            int failed = _PyJit_PushCall(tstate, (void *)call);
            frame = tstate->current_frame;
            LOAD_SP();
            if (failed) {
                ERROR_NO_POP();
            }
        }

        // Any Python function or method. The operand is set for CALL_KW.
        tier2 op(_PUSH_ANY_CALL, (keywords/1 --)) {
            PyObject **call = stack_pointer - oparg - 2 - keywords;
            EXIT_IF(_PyJit_GetInlineCallee(call[0], call[1]) == NULL);
            EXIT_IF(tstate->py_recursion_remaining <= 1);
            _PyFrame_SetStackPointer(frame, stack_pointer);
            int failed = _PyJit_PushAnyFunction(tstate, oparg, keywords);
            frame = tstate->current_frame;
            LOAD_SP();
            if (failed) {
                ERROR_NO_POP();
            }
        }

        // Calls the getter of the property `name`, for LOAD_ATTR.
        tier2 op(_PUSH_ANY_GETTER, (name/4 --)) {
            PyObject *getter = _PyJit_FindGetter(stack_pointer[-1], name);
            EXIT_IF(getter == NULL || !_PyJit_CanPushDirectly(tstate, getter, 1));
            _PyFrame_SetStackPointer(frame, stack_pointer - 1);
            frame = _PyJit_PushDirectly(tstate, Py_NewRef(getter), stack_pointer - 1, 1, 1 + INLINE_CACHE_ENTRIES_LOAD_ATTR);
            LOAD_SP();
        }

        // Resumes the generator, sending it the top item if oparg is set.
        // `return_offset` is where the generator returns to.
        tier2 op(_ENTER_GENERATOR, (return_offset/1 --)) {
            _PyInterpreterFrame *resumed = _PyJit_EnterGenerator(tstate, frame, stack_pointer, oparg, return_offset);
            EXIT_IF(resumed == NULL);
            frame = resumed;
            LOAD_SP();
        }

        // Resumes the generator for a call of next() or send(), whose oparg stack items
        // move to a frame of `shim`. It must resume at the second operand.
        tier2 op(_CALL_GENERATOR, (shim/4 --)) {
            _PyInterpreterFrame *resumed = _PyJit_CallGenerator(
                tstate, stack_pointer - oparg, (PyCodeObject *)shim, (_Py_CODEUNIT *)CURRENT_OPERAND2());
            EXIT_IF(resumed == NULL);
            frame = resumed;
            LOAD_SP();
        }

        // The oparg is the kind of sink that the current frame's generator has.
        tier2 op(_GUARD_SINK, (--)) {
            EXIT_IF(!_PyJit_HasSink(frame, oparg));
        }

        // The oparg is set for an int, and clear for a float.
        tier2 op(_ADD_TO_SINK, (addend --)) {
            int64_t number;
            EXIT_IF(oparg && !(_PyJit_UnboxInt(addend, &number) && _PyJit_AddIntToSink(frame, number)));
            if (!oparg) {
                _PyJit_AddFloatToSink(frame, PyFloat_AS_DOUBLE(addend));
            }
            DECREF_INPUTS();
        }

        // SEND to a receiver that is not a generator. Afterwards it exits to its second
        // operand, unless `has_finished` equals oparg.
        tier2 op(_SEND_TO_ITERATOR, (items[2] -- replaced_items[2])) {
            (void)replaced_items;
            int has_finished = _PyJit_Send(tstate, items);
            if (has_finished < 0) {
                ERROR_NO_POP();
            }
            EXIT_IF(has_finished != oparg);
        }

        // A precondition of the lowering of _POP_FRAME.
        tier2 op(_GUARD_FRAME_NOT_ESCAPED, (--)) {
            EXIT_IF(_PyJit_HasFrameEscaped(tstate, frame));
        }

        // Its oparg is the number of results.
        tier2 op(_POP_SHIM, (--)) {
            _PyFrame_SetStackPointer(frame, stack_pointer);
            _PyJit_PopShim(tstate);
            frame = tstate->current_frame;
            LOAD_SP();
        }

        // Guards the frame that _ENTER_GENERATOR entered. The oparg is its stack depth,
        // and the second operand is its code object.
        tier2 op(_GUARD_FRAME, (instr/4 --)) {
            EXIT_IF((PyObject *)frame->instr_ptr != instr);
        }

        // These two exit for a callee that the interpreter would call inline.
        // `keywords` is set for CALL_KW. Like every uop that calls C code for a CALL,
        // they poll the eval breaker afterwards.
        tier2 op(_CALL_C, (keywords/1, items[oparg] -- res)) {
            EXIT_IF(_PyJit_GetInlineCallee(items[0], items[1]) != NULL);
            res = _PyJit_CallItems(items, oparg, keywords);
            _PyJit_ReleaseAll(items, oparg);
            ERROR_IF(res == NULL, error);
        }

        tier2 op(_CALL_C_WITH_TUPLE, (items[oparg] -- res)) {
            EXIT_IF(_PyJit_IsPlainFunction(items[0]) || !PyTuple_CheckExact(items[2]));
            res = PyObject_Call(items[0], items[2], oparg > 3 ? items[3] : NULL);
            _PyJit_ReleaseAll(items, oparg);
            ERROR_IF(res == NULL, error);
        }

        // Any Python function, for CALL_FUNCTION_EX.
        tier2 op(_PUSH_ANY_TUPLE_CALL, (--)) {
            PyObject **call = stack_pointer - 3 - oparg;
            EXIT_IF(!_PyJit_IsPlainFunction(call[0]) || !PyTuple_CheckExact(call[2]));
            EXIT_IF(tstate->py_recursion_remaining <= 1);
            _PyFrame_SetStackPointer(frame, stack_pointer);
            int failed = _PyJit_PushWithTuple(tstate, oparg);
            frame = tstate->current_frame;
            LOAD_SP();
            if (failed) {
                ERROR_NO_POP();
            }
        }

        // BINARY_OP and the STORE_FAST after it, which can grow a string in place.
        tier2 op(_APPEND_TO_LOCAL_STRING, (left, right --)) {
            EXIT_IF(GETLOCAL(oparg) != left);
            _Py_DECREF_NO_DEALLOC(left);
            PyUnicode_Append(&GETLOCAL(oparg), right);
            Py_DECREF(right);
            PyObject *concatenated = GETLOCAL(oparg);
            ERROR_IF(concatenated == NULL, error);
        }

// END BYTECODES //
