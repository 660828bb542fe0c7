/* What the JIT does when the process forks (control/fork.c). */

#ifndef Py_JIT_CONTROL_FORK_H
#define Py_JIT_CONTROL_FORK_H

#include <stdbool.h>

/* Returns false if out of memory. */
bool _PyJit_InstallForkHandlers(void);

#endif /* !Py_JIT_CONTROL_FORK_H */
