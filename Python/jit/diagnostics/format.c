/* Converts names and paths for the logs and for perf. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/diagnostics.h"
#  include "pycore_fileutils.h"
#  include "pycore_initconfig.h"

void
_PyJit_PrintName(FILE *out, PyObject *name)
{
    for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(name); i++) {
        Py_UCS4 ch = PyUnicode_READ_CHAR(name, i);
        if (ch > 0xffff) {
            fprintf(out, "\\u%04x\\u%04x", Py_UNICODE_HIGH_SURROGATE(ch),
                    Py_UNICODE_LOW_SURROGATE(ch));
        }
        else if (ch < ' ' || ch > '~' || ch == '"' || ch == '\\') {
            fprintf(out, "\\u%04x", ch);
        }
        else {
            fputc((int)ch, out);
        }
    }
}

bool
_PyJit_ReadPathOption(const PyConfig *config, const wchar_t *name, char **path)
{
    const wchar_t *option = _Py_get_xoption(&config->xoptions, name);
    const wchar_t *equals = option ? wcschr(option, L'=') : NULL;
    *path = equals ? _Py_EncodeLocaleRaw(equals + 1, NULL) : NULL;
    return option != NULL;
}

#endif /* _Py_JIT */
