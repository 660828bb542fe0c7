/* Base16, Base32, Base64 and Base85 in bulk, for binascii.c and base64.py.

   Only well-formed input of the plain types is handled here. For anything
   else a function returns None, and its caller's own code gives the result or
   the error. */

#define NOT_A_DIGIT 0xFF
#define IGNORED 0xFE
#define FOUR_NULS 0xFD
#define FOUR_SPACES 0xFC
#define IS_DIGIT(value) ((value) < 0x80)

/* With n bits to a digit, a group of eight digits is n bytes. */
#define GROUP 8

static inline Py_ALWAYS_INLINE uint64_t
load_big_endian(const uint8_t *bytes, int size)
{
    uint64_t word = 0;
    for (int i = 0; i < size; i++) {
        word = word << 8 | bytes[i];
    }
    return word;
}

static inline Py_ALWAYS_INLINE void
store_big_endian(uint8_t *bytes, int size, uint64_t word)
{
    for (int i = 0; i < size; i++) {
        bytes[i] = (uint8_t)(word >> 8 * (size - 1 - i));
    }
}

static inline Py_ALWAYS_INLINE void
encode_groups(int bits, const uint8_t *alphabet, const uint8_t *in,
              Py_ssize_t groups, uint8_t *out)
{
    for (; groups > 0; groups--, in += bits, out += GROUP) {
        uint64_t word = load_big_endian(in, bits);
        for (int i = 0; i < GROUP; i++) {
            out[i] =
                alphabet[word >> bits * (GROUP - 1 - i) & ((1 << bits) - 1)];
        }
    }
}

/* Returns how many groups came before one with a character that is no digit.
 */
static inline Py_ALWAYS_INLINE Py_ssize_t
decode_groups(int bits, const uint8_t *values, const uint8_t *in,
              Py_ssize_t groups, uint8_t *out)
{
    Py_ssize_t count = 0;
    for (; count < groups; count++, in += GROUP, out += bits) {
        uint64_t word = 0;
        uint8_t combined = 0;
        for (int i = 0; i < GROUP; i++) {
            combined |= values[in[i]];
            word |= (uint64_t)values[in[i]] << bits * (GROUP - 1 - i);
        }
        if (!IS_DIGIT(combined)) {
            break;
        }
        store_big_endian(out, bits, word);
    }
    return count;
}

/* Base64, inside binascii's own loops. Both move *out past what they wrote,
   and return how much they read. */

static Py_ssize_t
encode64_in_bulk(const uint8_t *in, Py_ssize_t size, uint8_t **out)
{
    Py_ssize_t groups = size / 6;
    encode_groups(6, table_b2a_base64, in, groups, *out);
    *out += groups * GROUP;
    return groups * 6;
}

/* The table takes "=" for a digit, so size must end before the first. */
static Py_ssize_t
decode64_in_bulk(const uint8_t *in, Py_ssize_t size, uint8_t **out)
{
    Py_ssize_t groups =
        decode_groups(6, table_a2b_base64, in, size / GROUP, *out);
    *out += groups * 6;
    return groups * GROUP;
}

static size_t
find_padding_offset(const uint8_t *in, size_t size)
{
    const uint8_t *pad = size ? memchr(in, BASE64_PAD, size) : NULL;
    return pad ? (size_t)(pad - in) : size;
}

/* The codecs of base64.py */

typedef struct {
    const uint8_t *data;
    Py_ssize_t size;
    const uint8_t *alphabet;
    Py_ssize_t radix;
    int fold_nuls;   // Ascii85's "z"
    int fold_spaces; // and its "y"
    int pad;
    PyObject *ignored;
} CodecArguments;

/* Returns 0 unless `op` is an exact bytes or bytearray. Its buffer is stable
   while no arbitrary code runs. */
static int
get_data(CodecArguments *codec, PyObject *op)
{
    if (PyBytes_CheckExact(op)) {
        codec->data = (const uint8_t *)PyBytes_AS_STRING(op);
    }
    else if (PyByteArray_CheckExact(op)) {
        codec->data = (const uint8_t *)PyByteArray_AS_STRING(op);
    }
    else {
        return 0;
    }
    codec->size = Py_SIZE(op);
    return codec->size < PY_SSIZE_T_MAX / GROUP;
}

/* Returns 0 unless the arguments are of the plain types. */
static int
parse_arguments(CodecArguments *codec, PyObject *const *args, Py_ssize_t nargs)
{
    *codec = (CodecArguments){0};
    if (nargs < 2 || !get_data(codec, args[0]) || !PyBytes_CheckExact(args[1]))
    {
        return 0;
    }
    codec->alphabet = (const uint8_t *)PyBytes_AS_STRING(args[1]);
    codec->radix = PyBytes_GET_SIZE(args[1]);
    if (nargs != 5) {
        return nargs == 2;
    }
    codec->fold_nuls = args[2] == Py_True;
    codec->fold_spaces = args[3] == Py_True;
    codec->pad = args[4] == Py_True;
    codec->ignored = PyBytes_CheckExact(args[4]) ? args[4] : NULL;
    return PyBool_Check(args[2]) && PyBool_Check(args[3]);
}

