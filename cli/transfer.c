/* prebench baseline import and export. */
#include <string.h>

#include "cli/cli.h"
#include "cli/tables/run_table.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/store/workload.h"

enum { IMPORT_MAX = 256 << 20 };

struct import {
    int folder; /* -1 while the file is only being checked */
    int runs, good, known, dropped;
    json_t *stored; /* by workload, the ids of its runs */
    struct error *error;
};

static int on_stored(void *ids, const struct record *record)
{
    return json_object_set_new(ids, record->id, json_true()) < 0 ? -ENOMEM : 0;
}

/* A run that is stored stays as it is: a sweep may have added to it since it was exported. */
static int add_if_new(void *context, const struct record *record)
{
    struct import *import = context;
    json_t *ids = json_object_get(import->stored, record->workload);

    if (import->folder < 0)
        return 0;
    if (!ids) {
        if (json_object_set_new(import->stored, record->workload, ids = json_object()) < 0)
            return fail_memory(import->error);
        int r = workload_walk(import->folder, record->workload,
                              &(struct record_visitor){on_stored, NULL, ids}, import->error);

        if (r < 0)
            return r;
    }
    if (json_object_get(ids, record->id)) {
        import->known++;
        return 0;
    }
    on_stored(ids, record);
    import->runs++;
    import->good += record_is_good(record);
    int dropped = workload_add(import->folder, record, import->error);

    import->dropped += dropped > 0 ? dropped : 0;
    return dropped;
}

/* A column of "node" counts would otherwise make every run one of a single node, unnoticed. */
static void on_unknown_columns(void *context, const char *names)
{
    if (((const struct import *)context)->folder >= 0)
        cli_warn("ignoring unknown columns: %s; see `prebench baseline import --help`", names);
}

static int read_runs(const char *text, const char *path, struct import *import)
{
    AUTO_FREE char *copy = strdup(text);

    if (!copy)
        return fail_memory(import->error);
    return run_table_read(copy, path, &(struct record_visitor){add_if_new, on_unknown_columns, import},
                          import->error);
}

static int import_runs(struct invocation *invocation)
{
    const char *path = invocation->operands[0];
    AUTO_FREE char *text = NULL;
    struct error error;
    struct import import = {.folder = -1, .error = &error};

    if (textfile_load(path, IMPORT_MAX, &text, &error) < 0 || read_runs(text, path, &import) < 0)
        return cli_fail(EXIT_USAGE, "%s; nothing was imported", error.text);
    AUTO_CLOSE int folder = cli_open_store(invocation, true, &error);
    AUTO_JSON json_t *stored = json_object();

    import = (struct import){.folder = folder, .stored = stored, .error = &error};
    if (folder < 0 || read_runs(text, path, &import) < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (invocation->json)
        return cli_print_json(json_pack("{s:i, s:i, s:i, s:i}", "imported", import.runs, "known",
                                        import.known, "good", import.good, "dropped", import.dropped));
    printf("Imported %d run%s, %d of them good.\n", import.runs, text_plural(import.runs), import.good);
    if (import.known)
        printf("%d more %s stored already.\n", import.known, import.known == 1 ? "was" : "were");
    if (import.dropped)
        printf("The store keeps %d runs of a configuration and %d of a workload, so %d were dropped.\n",
               RUNS_KEPT_PER_GROUP, RUNS_KEPT_PER_WORKLOAD, import.dropped);
    return EXIT_SUCCESS;
}

static int write_csv(void *context, const struct record *record)
{
    run_table_write_row(stdout, record);
    return 0;
}

static int write_json(void *context, const struct record *record)
{
    AUTO_JSON json_t *object = record_encode(record);
    int r = json_dumpf(object, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));

    putchar('\n');
    return r < 0 ? -EIO : 0;
}

static int export_runs(struct invocation *invocation)
{
    bool csv = cli_flag(invocation, "csv");

    if (csv && invocation->json)
        return cli_fail(EXIT_USAGE, "give --csv or --json, not both");
    if (csv)
        run_table_write_header(stdout);
    return cli_walk_runs(invocation, invocation->operands[0],
                         &(struct record_visitor){csv ? write_csv : write_json, cli_warn_damaged, NULL});
}

const struct subcommand baseline_import_command = {
    .name = "baseline import",
    .operands = "FILE",
    .summary = "Add runs from CSV or JSON lines",
    .details = "CSV needs the columns workload and total_s; it may have environment, build, nodes, cpus,\n"
               "node_class, problem_size, partition, constraint, sharing, image, compute_s and outcome.\n"
               "Times are seconds or h:mm:ss. A FILE of - is standard input.\n",
    .required = 1,
    .run = import_runs,
};

const struct subcommand baseline_export_command = {
    .name = "baseline export",
    .operands = "[WORKLOAD]",
    .summary = "Print your stored runs as JSON lines",
    .optional = 1,
    .flags = {{"csv", NULL, "print a table, which holds less"}},
    .run = export_runs,
};
