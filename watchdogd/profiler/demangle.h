/* A symbol as its programmer wrote it. */
#pragma once

#include <stddef.h>

/* For C++ and Fortran modules. It leaves out parameters, versions and the compiler's suffixes. */
void demangle(const char *symbol, char *name, size_t size);
