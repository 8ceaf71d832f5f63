#include "common/model/fingerprint.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* Slurm's own limit on a batch script. */
enum { SCRIPT_MAX = 4 << 20 };

static uint64_t hash_script(uint64_t hash, const char *path)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY, &status);
    AUTO_FREE char *script = NULL;
    char start[2];
    size_t length = 0;

    if (fd < 0 || pread(fd, start, sizeof(start), 0) != sizeof(start) || memcmp(start, "#!", 2) != 0 ||
        file_read_all(fd, SCRIPT_MAX, &script, &length) < 0)
        return hash;
    return hash_bytes(hash, script, length);
}

void fingerprint_command(int argc, char *const *argv, bool any_name, char *text, size_t size)
{
    uint64_t hash = argc > 0 ? hash_script(HASH_START, argv[0]) : HASH_START;

    for (int i = any_name; i < argc; i++)
        hash = hash_text(hash, i ? argv[i] : basename(argv[i]));
    /* FNV's last bytes barely reach its high bits, which are the ones shown. */
    text_format(text, size, "%016" PRIx64, hash_bytes(hash, &hash, sizeof(hash)));
}
