/* Decides which handlers see an interrupt at the end of a loop.

   The compiler turns a conditional jump backwards into a conditional jump
   forwards and a JUMP_BACKWARD, and omits the second from the exception table.
   The fix is here because .pyc files have that table too. */

#include "Python.h"

#include "pycore_instructions.h"
#include "pycore_jit_entry.h"

typedef struct {
    int line, column, end_line, end_column;
} SourceLocation;

static SourceLocation
get_source_location(PyCodeObject *code, _Py_CODEUNIT *unit)
{
    SourceLocation current;
    (void)PyCode_Addr2Location(
        code, (int)((char *)unit - code->co_code_adaptive), &current.line,
        &current.column, &current.end_line, &current.end_column);
    return current;
}

_Py_CODEUNIT *
_PyCode_GetInterruptLocation(PyCodeObject *code, _Py_CODEUNIT *jump)
{
    _PyInstruction current = _PyCode_BeginInstructions(code),
                   previous = current;
    while (_PyCode_NextInstruction(code, &current) && current.unit < jump) {
        previous = current;
    }
    if (previous.opcode != POP_JUMP_IF_FALSE &&
        previous.opcode != POP_JUMP_IF_TRUE &&
        previous.opcode != POP_JUMP_IF_NONE &&
        previous.opcode != POP_JUMP_IF_NOT_NONE)
    {
        return jump;
    }
    SourceLocation first = get_source_location(code, previous.unit),
                   second = get_source_location(code, jump);
    return memcmp(&first, &second, sizeof(first)) ? jump : previous.unit;
}
