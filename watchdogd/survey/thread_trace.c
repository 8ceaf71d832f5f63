#include "watchdogd/survey/thread_trace.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/linux/process.h"

/* It holds all of a clock's samples, so none wraps around. */
enum { BUFFER_BYTES = 256 * 1024, PAGE_BITS = 12 };

void traced_process_free(struct traced_process *process)
{
    address_space_free(process->space);
    free(process->ranges);
    *process = (struct traced_process){.pid = process->pid};
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH. The ranks' memory for messages is left out, since a rank
 * that waits keeps looking into it. */
static void read_ranges(struct traced_process *process)
{
    char line[PATH_MAX + 128];

    PROCESS_PATH(line, process->pid, "maps");
    AUTO_FCLOSE FILE *maps = fopen(line, "re");

    while (maps && fgets(line, sizeof(line), maps)) {
        char *at = line;
        struct memory_range range = {.start = strtoull(at, &at, 16)};

        range.end = strtoull(at + 1, &at, 16);
        range.open_to_others = text_after(at, " rw-s") && !strstr(at, " (deleted)");
        if ((range.open_to_others || text_after(at, " rw-p")) &&
            ARRAY_GROW(process->ranges, process->range_count))
            process->ranges[process->range_count++] = range;
    }
}

static const struct memory_range *range_at(struct traced_process *process, uint64_t address)
{
    if (!process->ranges)
        read_ranges(process);
    for (size_t i = 0; process->ranges && i < process->range_count; i++)
        if (address >= process->ranges[i].start && address < process->ranges[i].end)
            return &process->ranges[i];
    return NULL;
}

bool traced_process_shares(struct traced_process *process, uint64_t address)
{
    const struct memory_range *range = range_at(process, address);

    return range && range->open_to_others;
}

int thread_read_sleep(int64_t thread, struct sleep *sleep)
{
    char text[256];
    char *at = text;
    uint64_t words[8] = {0};
    size_t count = 0;
    int r = thread_read_call(thread, text, sizeof(text));

    *sleep = (struct sleep){.number = strtoll(text, &at, 10)};
    while (at != text && *at == ' ' && count < COUNT_OF(words))
        words[count++] = strtoull(at + 1, &at, 16);
    if (count < 2)
        return r < 0 ? r : -EAGAIN;
    memcpy(sleep->argument, words, (count - 2) * sizeof(*words));
    sleep->stack_pointer = words[count - 2];
    sleep->program_counter = words[count - 1];
    return 0;
}

static bool trace(struct tracer *tracer, struct traced_process *process)
{
    if (process->space &&
        (address_space_trace(process->space, &tracer->sample, &tracer->names, &tracer->trace) ||
         process->reread))
        return true;
    /* It has loaded a library since, or has become another program. */
    address_space_free(process->space);
    process->space = process->reread ? NULL : address_space_open(process->pid, &tracer->binaries);
    process->reread = true;
    if (process->space)
        address_space_trace(process->space, &tracer->sample, &tracer->names, &tracer->trace);
    return process->space;
}

static void take_sample(struct tracer *tracer, struct traced_process *process, struct thread_sighting *seen)
{
    struct stack_wait wait;

    if (!trace(tracer, process))
        return;
    stack_find_wait(&tracer->calls, &tracer->trace, &wait);
    /* A stack that ends inside a runtime shows neither that the thread waits nor that it does not. */
    if (wait.state != STACK_SERVES && wait.caller == tracer->trace.depth && seen->samples)
        return;
    bool settled = seen->caller[0] || seen->wait.state == STACK_SERVES;

    seen->mixed |=
        settled && (wait.state != seen->wait.state || wait.return_address != seen->wait.return_address);
    seen->samples++;
    if (settled && wait.state != STACK_COMPUTES)
        return;
    seen->wait = wait;
    if (wait.caller < tracer->trace.depth) {
        seen->caller_address = tracer->trace.frame[wait.caller].address;
        TEXT_SET(seen->caller, tracer->trace.frame[wait.caller].function);
    }
}

void thread_trace_asleep(struct tracer *tracer, struct traced_process *process, int64_t thread,
                         const struct sleep *sleep, struct thread_sighting *seen)
{
    struct sample *sample = &tracer->sample;
    struct sleep after;

    sample_clear(sample);
    sample->registers[REGISTER_SP] = sample->stack_from = sleep->stack_pointer;
    sample->registers[REGISTER_PC] = sleep->program_counter;
    sample->known = UINT64_C(1) << REGISTER_SP | UINT64_C(1) << REGISTER_PC;
    int length = thread_read_memory(thread, sample->stack_from, sample->stack, sizeof(sample->stack));

    sample->stack_length = length > 0 ? (size_t)length : 0;
    if (length > 0 && perf_register_mask && thread_read_sleep(thread, &after) == 0 &&
        memcmp(sleep, &after, sizeof(after)) == 0)
        take_sample(tracer, process, seen);
}

static size_t mapped_bytes(void)
{
    return BUFFER_BYTES + (size_t)getpagesize();
}

int thread_clock_start(struct thread_clock *clock, int64_t thread)
{
    AUTO_CLOSE int fd = thread_open_clock(thread);
    void *page = fd < 0 ? MAP_FAILED : mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (page == MAP_FAILED)
        return fd < 0 ? fd : errno_code();
    ioctl(fd, PERF_EVENT_IOC_REFRESH, CLOCK_SAMPLES);
    *clock = (struct thread_clock){take_fd(&fd), page};
    return 0;
}

static size_t filled_bytes(const struct thread_clock *clock)
{
    return __atomic_load_n(&clock->page->data_head, __ATOMIC_ACQUIRE);
}

bool thread_clock_is_done(const struct thread_clock *clock)
{
    return filled_bytes(clock) >= (size_t)CLOCK_SAMPLES * CLOCK_STACK_BYTES;
}

/* A loop that waits goes over the same few pages. One long call that copies or sums runs through its buffers.
 */
static bool points_to_new_page(const struct sample *sample, struct traced_process *process,
                               struct known_pages *pages)
{
    bool found = false;

    for (int i = 0; i < REGISTER_PC; i++) {
        const struct memory_range *range = range_at(process, sample->registers[i]);
        uint64_t page = sample->registers[i] >> PAGE_BITS;
        bool known = !range || range->open_to_others;

        for (size_t at = 0; at < KNOWN_PAGES && !known; at++)
            known = pages->page[at] == page;
        if (!known)
            pages->page[pages->count++ % KNOWN_PAGES] = page;
        found |= !known;
    }
    return found;
}

/* In order: the ABI and the registers; the stack's room, data and length. */
static bool read_record(const uint64_t *word, struct sample *sample)
{
    sample_clear(sample);
    if (*word++ == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    sample_take_perf_registers(sample, word);
    word += REGISTER_PC + 1;
    sample->stack_from = sample->registers[REGISTER_SP];
    sample->stack_length = *word ? word[1 + *word / sizeof(*word)] : 0;
    memcpy(sample->stack, word + 1, sample->stack_length);
    return true;
}

/* The C library's nameless code also has the stubs of its system calls. From glibc 2.41 on, a call such as
 * epoll_wait spends most of its own time there. But a copying routine is called from outside the library. */
static bool is_copying(const struct tracer *tracer, bool in_kernel)
{
    const struct trace *trace = &tracer->trace;
    const char *function = trace->depth ? trace->frame[0].function : "";
    bool is_stub =
        in_kernel || (trace->depth > 1 && text_equal(trace->frame[0].module, trace->frame[1].module));

    return waiting_calls_have_function(&tracer->calls, CALL_MOVES, function) &&
           !(is_stub && strstr(function, "+0x"));
}

void thread_trace_running(struct tracer *tracer, struct traced_process *process, struct thread_clock *clock,
                          struct known_pages *pages, struct thread_sighting *seen)
{
    const char *data = (const char *)clock->page + clock->page->data_offset;
    /* At the first look every page is new. */
    bool learning = !pages->count;

    ioctl(clock->fd, PERF_EVENT_IOC_DISABLE, 0);
    for (const struct perf_event_header *header = (const void *)data;
         (const char *)header < data + filled_bytes(clock) && !seen->mixed;
         header = (const void *)((const char *)header + header->size)) {
        if (header->type != PERF_RECORD_SAMPLE ||
            !read_record((const uint64_t *)(header + 1), &tracer->sample))
            continue;
        take_sample(tracer, process, seen);
        bool in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        bool copies = is_copying(tracer, in_kernel);

        seen->moving += (points_to_new_page(&tracer->sample, process, pages) && !learning) || copies;
    }
    munmap(clock->page, mapped_bytes());
    close_fd(&clock->fd);
}
