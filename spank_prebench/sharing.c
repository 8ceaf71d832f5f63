#include "spank_prebench/sharing.h"

#include "common/base/text.h"
#include "spank_prebench/spank_job.h"
#include "spank_prebench/submit.h"

/* A job that is ending, or being suspended for this one, takes a few seconds over it. */
enum { LEAVING_POLLS = 25, LEAVING_PAUSE_US = 200000 };

static size_t count_others(spank_t spank, struct launch *launch)
{
    struct neighbour_search *search = &launch->search;
    int64_t components = job_number(spank, "SLURM_HET_SIZE");
    int64_t leader = job_number(spank, "SLURM_JOB_ID");
    int64_t own = job_item(spank, S_JOB_ID);
    bool heterogeneous = leader <= own && own < leader + components;
    struct neighbours neighbours;

    search->own_first = heterogeneous ? leader : own;
    search->own_last = heterogeneous ? leader + components - 1 : own;
    /* Some releases open the socket only after the plugin's first hooks. */
    neighbours_locate(search, launch->node, own);
    neighbours_find(search, &neighbours);
    for (int polls = 0; neighbours.count && launch->exclusive == EXCLUSIVE_REQUIRE && polls < LEAVING_POLLS;
         polls++) {
        usleep(LEAVING_PAUSE_US);
        neighbours_find(search, &neighbours);
    }
    return neighbours.count;
}

/* This never refuses: a job with the whole node also lacks the cores that the site keeps for the system. */
static void check_cores(spank_t spank, const struct launch *launch, struct notices *notices)
{
    const struct topology *topology = &launch->topology;
    int all = topology->count ? topology->thread[topology->count - 1].core + 1 : 0;
    int held = job_cores(spank, S_JOB_ALLOC_CORES);

    if (held && held < all && !job_number(spank, WHOLE_NODES_VARIABLE))
        notices_add(notices, "shared_node",
                    "Give --prebench-exclusive=require or --exclusive where the job is submitted",
                    "the job holds %d of the %d cores of %s, so other jobs may join it", held, all,
                    launch->node);
}

bool sharing_check(spank_t spank, struct launch *launch, struct notices *notices)
{
    bool required = launch->exclusive == EXCLUSIVE_REQUIRE;
    size_t others = launch->exclusive == EXCLUSIVE_OFF ? 0 : count_others(spank, launch);
    const char *advice =
        "They compete for its caches and memory; --prebench-exclusive=require asks for whole nodes";

    if (!others) {
        if (required)
            check_cores(spank, launch, notices);
        return true;
    }
    if (required && job_number(spank, WHOLE_NODES_VARIABLE))
        advice = "Slurm was asked for whole nodes, but a partition with OverSubscribe=FORCE shares them "
                 "anyway; choose another";
    else if (required)
        advice = "The allocation is not exclusive; give --exclusive where the job is submitted";
    notices_add(notices, "shared_node", advice, "%s is shared with %zu other job%s%s", launch->node, others,
                text_plural((int64_t)others), required ? ", and this one has exclusive=require" : "");
    return !required;
}
