/* Rejects a start position of a regular expression by its first character.

   A lexer tries one pattern after another at a position, and a search tries
   one pattern at every position. Most attempts fail at once, and this costs
   less than entering the matcher. Each pattern caches the result for each
   ASCII character. sre.c includes this file before sre_lib.h. */

/* The nesting of groups beyond which every character is accepted. */
#define MAX_ANALYSIS_DEPTH 16

/* Of a sequence of operations and one character. The larger value prevails
   among alternatives. */
typedef enum {
    FIRST_REJECTED,
    /* The sequence cannot consume the character, but may match nothing. */
    FIRST_SKIPPED,
    FIRST_ACCEPTED,
} FirstCharacter;

LOCAL(int)
sre_ucs1_charset(SRE_STATE *state, const SRE_CODE *set, SRE_CODE ch);

/* For an operation that consumes one character. True for any other. */
static bool
may_consume(const SRE_CODE *code, SRE_CODE character)
{
    /* Both case foldings agree on ASCII. */
    SRE_CODE lowercase = sre_lower_ascii(character);
    switch (code[0]) {
        case SRE_OP_ANY:
            return !SRE_IS_LINEBREAK(character);
        case SRE_OP_LITERAL:
            return code[1] == character;
        case SRE_OP_NOT_LITERAL:
            return code[1] != character;
        case SRE_OP_LITERAL_IGNORE:
        case SRE_OP_LITERAL_UNI_IGNORE:
            return code[1] == lowercase;
        case SRE_OP_IN:
            return sre_ucs1_charset(NULL, code + 2, character);
        case SRE_OP_IN_IGNORE:
        case SRE_OP_IN_UNI_IGNORE:
            return sre_ucs1_charset(NULL, code + 2, lowercase);
        default:
            return true;
    }
}

/* Visits each operation at most once, up to the end of its sequence. */
static FirstCharacter
analyze_sequence(const SRE_CODE *code, SRE_CODE character, int depth)
{
    FirstCharacter result =
        depth < MAX_ANALYSIS_DEPTH ? FIRST_SKIPPED : FIRST_ACCEPTED;
    while (result == FIRST_SKIPPED) {
        switch (code[0]) {
            case SRE_OP_JUMP:
            case SRE_OP_MAX_UNTIL:
            case SRE_OP_MIN_UNTIL:
            case SRE_OP_SUCCESS:
                return FIRST_SKIPPED;
            case SRE_OP_AT:
            case SRE_OP_MARK:
                code += 2;
                break;
            case SRE_OP_ASSERT:
            case SRE_OP_ASSERT_NOT:
            case SRE_OP_INFO:
                code += 1 + code[1];
                break;
            case SRE_OP_ATOMIC_GROUP:
                result = analyze_sequence(code + 2, character, depth + 1);
                code += 1 + code[1];
                break;
            case SRE_OP_BRANCH:
                result = FIRST_REJECTED;
                for (code++; *code != 0; code += *code) {
                    FirstCharacter alternative =
                        analyze_sequence(code + 1, character, depth + 1);
                    result = Py_MAX(result, alternative);
                }
                code++;
                break;
            case SRE_OP_MIN_REPEAT_ONE:
            case SRE_OP_POSSESSIVE_REPEAT:
            case SRE_OP_POSSESSIVE_REPEAT_ONE:
            case SRE_OP_REPEAT:
            case SRE_OP_REPEAT_ONE:
                result = analyze_sequence(code + 4, character, depth + 1);
                if (result == FIRST_REJECTED && code[2] == 0) {
                    result = FIRST_SKIPPED;
                }
                /* These two do not count the operation that ends the item. */
                code += 1 + code[1] +
                        (code[0] == SRE_OP_REPEAT ||
                         code[0] == SRE_OP_POSSESSIVE_REPEAT);
                break;
            default:
                return may_consume(code, character) ? FIRST_ACCEPTED
                                                    : FIRST_REJECTED;
        }
    }
    return result;
}

/* False only if no match of `pattern` starts where `character` is. */
static inline bool
_PyRegex_MayStartWith(PatternObject *pattern, SRE_CODE character)
{
    if (character >= 128) {
        return true;
    }
    uint64_t bit = (uint64_t)1 << character % 64,
             *analyzed = &pattern->analyzed_characters[character / 64],
             *rejected = &pattern->rejected_characters[character / 64];
    if (!(*analyzed & bit)) {
        *analyzed |= bit;
        if (analyze_sequence(pattern->code, character, 0) == FIRST_REJECTED) {
            *rejected |= bit;
        }
    }
    return !(*rejected & bit);
}

/* False only if pattern.match(string, index) returns None. */
static inline bool
_PyRegex_MayMatchAt(PatternObject *pattern, PyObject *string, Py_ssize_t index)
{
    return !PyUnicode_Check(string) || pattern->isbytes > 0 ||
           (size_t)index >= (size_t)PyUnicode_GET_LENGTH(string) ||
           _PyRegex_MayStartWith(pattern, PyUnicode_READ_CHAR(string, index));
}
