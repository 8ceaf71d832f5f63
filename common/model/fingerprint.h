/* Tells one command from another, for workloads that the user has not named. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Hashes the program's name and its arguments, and the text of a script. Run it with the user's identity.
 * `any_name` leaves the name out: Slurm gives each batch script a new one. */
void fingerprint_command(int argc, char *const *argv, bool any_name, char *text, size_t size);
