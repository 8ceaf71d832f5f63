#include "tests/unit/support.h"

#include <ftw.h>

#include "common/base/file.h"

void assert_near_at(double got, double expected, const char *file, int line)
{
    if (fabs(got - expected) <= 1e-6 * fmax(1, fabs(expected)) || (isnan(got) && isnan(expected)))
        return;
    print_error("%.9g is not %.9g\n", got, expected);
    _fail(file, line);
}

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text);
    _fail(file, line);
}

int enter_folder(void **state)
{
    char path[] = "/tmp/prebench-unit.XXXXXX";

    if (!mkdtemp(path) || chdir(path) < 0)
        return -1;
    *state = strdup(path);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    return remove(path);
}

int leave_folder(void **state)
{
    AUTO_FREE char *path = *state;

    return chdir("/") < 0 ? -1 : nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put_file(const char *path, const char *text, int mode)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | mode, 0644);

    assert_int_equal(file_write_all(fd, text, strlen(text)), 0);
}

void write_file(const char *path, const char *text)
{
    put_file(path, text, O_TRUNC);
}

void append_file(const char *path, const char *text)
{
    put_file(path, text, O_APPEND);
}

const char *read_file(const char *path)
{
    static char text[1 << 16];

    assert_true(file_read_start(path, text, sizeof(text)) >= 0);
    return text;
}
