/* Numbers as scientific programs print them. */
#pragma once

#include <float.h>
#include <stddef.h>

/* For what is no number, such as the stars that Fortran prints when a value does not fit its field. The value
 * is unknown but finite, so it is no sign of divergence. */
#define NUMBER_UNKNOWN DBL_MAX

/* Reads 1.5, -.5E+02, 1.5D-08, 1.5-108 (Fortran drops the letter), NaN and Infinity. */
double number_parse(const char *text, size_t length);
