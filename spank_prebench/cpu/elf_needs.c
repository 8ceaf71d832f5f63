/* What an ELF file declares about the CPU that it needs. Its opcodes prove nothing: a program may hold AVX2
 * code that it runs only after asking the CPU. */
#include <gelf.h>
#include <string.h>

#include "common/base/file.h"
#include "spank_prebench/cpu/cpu_check.h"

/* From the x86-64 psABI; elf.h has it only from glibc 2.33. */
static const uint32_t property_isa_needed = 0xc0008002;

static bool is_native(unsigned machine)
{
#if defined(__x86_64__)
    return machine == EM_X86_64 || machine == EM_386;
#elif defined(__aarch64__)
    return machine == EM_AARCH64 || machine == EM_ARM;
#else
    return true;
#endif
}

/* Each property is a type, a size and a value that is padded to eight bytes. */
static void read_properties(const char *at, size_t size, struct elf_needs *binary)
{
    static const char *const levels[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
    uint32_t words[3];

    for (uint64_t used = 0; used + sizeof(words) <= size; used += 8 + ((uint64_t)words[1] + 7) / 8 * 8) {
        memcpy(words, at + used, sizeof(words));
        for (size_t i = 0; words[0] == property_isa_needed && words[1] == 4 && i < COUNT_OF(levels); i++)
            if (words[2] >> i & 1)
                binary->level = levels[i];
    }
}

static void read_notes(Elf *elf, const GElf_Phdr *segment, struct elf_needs *binary)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz,
                                          segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name = 0;
    size_t value = 0;

    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));)
        if (note.n_type == NT_GNU_PROPERTY_TYPE_0 && note.n_namesz == 4 &&
            memcmp((char *)data->d_buf + name, "GNU", 4) == 0)
            read_properties((char *)data->d_buf + value, note.n_descsz, binary);
}

/* Segments, not sections: they are what the loader reads, and stripping keeps them. */
static int read_segments(Elf *elf, int fd, uint64_t size, struct elf_needs *binary)
{
    GElf_Ehdr header;

    if (!gelf_getehdr(elf, &header))
        return -EBADMSG;
    binary->foreign = !is_native(header.e_machine);
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr segment;

        if (!gelf_getphdr(elf, i, &segment) ||
            (segment.p_filesz && (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)))
            return -EBADMSG;
        if (segment.p_type == PT_NOTE && header.e_machine == EM_X86_64)
            read_notes(elf, &segment, binary);
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof(binary->loader) &&
            pread(fd, binary->loader, segment.p_filesz, (off_t)segment.p_offset) < 0)
            return -EBADMSG;
    }
    return 0;
}

int elf_needs_read(const char *path, struct elf_needs *binary, struct error *error)
{
    struct stat status;
    char magic[SELFMAG];
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY, &status);

    *binary = (struct elf_needs){0};
    if (fd < 0)
        return fail(error, fd, "cannot read %s: %s", path, strerror(-fd));
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return fail(error, -ENOEXEC, "%s is not an ELF file", path);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    int r = elf ? read_segments(elf, fd, (uint64_t)status.st_size, binary) : -EBADMSG;

    elf_end(elf);
    return r < 0 ? fail(error, r, "%s is a truncated or damaged ELF file", path) : 0;
}
