/* What the fuzz targets share. A target gives each input to every parser that it covers. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "common/base/fields.h"
#include "common/base/text.h"

/* libFuzzer's entry. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *condition, const char *file, int line);

/* The input up to its first NUL, in memory of just that size. The caller frees it. */
char *input_text(const uint8_t *data, size_t size);
/* Saves the input below the working folder, which tests/fuzz/run makes and sets as HOME. */
void input_save(const char *path, const uint8_t *data, size_t size);

/* Whether the text is UTF-8 without control characters, other than line ends if `lines`. */
bool is_printable(const char *text, bool lines);

/* Whatever the table decodes from `object` can be encoded, and comes back from that unchanged. */
void require_round_trip(const struct field *table, size_t size, const json_t *object);

/* Replays a saved log, against a baseline of one short run. */
void replay_file(const char *path, const char *app, bool timed);
