/* Profiles as `go tool pprof` reads them: gzipped profile.proto. */
#include <math.h>
#include <string.h>
#include <zlib.h>

#include "watchdogd/stacks/export.h"

/* The schema has only numbers and strings, so a message is written directly. These are its fields. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRINGS,
    TIME = 9,
    DURATION,
    PERIOD_TYPE,
    PERIOD,
    DEFAULT_TYPE = 14
};
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum {
    ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    FUNCTION_NAME = 2
};

/* Room for the deepest stack with all labels. What does not fit is left out whole. */
struct protobuf {
    size_t length;
    unsigned char bytes[8192];
};

struct pprof_writer {
    gzFile file;
    struct dictionary strings, modules, frames;
};

static void put_varint(struct protobuf *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        message->bytes[message->length++] = (unsigned char)(value | 0x80);
    message->bytes[message->length++] = (unsigned char)value;
}

static bool has_room(const struct protobuf *message, size_t length)
{
    return message->length + length + 12 <= sizeof(message->bytes);
}

static void put_number(struct protobuf *message, unsigned field, int64_t value)
{
    if (!has_room(message, 0))
        return;
    put_varint(message, field << 3);
    put_varint(message, (uint64_t)value);
}

static void put_bytes(struct protobuf *message, unsigned field, const void *bytes, size_t length)
{
    if (!has_room(message, length))
        return;
    put_varint(message, field << 3 | 2);
    put_varint(message, length);
    memcpy(message->bytes + message->length, bytes, length);
    message->length += length;
}

static json_int_t string(struct pprof_writer *writer, const char *text)
{
    return dictionary_enter(&writer->strings, json_string(text));
}

/* A value's type and unit, or a label's key and value. */
static void put_pair(struct pprof_writer *writer, struct protobuf *message, unsigned field, const char *first,
                     const char *second)
{
    struct protobuf pair;

    pair.length = 0;
    put_number(&pair, 1, string(writer, first));
    put_number(&pair, 2, string(writer, second));
    put_bytes(message, field, pair.bytes, pair.length);
}

static void emit(struct pprof_writer *writer, unsigned field, const void *bytes, size_t length)
{
    struct protobuf head;

    head.length = 0;
    put_varint(&head, field << 3 | 2);
    put_varint(&head, length);
    gzwrite(writer->file, head.bytes, (unsigned)head.length);
    gzwrite(writer->file, bytes, (unsigned)length);
}

static void write_sample(struct pprof_writer *writer, const struct cursor *at)
{
    const struct stack *stack = at->stack;
    json_t *label_sets[] = {at->part->labels, json_array_get(at->part->processes, (size_t)stack->process)};
    bool on_cpu = stack->state == THREAD_ON_CPU;
    struct protobuf sample = {0};
    const char *key = NULL;
    json_t *value = NULL;

    for (size_t i = stack->depth; i-- > 0;)
        put_number(&sample, SAMPLE_LOCATION,
                   dictionary_enter(
                       &writer->frames,
                       json_pack("[I, I]", string(writer, cursor_function(at, i)),
                                 dictionary_enter(&writer->modules, json_string(cursor_module(at, i))))));
    put_number(&sample, SAMPLE_VALUE, stack->count);
    put_number(&sample, SAMPLE_VALUE, on_cpu ? stack->ns : 0);
    put_number(&sample, SAMPLE_VALUE, on_cpu ? 0 : stack->ns);
    put_number(&sample, SAMPLE_VALUE, stack->ns);
    put_pair(writer, &sample, SAMPLE_LABEL, "state", cursor_label(at, "state"));
    for (size_t i = 0; i < COUNT_OF(label_sets); i++)
        json_object_foreach (label_sets[i], key, value)
            put_pair(writer, &sample, SAMPLE_LABEL, key, json_string_value(value));
    emit(writer, SAMPLE, sample.bytes, sample.length);
}

