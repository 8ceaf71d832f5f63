/* An event in the forms in which it is reported. */
#pragma once

#include "common/model/record.h"

/* What starts each line that we write among a job's output. */
#define OWN_LINE_PREFIX "prebench: "

enum { EVENT_LINE_SIZE = 1500 };

/* The reason, followed by the quoted output if there is any. */
void event_reason(const struct event *event, char *text, size_t size);

/* One line, without the prefix. With `in_public` it holds no text from the job's files. */
void event_line(const struct record *record, const struct event *event, bool in_public, char *text,
                size_t size);

/* What the alert command gets. */
json_t *event_encode_alert(const struct record *record, const struct event *event);

/* What a rerun is told of the attempt before it; empty unless we ended that one. */
void rerun_note(const struct record *previous, char *text, size_t size);

/* What the user can do about this kind of trouble, in whole sentences. Empty for a notice on the node. */
const char *event_remedy(const struct event *event);
/* Whether it is about how the run goes, and not only about where it runs. */
bool event_is_about_run(const struct event *event);
