/* A library for LD_PRELOAD that makes mprotect() and executable mmap() fail.
 */

#define _DEFAULT_SOURCE

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* So many calls succeed, and then so many fail. */
int remaining_successes, remaining_failures;

static bool
should_fail(void)
{
    if (remaining_failures == 0 || remaining_successes-- > 0) {
        return false;
    }
    remaining_failures--;
    errno = ENOMEM;
    return true;
}

int
mprotect(void *address, size_t size, int protection)
{
    return should_fail()
               ? -1
               : (int)syscall(SYS_mprotect, address, size, protection);
}

/* With _FILE_OFFSET_BITS=64, which Python sets, mmap() has this name. */
void *
mmap64(void *address, size_t size, int protection, int flags, int descriptor,
       off_t offset)
{
    return protection & PROT_EXEC && should_fail()
               ? MAP_FAILED
               : (void *)syscall(SYS_mmap, address, size, protection, flags,
                                 descriptor, offset);
}