static void
invert_alphabet(const CodecArguments *codec, uint8_t values[256])
{
    memset(values, NOT_A_DIGIT, 256);
    for (Py_ssize_t i = codec->ignored ? Py_SIZE(codec->ignored) : 0; i-- > 0;)
    {
        values[(uint8_t)PyBytes_AS_STRING(codec->ignored)[i]] = IGNORED;
    }
    if (codec->fold_nuls) {
        values['z'] = FOUR_NULS;
    }
    if (codec->fold_spaces) {
        values['y'] = FOUR_SPACES;
    }
    for (int i = 0; i < codec->radix; i++) {
        values[codec->alphabet[i]] = (uint8_t)i;
    }
}

/* Base32 pads its last group, and Base16 has no need to. */
#define IS_PADDED(bits) (8 % (bits) != 0)

static inline Py_ALWAYS_INLINE PyObject *
encode_bits(const CodecArguments *codec, int bits)
{
    Py_ssize_t groups = codec->size / bits;
    int remainder = (int)(codec->size % bits);
    int digits = (remainder * 8 + bits - 1) / bits;
    int last = digits && IS_PADDED(bits) ? GROUP : digits;
    PyObject *result = PyBytes_FromStringAndSize(NULL, groups * GROUP + last);
    if (result == NULL) {
        return NULL;
    }
    uint8_t *out = (uint8_t *)PyBytes_AS_STRING(result);
    encode_groups(bits, codec->alphabet, codec->data, groups, out);
    if (remainder > 0) {
        uint8_t bytes[GROUP] = {0}, text[GROUP];
        memcpy(bytes, codec->data + groups * bits, remainder);
        encode_groups(bits, codec->alphabet, bytes, 1, text);
        memset(text + digits, BASE64_PAD, GROUP - digits);
        memcpy(out + groups * GROUP, text, last);
    }
    return result;
}

static inline Py_ALWAYS_INLINE PyObject *
decode_bits(const CodecArguments *codec, int bits)
{
    Py_ssize_t size = codec->size;
    if (IS_PADDED(bits)) {
        while (size > 0 && codec->data[size - 1] == BASE64_PAD) {
            size--;
        }
        if (codec->size != (Py_ssize_t)_Py_SIZE_ROUND_UP(size, GROUP)) {
            Py_RETURN_NONE;
        }
    }
    if (size * bits % 8 >= bits) {
        Py_RETURN_NONE; // the last digit is part of no byte
    }
    PyObject *result = PyBytes_FromStringAndSize(NULL, size * bits / 8);
    if (result == NULL) {
        return NULL;
    }
    uint8_t *out = (uint8_t *)PyBytes_AS_STRING(result);
    uint8_t values[256], text[GROUP], bytes[GROUP];
    invert_alphabet(codec, values);
    Py_ssize_t groups = size / GROUP;
    memset(text, codec->alphabet[0], GROUP);
    memcpy(text, codec->data + groups * GROUP, size % GROUP);
    if (decode_groups(bits, values, codec->data, groups, out) < groups ||
        !decode_groups(bits, values, text, 1, bytes))
    {
        Py_DECREF(result);
        Py_RETURN_NONE;
    }
    memcpy(out + groups * bits, bytes, size % GROUP * bits / 8);
    return result;
}

/* In Base85, five digits are a word of four bytes. */
#define SPACES 0x20202020

static inline void
encode_word(const uint8_t *alphabet, uint32_t word, uint8_t *out)
{
    uint32_t high = word / (85 * 85), low = word % (85 * 85);
    out[0] = alphabet[high / (85 * 85)];
    out[1] = alphabet[high / 85 % 85];
    out[2] = alphabet[high % 85];
    out[3] = alphabet[low / 85];
    out[4] = alphabet[low % 85];
}

static PyObject *
encode85(const CodecArguments *codec)
{
    PyObject *result =
        PyBytes_FromStringAndSize(NULL, (codec->size + 3) / 4 * 5);
    if (result == NULL) {
        return NULL;
    }
    uint8_t *start = (uint8_t *)PyBytes_AS_STRING(result), *out = start;
    const CodecArguments copy =
        *codec; // which no store through out can change
    const uint8_t *in = copy.data;
    for (Py_ssize_t words = copy.size / 4; words > 0; words--, in += 4) {
        uint32_t word = (uint32_t)load_big_endian(in, 4);
        if (word == 0 && copy.fold_nuls) {
            *out++ = 'z';
        }
        else if (word == SPACES && copy.fold_spaces) {
            *out++ = 'y';
        }
        else {
            encode_word(copy.alphabet, word, out);
            out += 5;
        }
    }
    int remainder = (int)(copy.size % 4);
    if (remainder > 0) {
        uint32_t word = (uint32_t)load_big_endian(in, remainder)
                        << 8 * (4 - remainder);
        if (word == 0 && copy.fold_nuls && copy.pad) {
            *out++ = 'z';
        }
        else {
            encode_word(copy.alphabet, word, out);
            out += copy.pad ? 5 : remainder + 1;
        }
    }
    (void)_PyBytes_Resize(&result, out - start);
    return result;
}

