/* Files and folders. `dir` is a folder's descriptor or AT_FDCWD, as for openat. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/fields.h"

/* Opens a regular file without ever opening a FIFO or a device, which could block or disturb its user.
 * Returns the descriptor, or -EINVAL for another kind of file. */
int file_open_regular(int dir, const char *path, int flags, struct stat *status);

bool file_is_same(const struct stat *a, const struct stat *b);
bool path_leads_to(const char *path, const struct stat *file);

/* Reads the start of a small file, such as one of /proc, as a string. Returns its length. */
int file_read_start(const char *path, char *buffer, size_t size);
/* The same for a file in a folder. Returns `buffer`, which is empty after a failure. */
char *file_read_in(const char *dir, const char *name, char *buffer, size_t size);

/* Reads all of `fd`, refusing more than `max` bytes with -EFBIG. The caller frees *data, which ends in NUL.
 */
int file_read_all(int fd, size_t max, char **data, size_t *length);
int file_write_all(int fd, const void *data, size_t length);
/* Returns the descriptor of a nameless file that holds `data`, positioned at its start. */
int file_in_memory(const void *data, size_t length);

/* Reads a JSON object whose "version" is from 1 to `version`; a newer one gives -EPROTONOSUPPORT. */
int file_load_json(int dir, const char *name, int version, json_t **object, struct error *error);
/* The same into a struct, as by fields_decode. After -EBADMSG, some of its members may have been set. */
int file_load_fields(int dir, const char *name, int version, const struct field *table, void *to,
                     struct error *error);
int file_check_version(const json_t *object, int version, struct error *error);

enum {
    FILE_DURABLE = 1,     /* it also survives a crash of the node, for which the caller waits in fsync */
    FILE_PUBLIC = 2,      /* all can read it from the moment that it has its name */
    FILE_SOLE_WRITER = 4, /* no other process writes to the folder, so a killed writer's draft is replaced */
};
/* Writes a file by rename, so that readers see all of it or none. It opens no file that exists, and returns a
 * negative errno. */
int file_replace(int dir, const char *path, const void *data, size_t length, int flags);
/* The same for JSON, with a message. A NULL object means that memory ran out. */
int file_save_json(int dir, const char *name, const json_t *object, int flags, struct error *error);

/* Those refuse a file of more than 1 MiB, and these two a file of more than `max` bytes. */
int file_load_json_within(int dir, const char *name, int version, size_t max, json_t **object,
                          struct error *error);
int file_save_json_within(int dir, const char *name, const json_t *object, size_t max, int flags,
                          struct error *error);

/* The Unix time, by the file system's clock, at which a file was last written; or `otherwise`. */
double file_changed_s(int dir, const char *name, double otherwise);

/* Opens /dev/null for any of 0, 1 and 2 that is closed, so that no other file can take its number. */
void fill_standard_descriptors(void);

/* Like mkdir -p. The last folder gets exactly `mode` if it is new. */
int dir_make(const char *path, mode_t mode, struct error *error);

/* Opens a subfolder, first making it privately if `create`. Returns the descriptor. */
int dir_open(int dir, const char *name, bool create, struct error *error);

struct names {
    struct dirent **entry;
    int count;
};

/* A folder's entries in version order, without those that start with a dot. */
int dir_list(int dir, const char *path, struct names *names);
void names_free(struct names *names);
#define AUTO_NAMES CLEANUP(names_free)

/* Reads a text file ("-" is standard input) as one string with LF line ends and no byte-order mark. UTF-16
 * with a mark is converted, and no-break spaces become spaces. The caller frees *text. */
int textfile_load(const char *path, size_t max, char **text, struct error *error);
/* The same into a stream, in constant memory. */
int textfile_copy(const char *path, size_t max, FILE *to, struct error *error);
