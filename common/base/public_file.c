#include "common/base/public_file.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

int public_save_json(int dir, const char *name, const json_t *object, struct error *error)
{
    struct error cause;
    char draft[32];

    TEXT_FORMAT(draft, ".public-%016" PRIx64, random_bits());
    int r = file_save_json(dir, draft, object, false, &cause);

    if (r == 0 && (fchmodat(dir, draft, 0644, 0) < 0 || renameat(dir, draft, dir, name) < 0)) {
        r = errno_code();
        unlinkat(dir, draft, 0);
    }
    return r < 0 ? fail(error, r, "cannot write %s: %s", name, strerror(-r)) : 0;
}