/* Each frame is a function, and a location with the same id. */
static void write_tables(struct pprof_writer *writer)
{
    for (size_t id = 1; id < json_array_size(writer->modules.list); id++) {
        struct protobuf mapping = {0};

        put_number(&mapping, ID, (int64_t)id);
        put_number(&mapping, MAPPING_FILE,
                   string(writer, json_string_value(json_array_get(writer->modules.list, id))));
        put_number(&mapping, MAPPING_HAS_FUNCTIONS, 1);
        emit(writer, MAPPING, mapping.bytes, mapping.length);
    }
    for (size_t id = 1; id < json_array_size(writer->frames.list); id++) {
        const json_t *frame = json_array_get(writer->frames.list, id);
        struct protobuf function = {0};
        struct protobuf location = {0};

        put_number(&function, ID, (int64_t)id);
        put_number(&location, ID, (int64_t)id);
        put_number(&location, LOCATION_MAPPING, json_integer_value(json_array_get(frame, 1)));
        /* So far the function is also a line that refers to it. */
        put_bytes(&location, LOCATION_LINE, function.bytes, function.length);
        put_number(&function, FUNCTION_NAME, json_integer_value(json_array_get(frame, 0)));
        emit(writer, LOCATION, location.bytes, location.length);
        emit(writer, FUNCTION, function.bytes, function.length);
    }
    for (size_t i = 0; i < json_array_size(writer->strings.list); i++) {
        const json_t *text = json_array_get(writer->strings.list, i);

        emit(writer, STRINGS, json_string_value(text), json_string_length(text));
    }
}

static int64_t nanoseconds(double seconds)
{
    return seconds > 0 && seconds < 9e9 ? (int64_t)(seconds * 1e9) : 0;
}

static void write_head(struct pprof_writer *writer, const struct selection *selection)
{
    struct protobuf head = {0};
    double from = INFINITY;
    double to = 0;
    double cpu_s = 0;
    struct cursor busiest = {0};

    for (struct cursor at = {0}; selection_next(selection, &at);)
        if (at.stack->state == THREAD_ON_CPU && at.stack->depth && cursor_module(&at, 0)[0]) {
            cpu_s += (double)at.stack->ns / 1e9;
            busiest = busiest.stack && busiest.stack->ns >= at.stack->ns ? busiest : at;
        }
    /* The first mapping is taken for the program. */
    if (busiest.stack)
        dictionary_enter(&writer->modules, json_string(cursor_module(&busiest, 0)));
    for (size_t i = 0; i < selection->count; i++) {
        from = fmin(from, selection->part[i].head.time);
        to = fmax(to, selection->part[i].head.time + selection->part[i].head.seconds);
    }
    put_pair(writer, &head, SAMPLE_TYPE, "samples", "count");
    put_pair(writer, &head, SAMPLE_TYPE, "cpu", "nanoseconds");
    put_pair(writer, &head, SAMPLE_TYPE, "off_cpu", "nanoseconds");
    put_pair(writer, &head, SAMPLE_TYPE, "wall", "nanoseconds");
    put_pair(writer, &head, PERIOD_TYPE, "cpu", "nanoseconds");
    put_number(&head, PERIOD, selection->count ? selection->part[0].head.period_ns : 0);
    put_number(&head, TIME, nanoseconds(from));
    put_number(&head, DURATION, nanoseconds(to - from));
    /* Idle threads would hide the work of a job that does any. */
    put_number(&head, DEFAULT_TYPE, string(writer, cpu_s > (to - from) / 20 ? "cpu" : "wall"));
    gzwrite(writer->file, head.bytes, (unsigned)head.length);
}

int pprof_write(int fd, const struct selection *selection)
{
    AUTO_CLOSE int copy = dup(fd);
    gzFile file = gzdopen(copy, "wb");

    if (!file)
        return errno_code();
    take_fd(&copy);
    struct pprof_writer writer = {file, dictionary_create(json_string("")), dictionary_create(json_null()),
                                  dictionary_create(json_null())};

    write_head(&writer, selection);
    for (struct cursor at = {0}; selection_next(selection, &at);)
        write_sample(&writer, &at);
    write_tables(&writer);
    dictionary_free(&writer.strings);
    dictionary_free(&writer.modules);
    dictionary_free(&writer.frames);
    return gzclose(file) == Z_OK ? 0 : errno_code();
}
