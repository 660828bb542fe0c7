/* A Bloom filter of the special names in a new class's MRO. Most of the names
   that the class's slots are initialized from are in none of its dicts.
   typeobject.c includes this file. */

typedef struct {
    uint64_t bits[8];
} NameFilter;

/* `name` is a str whose hash is cached. */
static inline uint64_t *
get_filter_word(NameFilter *filter, PyObject *name, uint64_t *mask)
{
    size_t hash = (size_t)_PyASCIIObject_CAST(name)->hash;
    *mask = (uint64_t)1 << hash % 64;
    return &filter->bits[hash / 64 % Py_ARRAY_LENGTH(filter->bits)];
}

/* `filter` may be NULL. */
static inline bool
may_contain_name(NameFilter *filter, PyObject *name)
{
    uint64_t mask;
    return filter == NULL || _PyASCIIObject_CAST(name)->hash == -1 ||
           (*get_filter_word(filter, name, &mask) & mask);
}

/* Returns `filter`, or NULL if a lookup could run arbitrary code. */
static NameFilter *
fill_name_filter(NameFilter *filter, PyTypeObject *type)
{
    *filter = (NameFilter){{0}};
    PyObject *mro = lookup_tp_mro(type);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(mro); i++) {
        PyDictObject *dict = (PyDictObject *)lookup_tp_dict(
            (PyTypeObject *)PyTuple_GET_ITEM(mro, i));
        if (dict == NULL || dict->ma_keys->dk_kind != DICT_KEYS_UNICODE) {
            return NULL;
        }
        const PyDictUnicodeEntry *entries = DK_UNICODE_ENTRIES(dict->ma_keys);
        for (Py_ssize_t j = 0; j < dict->ma_keys->dk_nentries; j++) {
            PyObject *name = entries[j].me_key;
            if (name != NULL && PyUnicode_READ_CHAR(name, 0) == '_') {
                uint64_t mask, *word = get_filter_word(filter, name, &mask);
                *word |= mask;
            }
        }
    }
    return filter;
}
