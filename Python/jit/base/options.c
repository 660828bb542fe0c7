/* The JIT's settings, from the environment and from -X options. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_initconfig.h"
#  include "pycore_interp.h"
#  include "jit/base/state.h"


#  define DEFAULT_MEGABYTES 64
#  define MAX_MEGABYTES 100


static PyStatus
format_option_error(const char *variable, const char *value,
                    const char *expected)
{
    static char message[400];
    PyOS_snprintf(message, sizeof(message), "%s is '%.60s', but must be %s",
                  variable, value, expected);
    return _PyStatus_ERR(message);
}

static PyStatus
read_number(const PyConfig *config, const char *variable, int minimum,
            int maximum, const char *expected, int *number)
{
    const char *value = _Py_GetEnv(config->use_environment, variable);
    if (value != NULL && (_Py_str_to_int(value, number) < 0 ||
                          *number < minimum || *number > maximum))
    {
        return format_option_error(variable, value, expected);
    }
    return _PyStatus_OK();
}

static PyStatus
read_disabled_optimizations(const PyConfig *config)
{
    const char *names =
        _Py_GetEnv(config->use_environment, "PYTHON_JIT_DISABLE");
    for (const char *next = names; next != NULL && *next != '\0';) {
        size_t length = strcspn(next, ", ");
        bool is_known = length == 0;
#  define DISABLE_IF_NAMED(name)                                          \
      if (length == strlen(#name) && strncmp(next, #name, length) == 0) { \
          _PyJit_State.options.name = false;                              \
          is_known = true;                                                \
      }
        JIT_OPTIMIZATIONS(DISABLE_IF_NAMED)
        if (!is_known) {
#  define FORMAT_NAME(name) " " #name
            return format_option_error(
                "PYTHON_JIT_DISABLE", names,
                "a list of these:" JIT_OPTIMIZATIONS(FORMAT_NAME));
        }
        next += length + (next[length] != '\0');
    }
    return _PyStatus_OK();
}

static PyStatus
read_eagerness(const PyConfig *config)
{
    static const char *const names[] = {[EAGERNESS_LOW] = "low",
                                        [EAGERNESS_NORMAL] = "normal",
                                        [EAGERNESS_HIGH] = "high"};
    const char *variable = "PYTHON_JIT_EAGERNESS";
    const char *value = _Py_GetEnv(config->use_environment, variable);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(names); i++) {
        if (strcmp(value ? value : names[EAGERNESS_NORMAL], names[i]) == 0) {
            _PyJit_State.options.eagerness = (_PyJitEagerness)i;
            return _PyStatus_OK();
        }
    }
    return format_option_error(variable, value, "low, normal or high");
}

static PyStatus
read_x_option(const PyConfig *config, int *enabled)
{
    const wchar_t *option = _Py_get_xoption(&config->xoptions, L"jit");
    if (option != NULL) {
        *enabled = wcscmp(option, L"jit=0") != 0;
        if (*enabled && wcscmp(option, L"jit=1") != 0 &&
            wcscmp(option, L"jit") != 0)
        {
            return _PyStatus_ERR("-X jit must be 0 or 1");
        }
    }
    return _PyStatus_OK();
}

PyStatus
_PyJit_ReadOptions(PyInterpreterState *interp)
{
    int enabled = !(_Py_TIER2 & 2), stress = 0, log = 0, fail_guards = 0;
    int coverage = 0, fail_allocation = 0, megabytes = DEFAULT_MEGABYTES;
#  define ENABLE(name) .name = true,
    _PyJit_State.options = (_PyJitOptions){JIT_OPTIMIZATIONS(ENABLE)};
    const PyConfig *config = &interp->config;
    const char *flag_values = "0 or 1";
    const PyStatus statuses[] = {
        read_number(config, "PYTHON_JIT", 0, 1, flag_values, &enabled),
        read_number(config, "PYTHON_JIT_STRESS", 0, 1, flag_values, &stress),
        read_number(config, "PYTHON_JIT_COVERAGE", 0, 1, flag_values,
                    &coverage),
        read_number(config, "PYTHON_JIT_LOG", 0, 2, "0, 1 or 2", &log),
        read_number(config, "PYTHON_JIT_FAIL_GUARDS", 0, 1, flag_values,
                    &fail_guards),
        read_number(config, "PYTHON_JIT_FAIL_ALLOCATION", 0, INT_MAX,
                    "a count", &fail_allocation),
        read_number(config, "PYTHON_JIT_MEMORY", 1, MAX_MEGABYTES,
                    "1 to " Py_STRINGIFY(MAX_MEGABYTES) " (megabytes)",
                    &megabytes),
        read_eagerness(config),
        read_disabled_optimizations(config),
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(statuses); i++) {
        if (_PyStatus_EXCEPTION(statuses[i])) {
            return statuses[i];
        }
    }
    PyStatus status = read_x_option(config, &enabled);
    _PyJit_State.options.enabled = enabled;
    _PyJit_State.options.stress = stress;
    _PyJit_State.options.coverage = coverage;
    _PyJit_State.options.log = log;
    _PyJit_State.options.fail_guards = fail_guards;
    _PyJit_State.options.fail_allocation = fail_allocation;
    _PyJit_State.options.memory_limit = (size_t)megabytes << 20;

    return status;
}

#endif /* _Py_JIT */
