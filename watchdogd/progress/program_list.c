#include "watchdogd/progress/program_list.h"

#include "common/base/text.h"

int64_t ledger_open(struct ledger *ledger)
{
    return ++ledger->programs;
}

void ledger_set_size(struct ledger *ledger, int64_t program, const char *size)
{
    if (!size[0])
        return;
    if (!ledger->first_sized || program <= ledger->first_sized) {
        ledger->first_sized = program;
        TEXT_SET(ledger->first_size, size);
    }
    if (program < LEDGER_ENTRIES)
        ledger->sizes[program - 1] = hash_text(HASH_START, size);
    else
        ledger->sizes[LEDGER_ENTRIES - 1] = hash_text(HASH_START ^ (uint64_t)program, size);
}

/* Equal neighbours count once: one program often writes the same to its output and to its own log. */
void ledger_size(const struct ledger *ledger, char size[SIZE_TEXT])
{
    uint64_t previous = 0;

    text_format(size, SIZE_TEXT, "%.150s", ledger->first_size);
    for (size_t i = 0; i < LEDGER_ENTRIES; i++) {
        if (ledger->sizes[i] && previous && ledger->sizes[i] != previous)
            text_append(size, SIZE_TEXT, ";%04x", (unsigned)(ledger->sizes[i] >> 24) & 0xffff);
        if (ledger->sizes[i])
            previous = ledger->sizes[i];
    }
}

enum outcome outcome_worse(enum outcome a, enum outcome b)
{
    static const int rank[OUTCOME_STOPPED + 1] = {
        [OUTCOME_FINISHED] = 1, [OUTCOME_UNFINISHED] = 2, [OUTCOME_FAILED] = 3, [OUTCOME_NONCONVERGING] = 4};

    return rank[a] >= rank[b] ? a : b;
}
