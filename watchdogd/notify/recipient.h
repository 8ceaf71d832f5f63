/* Where a job's mail goes. */
#pragma once

#include <stddef.h>

/* Lists, with commas, the plain ones of the addresses that `scontrol show job` has `shown`, or else the
 * owner's. The list is empty if not even that is plain. */
void recipients_of(const char *shown, const char *owner, const char *domain, char *list, size_t size);