/* Decodes whole words of five digits, up to anything else. */
static Py_ssize_t
decode_words(const uint8_t *values, const uint8_t *in, Py_ssize_t words,
             uint8_t *out)
{
    Py_ssize_t count = 0;
    for (; count < words; count++, in += 5, out += 4) {
        uint64_t word = 0;
        uint8_t combined = 0;
        for (int i = 0; i < 5; i++) {
            combined |= values[in[i]];
            word = word * 85 + values[in[i]];
        }
        if (!IS_DIGIT(combined) || word > UINT32_MAX) {
            break;
        }
        store_big_endian(out, 4, word);
    }
    return count;
}

/* Collects the next word's digits, skips ignored characters, and pads with the
   highest digit. Returns the word's byte count, or -1 if it is invalid. */
static int
decode_word_slow(const CodecArguments *codec, const uint8_t *values,
                 const uint8_t **in, uint8_t *out)
{
    uint8_t text[5];
    memset(text, codec->alphabet[84], sizeof(text));
    int digits = 0;
    while (digits < 5 && *in < codec->data + codec->size) {
        uint8_t character = *(*in)++, value = values[character];
        if (IS_DIGIT(value)) {
            text[digits++] = character;
        }
        else if (digits == 0 && (value == FOUR_NULS || value == FOUR_SPACES)) {
            store_big_endian(out, 4, value == FOUR_NULS ? 0 : SPACES);
            return 4;
        }
        else if (value != IGNORED) {
            return -1;
        }
    }
    if (digits == 0) {
        return 0;
    }
    return decode_words(values, text, 1, out) ? digits - 1 : -1;
}

static PyObject *
decode85(const CodecArguments *codec)
{
    uint8_t values[256];
    invert_alphabet(codec, values);
    _PyBytesWriter writer;
    _PyBytesWriter_Init(&writer);
    writer.overallocate = 1;
    uint8_t *out = _PyBytesWriter_Alloc(&writer, codec->size / 5 * 4);
    const uint8_t *in = codec->data, *end = in + codec->size;
    while (out != NULL && in < end) {
        Py_ssize_t words = decode_words(values, in, (end - in) / 5, out);
        in += words * 5;
        /* An odd word may be shorter than five characters. */
        out =
            _PyBytesWriter_Prepare(&writer, out + words * 4, in < end ? 4 : 0);
        if (out != NULL) {
            int size = decode_word_slow(codec, values, &in, out);
            if (size < 0) {
                _PyBytesWriter_Dealloc(&writer);
                Py_RETURN_NONE;
            }
            out += size;
        }
    }
    return out ? _PyBytesWriter_Finish(&writer, out) : NULL;
}

/* _encode(data, alphabet[, fold_nuls, fold_spaces, pad]) */
static PyObject *
binascii_encode(PyObject *module, PyObject *const *args, Py_ssize_t nargs)
{
    CodecArguments codec;
    if (!parse_arguments(&codec, args, nargs) ||
        (nargs > 2 && !PyBool_Check(args[4])))
    {
        Py_RETURN_NONE;
    }
    return codec.radix == 16   ? encode_bits(&codec, 4)
           : codec.radix == 32 ? encode_bits(&codec, 5)
           : codec.radix == 85 ? encode85(&codec)
                               : Py_None;
}

/* _decode(data, alphabet[, fold_nuls, fold_spaces, ignored]) */
static PyObject *
binascii_decode(PyObject *module, PyObject *const *args, Py_ssize_t nargs)
{
    CodecArguments codec;
    if (!parse_arguments(&codec, args, nargs) ||
        (nargs > 2 && codec.ignored == NULL))
    {
        Py_RETURN_NONE;
    }
    return codec.radix == 16   ? decode_bits(&codec, 4)
           : codec.radix == 32 ? decode_bits(&codec, 5)
           : codec.radix == 85 ? decode85(&codec)
                               : Py_None;
}

#define RADIX_METHOD(name, function) \
    {name, _PyCFunction_CAST(function), METH_FASTCALL, NULL},
#define BINASCII_RADIX_METHODDEFS            \
    RADIX_METHOD("_encode", binascii_encode) \
    RADIX_METHOD("_decode", binascii_decode)
