#include "common/base/mail_address.h"

#include <string.h>

#include "common/base/text.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { NAME_LENGTH_MAX = 64, DOMAIN_MAX = 128 };

bool mail_domain_is_plain(const char *domain)
{
    size_t length = strspn(domain, ALPHANUMERIC ".-");

    return strspn(domain, ALPHANUMERIC) > 0 && length <= DOMAIN_MAX && !domain[length];
}

bool mail_address_is_plain(const char *address)
{
    size_t length = strspn(address, ALPHANUMERIC "._+-'");

    if (strspn(address, ALPHANUMERIC "_") == 0 || length > NAME_LENGTH_MAX)
        return false;
    return !address[length] || (address[length] == '@' && mail_domain_is_plain(address + length + 1));
}

bool mail_address_append(char *list, size_t size, const char *address, const char *domain)
{
    size_t used = strlen(list);
    bool bare = !strchr(address, '@') && domain[0];

    if (mail_address_is_plain(address) &&
        text_append(list, size, "%s%s%s%s", used ? "," : "", address, bare ? "@" : "", bare ? domain : ""))
        return true;
    list[used] = '\0';
    return false;
}
