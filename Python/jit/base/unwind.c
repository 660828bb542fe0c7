/* Describes machine code to gdb and to the unwinders in the process.

   They need this only when a signal or a debugger interrupts machine code or a
   helper that runs no arbitrary code; see emit/trampolines.S for other calls.
   The frame pointer register always points to a frame record, so one FDE
   covers the whole arena, and compiling a trace registers nothing. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/unwind.h"

#  include <dlfcn.h>
#  include <elf.h>
#  include <stddef.h>

/* The unwind table */

enum {
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_offset = 0x80,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_datarel = 0x30,
};

/* The registers are DWARF numbers. */
#  ifdef __x86_64__
#    define FRAME_POINTER 6
#    define RETURN_ADDRESS 16
#  else
#    define FRAME_POINTER 29
#    define RETURN_ADDRESS 30
#  endif

#  define OFFSET_OF(member) ((int32_t)offsetof(_PyJitUnwindTable, member))

_PyJitUnwindTable
_PyJit_BuildUnwindTable(int32_t code_offset, uint32_t code_size)
{
    // clang-format off
    return (_PyJitUnwindTable){
        .cie = {
            .length = OFFSET_OF(fde) - OFFSET_OF(cie.id),
            .version = 1,
            .augmentation = "zR",
            .code_alignment = 1,
            .data_alignment = -8 & 0x7f, /* as signed LEB128 */
            .return_address_register = RETURN_ADDRESS,
            .augmentation_length = 1,
            .address_encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
            .instructions = {
                DW_CFA_def_cfa, FRAME_POINTER, 16,
                DW_CFA_offset | RETURN_ADDRESS, 1,
                DW_CFA_offset | FRAME_POINTER, 2,
            },
        },
        .fde = {
            .length = OFFSET_OF(terminator) - OFFSET_OF(fde.cie_distance),
            .cie_distance = OFFSET_OF(fde.cie_distance),
            .code_offset = code_offset - OFFSET_OF(fde.code_offset),
            .code_size = code_size,
        },
        .header = {
            .version = 1,
            .encodings = {DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                          DW_EH_PE_datarel | DW_EH_PE_sdata4},
            .eh_frame_offset = -OFFSET_OF(header.eh_frame_offset),
            .entry_count = 1,
            .code_offset = code_offset - OFFSET_OF(header),
            .fde_offset = OFFSET_OF(fde) - OFFSET_OF(header),
        },
    };
    // clang-format on
}

/* The ELF object that gdb reads */

enum {
    SECTION_TEXT = 1,
    SECTION_EH_FRAME,
    SECTION_SYMBOLS,
    SECTION_STRINGS,
    SECTION_COUNT
};

typedef struct {
    char empty[1];
    char text[sizeof(".text")];
    char eh_frame[sizeof(".eh_frame")];
    char symbols[sizeof(".symtab")];
    char strings[sizeof(".strtab")];
    char function[sizeof("neonate_machine_code")];
} StringTable;

typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTION_COUNT];
    _PyJitUnwindTable eh_frame;
    Elf64_Sym symbols[2];
    StringTable strings;
} ElfImage;

#  define SECTION_OF(member, type)                                 \
      .sh_name = offsetof(StringTable, member), .sh_type = (type), \
      .sh_offset = offsetof(ElfImage, member)

// clang-format off
static ElfImage image = {
    .header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                    ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = JIT_ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(ElfImage, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = SECTION_STRINGS,
    },
    .sections = {
        [SECTION_TEXT] = {
            .sh_name = offsetof(StringTable, text),
            .sh_type = SHT_NOBITS,
            .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
        },
        [SECTION_EH_FRAME] = {
            SECTION_OF(eh_frame, SHT_PROGBITS),
            .sh_size = OFFSET_OF(header),
        },
        [SECTION_SYMBOLS] = {
            SECTION_OF(symbols, SHT_SYMTAB),
            .sh_size = sizeof(image.symbols),
            .sh_link = SECTION_STRINGS,
            .sh_info = 1, /* The index of the first global symbol. */
            .sh_entsize = sizeof(Elf64_Sym),
        },
        [SECTION_STRINGS] = {
            SECTION_OF(strings, SHT_STRTAB),
            .sh_size = sizeof(image.strings),
        },
    },
    .symbols[1] = {
        .st_name = offsetof(StringTable, function),
        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
        .st_shndx = SECTION_TEXT,
    },
    .strings = {"", ".text", ".eh_frame", ".symtab", ".strtab",
                "neonate_machine_code"},
};
// clang-format on

