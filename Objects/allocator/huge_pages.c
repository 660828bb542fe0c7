/* Moves the resident heap to huge pages, so that it needs fewer TLB entries.

   MADV_COLLAPSE (Linux 6.1) changes no flag of a mapping, so mappings merge as
   they do on stock, and memory that is allocated later is not affected. */

#include "Python.h"
#include "pycore_obmalloc_fast_paths.h"

#include <fcntl.h>
#include <sys/mman.h>

#ifndef MADV_COLLAPSE
#  define MADV_COLLAPSE 25
#endif

#define SMALL_PAGE_SIZE 4096
#define HUGE_PAGE_SIZE ((size_t)2 << 20)
#define PAGES_PER_HUGE_PAGE (HUGE_PAGE_SIZE / SMALL_PAGE_SIZE)
/* A huge page makes at most this many more small pages resident. */
#define MAX_ABSENT_PAGES (PAGES_PER_HUGE_PAGE / 16)
/* In nanoseconds, for one call. Other threads and signals wait meanwhile. */
#define TIME_LIMIT 20000000

/* MADV_COLLAPSE itself ignores the system's setting. */
static bool
are_huge_pages_allowed(void)
{
    char setting[64] = "";
    int descriptor = open("/sys/kernel/mm/transparent_hugepage/enabled",
                          O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    bool is_read = read(descriptor, setting, sizeof(setting) - 1) > 0;
    close(descriptor);
    return is_read && strstr(setting, "[never]") == NULL &&
           sysconf(_SC_PAGESIZE) == SMALL_PAGE_SIZE;
}

static bool
is_nearly_resident(char *start)
{
    unsigned char states[PAGES_PER_HUGE_PAGE];
    if (mincore(start, HUGE_PAGE_SIZE, states) != 0) {
        return false;
    }
    size_t absent_count = 0;
    for (size_t i = 0; i < PAGES_PER_HUGE_PAGE; i++) {
        absent_count += !(states[i] & 1);
    }
    return absent_count <= MAX_ABSENT_PAGES;
}

/* Returns false once `deadline` has passed. */
static bool
collapse_page(char *start, PyTime_t deadline)
{
    if (is_nearly_resident(start)) {
        (void)madvise(start, HUGE_PAGE_SIZE, MADV_COLLAPSE);
    }
    PyTime_t now;
    (void)PyTime_MonotonicRaw(&now);
    return now < deadline;
}

static void
collapse_heap(PyTime_t deadline)
{
    /* Types, code objects and large dicts are in malloc()'s heap. */
    char *start = _Py_ALIGN_DOWN(sbrk(0), HUGE_PAGE_SIZE);
    unsigned char state;
    bool has_time = true;
    while (has_time && mincore(start -= HUGE_PAGE_SIZE, 1, &state) == 0) {
        has_time = collapse_page(start, deadline);
    }
    const struct _obmalloc_mgmt *management =
        &_PyInterpreterState_GET()->obmalloc->mgmt;
    for (unsigned int i = 0; has_time && i < management->maxarenas; i++) {
        char *arena = (char *)management->arenas[i].address;
        start = _Py_ALIGN_UP(arena, HUGE_PAGE_SIZE);
        if (arena != NULL && start < arena + ARENA_SIZE) {
            has_time = collapse_page(start, deadline);
        }
    }
}

void
_PyArenaCache_UseHugePages(void)
{
    int saved_errno = errno;
    if (_PyPool_IsInUse() && are_huge_pages_allowed()) {
        PyTime_t now;
        (void)PyTime_MonotonicRaw(&now);
        collapse_heap(now + TIME_LIMIT);
    }
    errno = saved_errno;
}
