/* The values in a table's cells, as spreadsheets write them. A message starts with the `column`. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

bool cell_is_blank(const char *cell);

/* A whole number from 1 if `count`, and otherwise seconds. A blank cell gives NAN. */
int cell_read_number(const char *cell, const char *column, bool count, char separator, double *value,
                     struct error *error);
