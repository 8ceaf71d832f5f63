/* Advice as an HTML page with plots. */
#pragma once

#include "cli/advice/advice.h"

/* A path of "-" is standard output. */
int advice_save_page(const struct advice *advice, const char *path, struct error *error);
