// Instructions of the interpreter that we add or replace. The cases generator
// reads this file after bytecodes.c. Only members of a family may be new, or
// the opcodes in .pyc files would change.

// BEGIN BYTECODES //

        op(_CHECK_INTERRUPT_AT_JUMP, (--)) {
            if (_Py_eval_breaker_bit_is_set(tstate, _PY_EVAL_EVENTS_MASK) &&
                _Py_HandlePending(tstate) != 0) {
                next_instr = _PyCode_GetInterruptLocation(_PyFrame_GetCode(frame), this_instr) + 1;
                ERROR_NO_POP();
            }
            // The compiler gives a line number to instructions that name this.
            if (false) {
                CHECK_EVAL_BREAKER();
            }
        }

        tier1 op(_JUMP_TO_LOOP_HEADER, (--)) {
            JUMPBY(-oparg);
            JIT_AT_BACK_EDGE(this_instr);
        }

        macro(JUMP_BACKWARD) = unused/1 + _CHECK_INTERRUPT_AT_JUMP + _JUMP_TO_LOOP_HEADER;

        tier1 op(_INSTRUMENTED_JUMP_TO_LOOP_HEADER, (--)) {
            _Py_CODEUNIT *header = next_instr - oparg;
            INSTRUMENTED_JUMP(this_instr, header, PY_MONITORING_EVENT_JUMP);
        }

        macro(INSTRUMENTED_JUMP_BACKWARD) =
            unused/1 + _CHECK_INTERRUPT_AT_JUMP + _INSTRUMENTED_JUMP_TO_LOOP_HEADER;

        // Stock also keeps each branch's history, which only its own JIT reads.
        override replaced op(_POP_JUMP_IF_FALSE, (cond --)) {
            assert(PyBool_Check(cond));
            JUMPBY(oparg * Py_IsFalse(cond));
        }

        override replaced op(_POP_JUMP_IF_TRUE, (cond --)) {
            assert(PyBool_Check(cond));
            JUMPBY(oparg * Py_IsTrue(cond));
        }

        family(STORE_ATTR, INLINE_CACHE_ENTRIES_STORE_ATTR) = {
            STORE_ATTR_INSTANCE_VALUE, STORE_ATTR_OVER_DEFAULT, STORE_ATTR_SLOT, STORE_ATTR_WITH_HINT,
        };

        // For an attribute with a default in its class, where stock runs the general
        // form. So it keeps the value alive, and counts down to the next specialization.
        tier1 op(_STORE_OVER_DEFAULT, (index/1, value, owner --)) {
            DEOPT_IF(ADAPTIVE_COUNTER_TRIGGERS(this_instr[1].cache));
            ADVANCE_ADAPTIVE_COUNTER(this_instr[1].counter);
            PyDictValues *values = _PyObject_InlineValues(owner);
            if (values->values[index] == NULL) {
                _PyDictValues_AddToInsertionOrder(values, index);
            }
            Py_XSETREF(values->values[index], Py_NewRef(value));
            DECREF_INPUTS();
        }

        macro(STORE_ATTR_OVER_DEFAULT) =
            unused/1 + _GUARD_TYPE_VERSION + _GUARD_DORV_NO_DICT + _STORE_OVER_DEFAULT;

        // It keeps its number, and uses oparg to do so. See jit/control/coverage.c.
        override tier1 inst(ENTER_EXECUTOR, (--)) {
            JIT_COUNT_BYTECODE(this_instr);
            _PyErr_Format(tstate, PyExc_SystemError, "no executor %d", oparg);
            ERROR_NO_POP();
        }

        family(EXIT_INIT_CHECK, 0) = {
            EXIT_SHIM,
        };

        // The only instruction of the JIT's shims. See runtime/continuation_frames.c.
        tier1 inst(EXIT_SHIM, (unused --)) {
            JIT_TRANSFER_CONTROL(_PyJit_FinishShim(tstate, oparg));
            DISPATCH();
        }

// END BYTECODES //
