/* Intrinsics that convert an int, a float or a str to text. They build the
   result in one pass, and fall back for every uncommon specification. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"

/* For a width and for a precision. It also bounds the time of a conversion. */
#  define MAX_SPECIFIED_LENGTH 200
#  define MAX_FLOAT_PRECISION 19
#  define MAX_FLOAT_MAGNITUDE 1e18
/* For the sign, the prefix, the digits and the separators of any number. */
#  define BUFFER_SIZE 64

/* [[fill]alignment][+][#][0][width][,][.precision][type] */
typedef struct {
    char fill;
    char alignment;
    char type;
    bool shows_plus : 1;
    bool shows_prefix : 1;
    bool groups_thousands : 1;
    int16_t width;
    int16_t precision;
} Specification;

typedef union {
    Specification fields;
    uintptr_t word;
} PackedSpecification;

static_assert(sizeof(PackedSpecification) == sizeof(uintptr_t),
              "a Specification does not fit in a word");

static bool
is_alignment(char character)
{
    return character == '<' || character == '>' || character == '^';
}

static bool
skip_character(const char **cursor, char expected)
{
    bool is_found = **cursor == expected;
    *cursor += is_found;
    return is_found;
}

/* Returns -1 if there is no digit. Stops within a number that is too large. */
static int16_t
parse_length(const char **cursor)
{
    int length = Py_ISDIGIT(**cursor) ? 0 : -1;
    while (Py_ISDIGIT(**cursor) &&
           10 * length + (**cursor - '0') <= MAX_SPECIFIED_LENGTH)
    {
        length = 10 * length + (*(*cursor)++ - '0');
    }
    return (int16_t)length;
}

static bool
parse_specification(PyObject *text, Specification *result)
{
    if (!PyUnicode_IS_COMPACT_ASCII(text)) {
        return false;
    }
    const char *cursor = PyUnicode_DATA(text),
               *end = cursor + PyUnicode_GET_LENGTH(text);
    *result = (Specification){' ', .precision = -1};
    if (cursor < end && is_alignment(cursor[1])) {
        result->fill = *cursor++;
    }
    if (is_alignment(*cursor)) {
        result->alignment = *cursor++;
    }
    result->shows_plus = skip_character(&cursor, '+');
    result->shows_prefix = skip_character(&cursor, '#');
    bool pads_with_zeros = skip_character(&cursor, '0');
    result->width = parse_length(&cursor);
    result->groups_thousands = skip_character(&cursor, ',');
    if (skip_character(&cursor, '.') &&
        (result->precision = parse_length(&cursor)) < 0)
    {
        return false;
    }
    if (Py_ISALPHA(*cursor)) {
        result->type = *cursor++;
    }
    if (pads_with_zeros) {
        if (result->alignment != 0 || result->groups_thousands) {
            return false;
        }
        result->fill = '0';
        result->alignment = '=';
    }
    return cursor == end;
}

/* `text` is ASCII. Zeros follow its first `prefix_length` characters. */
static PyObject *
pad_text(const Specification *specification, char default_alignment,
         const char *text, Py_ssize_t length, Py_ssize_t prefix_length)
{
    Py_ssize_t padding = Py_MAX(specification->width - length, 0);
    if (length == 1 && padding == 0) {
        return _Py_LATIN1_CHR((Py_UCS1)*text);
    }
    PyObject *result = PyUnicode_New(length + padding, 127);
    if (result == NULL || length + padding == 0) {
        return _PyJit_ClearErrorIfNull(result);
    }
    char alignment = specification->alignment ? specification->alignment
                                              : default_alignment;
    Py_ssize_t left_padding = alignment == '<'   ? 0
                              : alignment == '^' ? padding / 2
                                                 : padding,
               skipped = alignment == '=' ? prefix_length : 0;
    char *data = PyUnicode_DATA(result);
    if (padding > 0) {
        memset(data, specification->fill, length + padding);
    }
    memcpy(data, text, skipped);
    memcpy(data + left_padding + skipped, text + skipped, length - skipped);
    return result;
}

/* The number's characters are written backwards, and end before `end`. The
   result has `magnitude` before those from `start` on. */
static inline Py_ALWAYS_INLINE PyObject *
format_number(const Specification *specification, bool is_negative,
              uint64_t magnitude, unsigned int base, char *start, char *end)
{
    const char *digits =
        specification->type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    for (int count = 0; count == 0 || magnitude > 0;
         count++, magnitude /= base)
    {
        if (specification->groups_thousands && count > 0 && count % 3 == 0) {
            *--start = ',';
        }
        *--start = digits[magnitude % base];
    }
    const char *first_digit = start;
    if (specification->shows_prefix && base == 16) {
        *--start = specification->type;
        *--start = '0';
    }
    if (is_negative || specification->shows_plus) {
        *--start = is_negative ? '-' : '+';
    }
    return pad_text(specification, '>', start, end - start,
                    first_digit - start);
}

