/* The result of a test that cannot always be decided. */

#ifndef Py_JIT_BASE_TRISTATE_H
#define Py_JIT_BASE_TRISTATE_H

typedef enum {
    TRISTATE_FALSE,
    TRISTATE_TRUE,
    TRISTATE_UNKNOWN
} _PyJitTristate;

#endif /* !Py_JIT_BASE_TRISTATE_H */
