/* Mail addresses that mean nothing but themselves in a header, an SMTP command and sendmail's arguments. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* NAME or NAME@DOMAIN, with no quoting, comment, route, pipe or file. */
bool mail_address_is_plain(const char *address);
bool mail_domain_is_plain(const char *domain);

/* Appends the address to a list with commas, adding `domain` if it has none. Returns false, and leaves the
 * list as it is, if it is not plain or does not fit. */
bool mail_address_append(char *list, size_t size, const char *address, const char *domain);
