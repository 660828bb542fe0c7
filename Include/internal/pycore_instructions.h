/* Reads a code object's instructions in order, as the compiler wrote them. */

#ifndef Py_INTERNAL_INSTRUCTIONS_H
#define Py_INTERNAL_INSTRUCTIONS_H

#include "opcode.h"
#include "pycore_code.h"
#include "pycore_opcode_metadata.h"

/* One instruction, with its EXTENDED_ARGs folded into the oparg. */
typedef struct {
    int opcode;
    int oparg;
    _Py_CODEUNIT *unit;
    _Py_CODEUNIT *next;
} _PyInstruction;

static inline _PyInstruction
_PyCode_BeginInstructions(PyCodeObject *code)
{
    return (_PyInstruction){.next = _PyCode_CODE(code)};
}

/* Moves to the next instruction. False at the end of the code. */
static inline bool
_PyCode_NextInstruction(PyCodeObject *code, _PyInstruction *instruction)
{
    instruction->oparg = 0;
    while (instruction->next < _PyCode_CODE(code) + Py_SIZE(code)) {
        instruction->unit = instruction->next;
        instruction->opcode = _Py_GetBaseOpcode(
            code, (int)(instruction->unit - _PyCode_CODE(code)));
        instruction->oparg =
            instruction->oparg << 8 | instruction->unit->op.arg;
        instruction->next += 1 + _PyOpcode_Caches[instruction->opcode];
        if (instruction->opcode != EXTENDED_ARG) {
            return true;
        }
    }
    return false;
}

static inline bool
_PyCode_HasMoreInstructions(PyCodeObject *code, int count)
{
    _PyInstruction cursor = _PyCode_BeginInstructions(code);
    while (count >= 0 && _PyCode_NextInstruction(code, &cursor)) {
        count--;
    }
    return count < 0;
}

/* The unit after the instruction at `unit` and its caches. */
static inline _Py_CODEUNIT *
_PyCode_SkipInstruction(PyCodeObject *code, _Py_CODEUNIT *unit)
{
    int opcode = _Py_GetBaseOpcode(code, (int)(unit - _PyCode_CODE(code)));
    return unit + 1 + _PyOpcode_Caches[opcode];
}

/* Only a walk from the start can tell an EXTENDED_ARG from a cache entry. */
static inline _PyInstruction
_PyCode_DecodeInstructionAt(PyCodeObject *code, _Py_CODEUNIT *unit)
{
    _PyInstruction instruction = _PyCode_BeginInstructions(code);
    while (instruction.next <= unit &&
           _PyCode_NextInstruction(code, &instruction))
    {
    }
    return instruction;
}

#endif /* !Py_INTERNAL_INSTRUCTIONS_H */
