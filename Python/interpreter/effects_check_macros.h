/* The macros that effects_generator.py writes into generated_cases.c.h, to
   check the interpreter's uops in a debug build. */

#ifdef Py_DEBUG

/* The cases stand in a block with error labels of its own, so every way of
   reaching one is seen, whichever macro hides the goto. */
/* clang-format off */
#define FOR_EACH_ERROR_LABEL(APPLY)                                   \
    APPLY(error) APPLY(pop_1_error) APPLY(pop_2_error)                \
    APPLY(pop_3_error) APPLY(pop_4_error) APPLY(exception_unwind)
#define DECLARE_LABEL(LABEL) __label__ LABEL;
#define CHECK_AT_LABEL(LABEL) LABEL: END_EFFECTS(); goto checked_##LABEL;
#define FORWARD_TO_LABEL(LABEL) checked_##LABEL: goto LABEL;

#define OPEN_CHECKED_CASES                                            \
    {                                                                 \
        FOR_EACH_ERROR_LABEL(DECLARE_LABEL)                           \
        _PyEffectsCheck effects_check;                                \
        const char *checked_uop;

#define CLOSE_CHECKED_CASES                                           \
        FOR_EACH_ERROR_LABEL(CHECK_AT_LABEL)                          \
    }                                                                 \
    FOR_EACH_ERROR_LABEL(FORWARD_TO_LABEL)
/* clang-format on */

#  define BEGIN_EFFECTS(UOP, EFFECTS) \
      (checked_uop = (UOP),           \
       effects_check = _PyEffects_Begin(tstate, (EFFECTS)))

/* Low-level tracing prints objects from inside uops, so it ends the checks. */
#  define END_EFFECTS()                                           \
      do {                                                        \
          if (checked_uop != NULL && lltrace < 5) {               \
              _PyEffects_End(tstate, effects_check, checked_uop); \
          }                                                       \
          checked_uop = NULL;                                     \
      } while (0)

#else

#  define OPEN_CHECKED_CASES
#  define CLOSE_CHECKED_CASES
#  define BEGIN_EFFECTS(UOP, EFFECTS) ((void)0)
#  define END_EFFECTS() ((void)0)

#endif
