/* The top of a report, in the words that the terminal and the page share. */
#pragma once

#include "common/base/duration.h"
#include "common/model/record.h"

enum { SUMMARY_OUTCOME, SUMMARY_WHEN, SUMMARY_WHY, SUMMARY_DONE, SUMMARY_NEXT, SUMMARY_LINES };
extern const char *const summary_labels[SUMMARY_LINES];

/* From the gravest. */
enum concern { CONCERN_STOPPED, CONCERN_FINDING, CONCERN_FAILED, CONCERN_UNSURE, CONCERN_NONE };

struct summary {
    enum concern concern;
    char line[SUMMARY_LINES][1200]; /* empty where there is nothing to say */
};

/* A run is `kept` until its workload forgets it. */
void summary_make(struct summary *summary, const struct record *record, bool kept, double unix_s);

enum concern record_concern(const struct record *record, double unix_s);
/* The event that stopped the run, or else its gravest and latest; or NULL. */
const struct event *record_main_event(const struct record *record);
/* "MD step" for md_step */
struct short_text counter_words(const char *counter);
