/* Formats a short ASCII message in one pass, for PyUnicode_FromFormatV().
   Most error messages only insert names, with %s or %U and a precision.
   unicodeobject.c includes this file. */

#define ASCII_FORMAT_CAPACITY 256

/* Appends up to `limit` bytes of `text`, which ends at a null byte unless
   `is_counted`. Returns the new end, or NULL if a byte is not ASCII or does
   not fit before `capacity_end`. */
static inline char *
append_ascii(char *end, const char *capacity_end, const char *text,
             size_t limit, bool is_counted)
{
    size_t length = is_counted ? limit : strnlen(text, limit);
    if (length > (size_t)(capacity_end - end)) {
        return NULL;
    }
    char all_bits = 0;
    for (size_t i = 0; i < length; i++) {
        all_bits |= end[i] = text[i];
    }
    return all_bits & 0x80 ? NULL : end + length;
}

/* Returns the length of the message in `buffer`, or -1 if it needs the general
   formatter. */
static Py_ssize_t
format_ascii(char *buffer, const char *format, va_list arguments)
{
    char *end = buffer, *capacity_end = buffer + ASCII_FORMAT_CAPACITY;
    while (end != NULL && *format != '\0') {
        size_t limit = ASCII_FORMAT_CAPACITY + 1;
        if (*format != '%') {
            limit = strchrnul(format, '%') - format;
            end = append_ascii(end, capacity_end, format, limit, true);
            format += limit;
            continue;
        }
        if (*++format == '.' && Py_ISDIGIT(format[1])) {
            const char *digits = ++format;
            for (limit = 0; Py_ISDIGIT(*format) && format < digits + 4;) {
                limit = limit * 10 + (*format++ - '0');
            }
        }
        if (*format == 's') {
            end = append_ascii(end, capacity_end,
                               va_arg(arguments, const char *), limit, false);
        }
        else if (*format == 'U') {
            PyObject *text = va_arg(arguments, PyObject *);
            end = PyUnicode_IS_ASCII(text)
                      ? append_ascii(
                            end, capacity_end, PyUnicode_DATA(text),
                            Py_MIN(limit, (size_t)PyUnicode_GET_LENGTH(text)),
                            true)
                      : NULL;
        }
        else {
            return -1;
        }
        format++;
    }
    return end != NULL ? end - buffer : -1;
}

/* Returns false, with `arguments` unread, if the format needs the general
   formatter. */
static Py_NO_INLINE bool
try_ascii_format(const char *format, va_list arguments, PyObject **result)
{
    char buffer[ASCII_FORMAT_CAPACITY];
    va_list copy;
    va_copy(copy, arguments);
    Py_ssize_t length = format_ascii(buffer, format, copy);
    va_end(copy);
    if (length >= 0) {
        *result = _PyUnicode_FromASCII(buffer, length);
    }
    return length >= 0;
}
