/* Linked into each sanitized program and the sanitized plugin. Helpers run as other users with an empty
 * environment, and most of their standard error is dropped, so no option could send their reports to a test.
 * This copies every report into the nearest folder "sanitizer-reports" above the program. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char dir[PATH_MAX + 32];

__attribute__((constructor)) static void find_dir(void)
{
    Dl_info self;
    char *slash;

    if (dladdr(dir, &self) && self.dli_fname && strstr(self.dli_fname, "/spank_prebench.so"))
        snprintf(dir, PATH_MAX, "%s", self.dli_fname);
    else if (readlink("/proc/self/exe", dir, PATH_MAX) < 0)
        return;
    while ((slash = strrchr(dir, '/'))) {
        memcpy(slash, "/sanitizer-reports", sizeof("/sanitizer-reports"));
        if (access(dir, F_OK) == 0)
            return;
        *slash = '\0';
    }
}

/* The runtimes call this with all that they print. They hold their locks, so it calls nothing they intercept.
 */
__attribute__((visibility("default"), no_sanitize("address", "undefined"))) void
__sanitizer_on_print(const char *text) /* NOLINT(bugprone-reserved-identifier) */
{
    char name[16] = "";
    size_t length = 0;
    long parent = syscall(SYS_openat, AT_FDCWD, dir, O_PATH | O_CLOEXEC);

    for (long pid = syscall(SYS_getpid), digit = 7; digit >= 0; digit--, pid /= 10)
        name[digit] = (char)('0' + pid % 10);
    long fd = syscall(SYS_openat, parent, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

    /* Without volatile, the compiler makes a call of strlen out of this loop. */
    while (((const volatile char *)text)[length])
        length++;
    syscall(SYS_write, fd, text, length);
    syscall(SYS_close, fd);
    syscall(SYS_close, parent);
}
