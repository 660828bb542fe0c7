/* Huge pages for the heap of a large program (control/large_heap.c). */

#ifndef Py_JIT_CONTROL_LARGE_HEAP_H
#define Py_JIT_CONTROL_LARGE_HEAP_H

/* Follows each compilation. After a fork, neither process uses huge pages. */
void _PyJit_UpdateHugePages(void);

#endif /* !Py_JIT_CONTROL_LARGE_HEAP_H */
