/* What the unit tests share. */
#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include <math.h>
#include <string.h>

#include "common/base/text.h"

#define assert_near(got, expected) assert_near_at(got, expected, __FILE__, __LINE__)
#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)
void assert_near_at(double got, double expected, const char *file, int line);
void assert_contains_at(const char *text, const char *part, const char *file, int line);

/* A test that runs in an empty folder of its own. */
#define test_in_folder(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)
int enter_folder(void **state);
int leave_folder(void **state);

void write_file(const char *path, const char *text);
void append_file(const char *path, const char *text);
/* Valid until the next call. */
const char *read_file(const char *path);
