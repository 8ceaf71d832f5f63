/* Tells one command from another, for workloads that the user has not named. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Hashes the program's name and its arguments, and the text of a script. Run it with the user's identity.
 * `any_name` leaves the name out: Slurm gives each batch script a new one. */
void fingerprint_command(int argc, char *const *argv, bool any_name, char *text, size_t size);

enum { RULE_SIZE = 48 };

/* Snakemake and Nextflow write a new script for every job. If `path` is such a script, this gives a name such
 * as "snakemake:align", and a fingerprint that all the rule's jobs in that project have. `directory` is the
 * job's. Returns false, and changes nothing, for any other script. */
bool fingerprint_rule(const char *path, const char *directory, char rule[RULE_SIZE], char *text, size_t size);
