/* `startup`: a container that takes too long to load and start. */
#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/verdict/rules.h"

void judge_startup(const struct verdict_input *input, struct verdict *verdict)
{
    const struct settings *settings = input->settings;
    struct finding *finding = &verdict->of[KIND_STARTUP];
    double waiting_s = input->observation->startup.waiting_s;
    bool own = settings->origin[SETTING_STARTUP] == ORIGIN_USER;

    if (waiting_s <= settings->startup_s)
        return;
    /* Nobody knows the image's size but its user. Past the site's limit, the other rules' clocks run again.
     */
    finding->level = own ? LEVEL_ACT : LEVEL_WARN;
    if (own)
        finding->act_s = input->now_s - (waiting_s - settings->startup_s);
    TEXT_FORMAT(finding->reason, "no container has started in %s, past the limit of %s (%s)",
                DURATION(waiting_s), DURATION(settings->startup_s),
                own ? "the start-up limit that you set" : "the site's start-up limit");
    TEXT_SET(finding->advice, "If its image needs longer, raise --prebench-startup.");
}