/* CPython's conversion polls for signals. */
static inline Py_ALWAYS_INLINE PyObject *
format_int(const Specification *specification, PyObject *op)
{
    int64_t value;
    char buffer[BUFFER_SIZE], *end = buffer + sizeof(buffer);
    if (!_PyJit_UnboxInt(op, &value) || specification->precision >= 0) {
        return NULL;
    }
    if (specification->type == 0 || specification->type == 'd') {
        return format_number(specification, value < 0, Py_ABS(value), 10, end,
                             end);
    }
    return Py_TOLOWER(specification->type) == 'x' &&
                   !specification->groups_thousands
               ? format_number(specification, value < 0, Py_ABS(value), 16,
                               end, end)
               : NULL;
}

/* `magnitude` times `scale`, rounded half to even with no intermediate error.
 */
static __uint128_t
scale_exactly(double magnitude, uint64_t scale)
{
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(magnitude, &exponent) * 0x1p53);
    __uint128_t product = (__uint128_t)mantissa * scale;
    int shift = Py_MIN(53 - exponent, 127);
    if (shift <= 0) {
        return product << -shift;
    }
    __uint128_t below_half = ((__uint128_t)1 << (shift - 1)) - 1;
    return (product + below_half + (product >> shift & 1)) >> shift;
}

static PyObject *
format_float(const Specification *specification, double value)
{
    int precision =
        specification->precision < 0 ? 6 : specification->precision;
    if (specification->type != 'f' || specification->shows_prefix ||
        precision > MAX_FLOAT_PRECISION ||
        !(fabs(value) < MAX_FLOAT_MAGNITUDE))
    {
        return NULL;
    }
    uint64_t scale = 1;
    for (int i = 0; i < precision; i++) {
        scale *= 10;
    }
    __uint128_t scaled = scale_exactly(fabs(value), scale);
    uint64_t integer_part = (uint64_t)(scaled / scale),
             fraction = (uint64_t)scaled - integer_part * scale;
    char buffer[BUFFER_SIZE], *end = buffer + sizeof(buffer), *start = end;
    for (int i = 0; i < precision; i++, fraction /= 10) {
        *--start = (char)('0' + fraction % 10);
    }
    if (precision > 0) {
        *--start = '.';
    }
    return format_number(specification, signbit(value), integer_part, 10,
                         start, end);
}

static PyObject *
format_string(const Specification *specification, PyObject *op)
{
    if (!PyUnicode_IS_COMPACT_ASCII(op) || specification->shows_plus ||
        specification->shows_prefix || specification->groups_thousands ||
        specification->alignment == '=' ||
        (specification->type != 0 && specification->type != 's'))
    {
        return NULL;
    }
    Py_ssize_t length = PyUnicode_GET_LENGTH(op);
    if (specification->precision >= 0 && specification->precision < length) {
        length = specification->precision;
    }
    else if (length >= specification->width) {
        return Py_NewRef(op);
    }
    return pad_text(specification, '<', PyUnicode_DATA(op), length, 0);
}

INTRINSIC(IntToString, 1, &PyUnicode_Type, INTRINSIC_LOOKUP)
{
    return format_int(&(Specification){.precision = -1}, top[-1]);
}

uintptr_t
_PyJit_ParseFormat(PyObject *text)
{
    PackedSpecification packed = {.word = 0};
    return PyUnicode_CheckExact(text) &&
                   parse_specification(text, &packed.fields)
               ? packed.word
               : 0;
}

INTRINSIC(FormatParsed, 2, &PyUnicode_Type, INTRINSIC_LOOKUP)
{
    Specification specification = (PackedSpecification){.word = extra}.fields;
    PyObject *op = top[-2];
    return PyLong_CheckExact(op) ? format_int(&specification, op)
           : PyFloat_CheckExact(op)
               ? format_float(&specification, PyFloat_AS_DOUBLE(op))
           : PyUnicode_CheckExact(op) ? format_string(&specification, op)
                                      : NULL;
}

INTRINSIC(FormatWithSpecification, 2, &PyUnicode_Type, INTRINSIC_LOOKUP)
{
    uintptr_t parsed = _PyJit_ParseFormat(top[-1]);
    return parsed ? run_FormatParsed(top, parsed) : NULL;
}

#endif /* _Py_JIT */
