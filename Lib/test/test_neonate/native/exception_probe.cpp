// Functions for ctypes.PyDLL that throw a C++ exception through Python frames.

#include <cstdio>
#include <cstdlib>

extern "C" void *PyObject_CallNoArgs(void *function);

extern "C" void
throw_if(int condition)
{
    if (condition) {
        throw 42;
    }
}

// `first` and `second` stay in callee-saved registers, which unwinding
// restores. The interpreter's state is then inconsistent, so the process
// exits.
extern "C" void
call_and_catch(void *function, long first, long second)
{
    try {
        PyObject_CallNoArgs(function);
    } catch (int value) {
        std::printf("%d %ld %ld\n", value, first, second);
        std::fflush(stdout);
        std::_Exit(0);
    }
}
