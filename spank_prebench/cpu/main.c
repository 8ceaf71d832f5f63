/* prebench-inspect PROGRAM: prints what a program and its libraries need of the CPU, one line each:
 *   need LEVEL PATH
 *   fault MESSAGE
 * It runs with the job's uid and gid, folder and LD_LIBRARY_PATH, and runs none of the program's code. */
#include <string.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "spank_prebench/cpu/cpu_check.h"

enum { LOADER_DEADLINE_S = 4, SCRIPT_DEPTH_MAX = 4 };

static int inspect_file(const char *path, struct elf_needs *binary)
{
    struct error error;
    int r = elf_needs_read(path, binary, &error);

    if (r == -EBADMSG)
        printf("fault %s\n", error.text);
    else if (binary->foreign)
        printf("fault %s is built for another architecture\n", path);
    else if (binary->level)
        printf("need %s %s\n", binary->level, path);
    return r;
}

/* Only the loader knows which files it will take, with rpath, its cache and glibc-hwcaps. Another kind of
 * loader might not know --list, and run the program instead. */
static void inspect_libraries(const char *program, const char *loader)
{
    const char *dirs = getenv(LIBRARY_PATH_VARIABLE);
    AUTO_FREE char *real = realpath(program, NULL);
    AUTO_FREE char *listing = NULL;
    struct elf_needs library;

    if (!real || !text_after(basename(loader), "ld-linux"))
        return;
    if (dirs)
        setenv("LD_LIBRARY_PATH", dirs, 1);
    spawn_run(&(struct spawn){.argv = ARGV(loader, "--list", real)}, DEADLINE(LOADER_DEADLINE_S), &listing,
              NULL);
    for (char *rest = listing, *line = NULL; (line = strsep(&rest, "\n"));) {
        char *arrow = strstr(line, " => ");
        char *address = strrchr(line, '(');

        if (address && (!arrow || address > arrow)) {
            *address = '\0';
            line = text_trim(arrow ? arrow + 4 : line);
            if (strchr(line, '/'))
                inspect_file(line, &library);
        }
    }
}

static void inspect_program(const char *path, int depth)
{
    struct elf_needs binary;
    char start[256];
    int r = inspect_file(path, &binary);

    if (r == 0 && !binary.foreign)
        inspect_libraries(path, binary.loader);
    if (r != -ENOEXEC || file_read_start(path, start, sizeof(start)) < 0)
        return;
    if (!text_after(start, "#!")) {
        printf("fault %s is neither an ELF program nor a script that starts with #!\n", path);
    } else if (depth < SCRIPT_DEPTH_MAX) {
        char *interpreter = start + 2 + strspn(start + 2, " \t");

        inspect_program(strsep(&interpreter, " \t\n"), depth + 1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: prebench-inspect PROGRAM\n");
        return 2;
    }
    inspect_program(argv[1], 0);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
