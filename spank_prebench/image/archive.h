/* An image's archive, read before Podman spends minutes on it: as `podman save` or `docker save` writes it,
 * in Docker's layout or OCI's, plain or compressed. */
#pragma once

#include "spank_prebench/image/image_info.h"

/* Refuses one that is cut short, or that does not hold exactly one image. The size is that of its members. */
int archive_inspect(int fd, struct image_info *info, struct error *error);
