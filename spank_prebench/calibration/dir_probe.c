/* Whether the caller can create, write and sync a file in a job's folders. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "spank_prebench/calibration/measure.h"

enum { PROBE_BYTES = 64 * 1024 };

static int write_probe(const char *path, double *stamps)
{
    static char data[PROBE_BYTES];
    AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    char name[48];

    TEXT_FORMAT(name, ".prebench-probe-%016" PRIx64, random_bits());
    AUTO_CLOSE int fd = dir < 0 ? -1 : openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    /* The name goes first, so that a probe that is killed leaves nothing behind. */
    if (fd < 0 || unlinkat(dir, name, 0) < 0 || fstat(fd, &status) < 0)
        return errno_code();
    stamps[0] = clock_steady_s();
    /* Zeros would take no space where files are compressed. */
    for (size_t i = 0; i < sizeof(data); i++)
        data[i] = (char)(hash_bytes(HASH_START, &i, sizeof(i)) >> 32);
    int r = file_write_all(fd, data, sizeof(data));

    if (r < 0)
        return r;
    stamps[1] = clock_steady_s();
    if (fsync(fd) < 0 && errno != EINVAL)
        return errno_code();
    stamps[2] = clock_steady_s();
    return 0;
}

static json_t *probe(const void *path)
{
    double begun_s = clock_steady_s();
    double stamps[] = {NAN, NAN, NAN};
    struct error note;

    signal(SIGXFSZ, SIG_IGN);
    int r = write_probe(path, stamps);
    json_t *result = json_pack("{s:o, s:o, s:o}", "metadata_ms", json_from_real(1e3 * (stamps[0] - begun_s)),
                               "write_ms", json_from_real(1e3 * (stamps[1] - stamps[0])), "fsync_ms",
                               json_from_real(1e3 * (stamps[2] - stamps[1])));

    /* Many a job runs in a folder that it only reads. */
    if (r < 0 && r != -EACCES && r != -EROFS && r != -EPERM) {
        error_write(&note, -r, r == -ENOSPC || r == -EDQUOT ? "%s is full" : "cannot write in %s",
                    (const char *)path);
        json_object_set_new(result, "note", json_from_text(note.text));
    }
    return result;
}

json_t *dir_probe(const json_t *paths, double deadline_s)
{
    size_t count = json_array_size(paths) < PROBED_DIRS_MAX ? json_array_size(paths) : PROBED_DIRS_MAX;
    struct deadline deadline = deadline_of(deadline_s);
    struct spawn probes[PROBED_DIRS_MAX];
    json_t *results = json_array();

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = json_to_bytes(json_array_get(paths, i));

        probes[i] = (struct spawn){.work = probe, .context = path ? path : ""};
        spawn_start(&probes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = json_to_bytes(json_array_get(paths, i));
        const char *shown = path ? path : "";
        json_t *result = NULL;
        struct error note;
        int r = spawn_reply(&probes[i], &deadline, &result, &note);

        if (r == -ETIMEDOUT)
            error_write(&note, 0, "%s did not take a small file within %s", shown, DURATION(deadline_s));
        else if (r < 0)
            error_write(&note, 0, "%s was not probed: %s", shown, note.text);
        if (r < 0)
            result = json_pack("{s:o}", "note", json_from_text(note.text));
        json_object_set_new(result, "path", json_from_text(shown));
        json_array_append_new(results, result);
    }
    return results;
}
