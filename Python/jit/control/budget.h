/* The share of CPU time that compilation may take (control/budget.c). */

#ifndef Py_JIT_CONTROL_BUDGET_H
#define Py_JIT_CONTROL_BUDGET_H

#include <stdbool.h>

/* Treats the process as new. */
void _PyJit_ResetBudget(void);
/* Whether the JIT may compile code that is only warm. */
bool _PyJit_HasBudget(void);

#endif /* !Py_JIT_CONTROL_BUDGET_H */
