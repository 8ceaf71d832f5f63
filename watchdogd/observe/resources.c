#include "watchdogd/observe/resources.h"

#include <glob.h>
#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* The word of `text` with this number, counting from 0. */
static double word(const char *text, int index)
{
    text += strspn(text, " ");
    for (; index > 0; index--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return strtod(text, NULL);
}

static double after(const char *text, const char *label)
{
    const char *at = strstr(text, label);

    return at ? word(at + strlen(label), 0) : 0;
}

static void add_process(struct resources *sum, const struct process *process)
{
    /* As numbered in proc(5), less the two fields before the name's end and one to count from 0. */
    enum { MINFLT = 10 - 3, CMINFLT, MAJFLT, CMAJFLT, RSS = 24 - 3 };
    struct process now;
    char text[1024];

    process_read_entry(process->id.pid, "stat", text, sizeof(text));
    const char *name_end = strrchr(text, ')');

    /* The family's own figures can be some looks old. */
    if (process_parse_stat(text, &now) < 0 || now.id.started != process->id.started)
        return;
    sum->cpu_s += now.cpu_s;
    sum->minor_faults += word(name_end + 1, MINFLT) + word(name_end + 1, CMINFLT);
    sum->major_faults += word(name_end + 1, MAJFLT) + word(name_end + 1, CMAJFLT);
    sum->memory_bytes += word(name_end + 1, RSS) * (double)sysconf(_SC_PAGESIZE);
    process_read_entry(process->id.pid, "io", text, sizeof(text));
    sum->read_bytes += after(text, "rchar:");
    sum->written_bytes += after(text, "wchar:");
    sum->disk_read_bytes += after(text, "\nread_bytes:");
    sum->disk_written_bytes += after(text, "\nwrite_bytes:");
}

/* RDMA passes by the interfaces' counters. A port counts in words of four bytes. */
static double fabric_bytes(const char *counter)
{
    char text[128];
    glob_t found = {0};
    double bytes = 0;

    TEXT_FORMAT(text, "/sys/class/infiniband/*/ports/*/counters/%s", counter);
    glob(text, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (file_read_start(found.gl_pathv[i], text, sizeof(text)) > 0)
            bytes += 4 * word(text, 0);
    globfree(&found);
    return bytes;
}

static void add_node(struct resources *sum)
{
    enum { RECEIVED = 0, SENT = 8 };
    AUTO_FCLOSE FILE *devices = fopen("/proc/net/dev", "re");
    char text[512];

    while (devices && fgets(text, sizeof(text), devices)) {
        const char *colon = strchr(text, ':');

        if (!colon || text_after(text + strspn(text, " "), "lo:"))
            continue;
        sum->node_received_bytes += word(colon + 1, RECEIVED);
        sum->node_sent_bytes += word(colon + 1, SENT);
    }
    sum->node_received_bytes += fabric_bytes("port_rcv_data");
    sum->node_sent_bytes += fabric_bytes("port_xmit_data");
    file_read_start("/proc/meminfo", text, sizeof(text));
    sum->node_memory_bytes = 1024 * after(text, "MemTotal:");
    sum->node_available_bytes = 1024 * after(text, "MemAvailable:");
}

void resources_poll(struct resource_meter *meter, const struct process_set *processes, double now_s)
{
    struct resources now = {.seconds = now_s};
    char text[128];

    for (size_t i = 0; i < processes->count; i++)
        add_process(&now, &processes->member[i]);
    threads_poll(&meter->threads, processes);
    for (size_t i = 0; i < meter->threads.count; i++)
        if (process_read_entry(meter->threads.item[i].id, "schedstat", text, sizeof(text)) > 0)
            now.queue_s += word(text, 1) / 1e9;
    add_node(&now);
    if (!meter->started && !meter->from_birth)
        meter->last = now;
    if (!meter->started) {
        meter->last.node_received_bytes = now.node_received_bytes;
        meter->last.node_sent_bytes = now.node_sent_bytes;
    }
    /* A sum falls when a process leaves whose parent is not the job's. */
    for (const struct field *field = resources_fields; field->name; field++) {
        double value = *(const double *)((const char *)&now + field->offset);
        double before = *(const double *)((const char *)&meter->last + field->offset);
        double *total = (double *)((char *)&meter->total + field->offset);

        *total = field->offset >= offsetof(struct resources, memory_bytes) ? value
                                                                           : *total + fmax(value - before, 0);
    }
    meter->last = now;
    meter->started = true;
}

void resource_meter_free(struct resource_meter *meter)
{
    threads_free(&meter->threads);
}
