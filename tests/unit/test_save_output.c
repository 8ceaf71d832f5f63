#include "tests/unit/support.h"

#include "common/base/file.h"
#include "watchdogd/helper/save_output.h"

static const int64_t mib = 1024 * 1024;

static void assert_text_at(int fd, int64_t offset, const char *text)
{
    char found[80] = "";

    assert_int_equal(pread(fd, found, strlen(text), offset), strlen(text));
    assert_string_equal(found, text);
}

/* Saves 64 MiB that are all holes but for three words, and opens the copy. */
static int save_sparse(int64_t limit_bytes, struct stat *status)
{
    AUTO_CLOSE int fd = open("out", O_WRONLY | O_CREAT, 0600);
    char copy[64];

    assert_int_equal(pwrite(fd, "head", 4, mib) + pwrite(fd, "middle", 6, 32 * mib), 10);
    assert_int_equal(pwrite(fd, "tail", 4, 62 * mib), 4);
    assert_int_equal(ftruncate(fd, 64 * mib), 0);
    assert_int_equal(save_output("out", "run", 1, limit_bytes, copy, sizeof(copy), NULL), 0);
    return file_open_regular(AT_FDCWD, copy, O_RDONLY, status);
}

static void holes_stay_holes(void **state)
{
    struct stat status;
    AUTO_CLOSE int fd = save_sparse(64 * mib, &status);

    assert_text_at(fd, mib, "head");
    assert_text_at(fd, 32 * mib, "middle");
    assert_text_at(fd, 62 * mib, "tail");
    assert_int_equal(status.st_size, 64 * mib);
    assert_in_range(status.st_blocks * 512, 0, mib);
}

static void holes_stay_holes_in_the_head_and_the_tail(void **state)
{
    static const char gap[] = "\nprebench: 58720256 bytes are left out here (keep_limit)\n";
    struct stat status;
    AUTO_CLOSE int fd = save_sparse(8 * mib, &status);

    assert_text_at(fd, mib, "head");
    assert_text_at(fd, 4 * mib, gap);
    assert_text_at(fd, status.st_size - 2 * mib, "tail");
    assert_int_equal(status.st_size, 8 * mib + strlen(gap));
    assert_in_range(status.st_blocks * 512, 0, mib);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_folder(holes_stay_holes),
        test_in_folder(holes_stay_holes_in_the_head_and_the_tail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
