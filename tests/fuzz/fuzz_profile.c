/* A user's profile, with its patterns and rules. One that loads then reads its own text as a log. */
#include "tests/fuzz/support.h"

#include "common/base/file.h"
#include "common/config/app_profile.h"

#define FOLDER ".config/prebench/profiles"

static void on_fault(const char *message)
{
    REQUIRE(text_after(message, FOLDER) && is_printable(message, false));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char path[] = FOLDER "/fuzz" APP_PROFILE_SUFFIX;
    CLEANUP(app_profile_free) struct app_profile profile;
    struct error error = {""};

    REQUIRE(access(FOLDER, F_OK) == 0 || dir_make(FOLDER, 0700, NULL) == 0);
    input_save(path, data, size);
    if (app_profile_load(&profile, path, false, on_fault, &error) == 0)
        replay_file(path, "fuzz", false);
    else
        REQUIRE(error.text[0]);
    return 0;
}