/* gdb's JIT interface. It fixes these layouts and the two symbols' names. They
   are weak because another JIT compiler in the program may define them too. */

#  define EXPORT_WEAK __attribute__((weak, used, visibility("default")))

enum {
    GDB_REGISTER = 1,
    GDB_UNREGISTER
};

typedef struct GdbEntry {
    struct GdbEntry *next;
    struct GdbEntry *previous;
    const void *image;
    uint64_t image_size;
} GdbEntry;

EXPORT_WEAK struct {
    uint32_t version;
    uint32_t action;
    GdbEntry *changed_entry;
    GdbEntry *first_entry;
} __jit_debug_descriptor = {.version = 1};

/* gdb has a breakpoint here. */
EXPORT_WEAK Py_NO_INLINE void
__jit_debug_register_code(void)
{
    __asm__ volatile("" : : : "memory");
}

static GdbEntry gdb_entry = {.image = &image, .image_size = sizeof(image)};

static void
link_gdb_entry(void)
{
    gdb_entry.next = __jit_debug_descriptor.first_entry;
    if (gdb_entry.next != NULL) {
        gdb_entry.next->previous = &gdb_entry;
    }
    __jit_debug_descriptor.first_entry = &gdb_entry;
}

static void
notify_gdb(uint32_t action)
{
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.changed_entry = &gdb_entry;
    __jit_debug_register_code();
}

/* The unwinders in the process

   libgcc asks glibc's _dl_find_object() for the unwind table of an address, so
   this file interposes that function. __register_frame() is no alternative: it
   needs libgcc_s loaded, misses statically linked copies, and before GCC 13
   puts every later unwind under one mutex, on which a signal handler or the
   child of a fork() can deadlock. */

#  if __GLIBC__ > 2 || __GLIBC_MINOR__ >= 35

typedef int FindObject(void *address, struct dl_find_object *result);
static void *glibc_find_object;

/* dlsym() takes a lock, so it runs before any thread or signal handler can. */
__attribute__((constructor)) static void
resolve_glibc_find_object(void)
{
    glibc_find_object = dlsym(RTLD_NEXT, "_dl_find_object");
}

EXPORT_WEAK int
_dl_find_object(void *address, struct dl_find_object *result)
{
    /* The constructor of another library can throw before ours has run. */
    if (glibc_find_object == NULL) {
        resolve_glibc_find_object();
    }
    FindObject *find_object = (FindObject *)glibc_find_object;
    uint32_t size = _Py_atomic_load_uint32(&image.eh_frame.fde.code_size);
    uintptr_t start = image.sections[SECTION_TEXT].sh_addr;
    if ((uintptr_t)address - start >= size) {
        return find_object(address, result);
    }
    int status = find_object(&image, result);
    result->dlfo_map_start = (void *)start;
    result->dlfo_map_end = (void *)(start + size);
    result->dlfo_eh_frame = &image.eh_frame.header;
    return status;
}

#  endif

void
_PyJit_RegisterCodeRange(const unsigned char *start, size_t size)
{
    Elf64_Shdr *text = &image.sections[SECTION_TEXT];
    Elf64_Sym *function = &image.symbols[1];
    _PyJitUnwindTable *table = &image.eh_frame;
    if (text->sh_size == 0) {
        text->sh_addr = function->st_value = (uintptr_t)start;
        image.sections[SECTION_EH_FRAME].sh_addr = (uintptr_t)table;
        *table = _PyJit_BuildUnwindTable(
            Py_SAFE_DOWNCAST((intptr_t)start - (intptr_t)table, intptr_t,
                             int32_t),
            0);
        link_gdb_entry();
    }
    else {
        notify_gdb(GDB_UNREGISTER);
    }
    text->sh_size = function->st_size = size;
    _Py_atomic_store_uint32(&table->fde.code_size, (uint32_t)size);
    notify_gdb(GDB_REGISTER);
}

#endif /* _Py_JIT */
