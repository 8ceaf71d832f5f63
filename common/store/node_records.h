/* The site's folder in the store: which the service account writes, and in it one record for each node,
 * which all can read. Every function that takes the store or a folder can block. */
#pragma once

#include "common/model/node_record.h"

extern const struct field peers_fields[];

/* Returns a descriptor of the site's folder, or -ENOENT if no account that can be trusted has made one. */
int site_dir_find(const char *store, const char *service_user, struct error *error);
/* As the service account: returns a descriptor of a folder in it, made with `mode` if it is missing. */
int site_dir_make(const char *store, const char *name, mode_t mode, struct error *error);

/* Like site_dir_find, for the folder of nodes. */
int node_records_open(const char *store, const char *service_user, struct error *error);
/* Visits the records in the order of their names. `damaged` may be NULL. */
int node_records_walk(int site, void (*visit)(void *context, const struct node_record *record),
                      void (*damaged)(void *context, const char *message), void *context,
                      struct error *error);
/* Reads a bounded number of records, however large the cluster is. */
void node_records_load_peers(int site, const char *node, const struct node_description *description,
                             struct peers *peers);

/* As the service account: files the description, and `calibration` unless it is NULL. */
int node_records_update(const char *store, const char *node, const struct node_description *description,
                        const struct calibration *calibration, struct error *error);

void node_record_add(struct node_record *record, const struct calibration *calibration);
bool node_record_is_slow(const struct node_record *record, double now);
