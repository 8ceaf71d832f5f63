#include "watchdogd/profiler/mapped.h"

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_bytes;

/* A file that is cut short while we have it mapped then reads as zeros, which libdw takes as damage. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    char *start = (char *)info->si_addr - (uintptr_t)info->si_addr % page_bytes;

    if (mmap(start, page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        _exit(EXIT_FAILURE);
}

void mapped_prepare(void)
{
    page_bytes = (size_t)getpagesize();
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, NULL);
    elf_version(EV_CURRENT);
}

/* Without its descriptor, libelf has the bytes only if it has mapped them. */
struct mapped mapped_open(int fd)
{
    struct mapped file = {.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL)};

    elf_cntl(file.elf, ELF_C_FDDONE);
    file.bytes = elf_kind(file.elf) == ELF_K_ELF ? elf_rawfile(file.elf, &file.size) : NULL;
    if (!file.bytes)
        mapped_close(&file);
    return file;
}

struct mapped mapped_vdso(size_t size)
{
    return (struct mapped){
        .elf = elf_memory((char *)getauxval(AT_SYSINFO_EHDR), size)}; /* NOLINT(performance-no-int-to-ptr) */
}

Elf *mapped_elf(const struct mapped *file)
{
    return elf_begin(-1, ELF_C_READ, file->elf);
}

void mapped_rest(const struct mapped *file)
{
    if (file->bytes)
        madvise(file->bytes, file->size, MADV_DONTNEED);
}

void mapped_close(struct mapped *file)
{
    elf_end(file->elf);
    *file = (struct mapped){0};
}
