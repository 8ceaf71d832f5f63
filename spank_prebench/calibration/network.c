/* TCP latency and bandwidth over one connection. */
#include "common/base/duration.h"
#include "common/base/quantile.h"
#include "spank_prebench/calibration/rendezvous.h"

enum { PINGS_MAX = 2000, BLOCK_BYTES = 256 * 1024 };
enum { SAY_PING = 'p', SAY_BLOCK = 'b', SAY_END = 'e' };
static const double pinging_s = 0.1;
/* Until TCP's window has opened. */
static const double warm_up_s = 0.05;
static const double streaming_s = 0.25;

static char block[BLOCK_BYTES];

static int ping(int socket)
{
    char word = SAY_PING;
    int r = stream_send(socket, &word, 1);

    return r < 0 ? r : stream_receive(socket, &word, 1);
}

static int stream(int socket, double seconds, double *gbits)
{
    double begun_s = clock_steady_s();
    double bytes = 0;
    int r = 0;

    block[0] = SAY_BLOCK;
    while (r == 0 && (bytes == 0 || clock_steady_s() - begun_s < seconds)) {
        r = stream_send(socket, block, sizeof(block));
        bytes += sizeof(block);
    }
    /* The answer shows that all has arrived, and has not just been buffered. */
    if (r == 0)
        r = ping(socket);
    *gbits = 8 * bytes / (clock_steady_s() - begun_s) / 1e9;
    return r;
}

int network_measure(int socket, struct link_speed *speed)
{
    double trips[PINGS_MAX];
    size_t count = 0;
    int r = ping(socket);

    for (double begun_s = clock_steady_s();
         r == 0 && count < PINGS_MAX && (!count || clock_steady_s() - begun_s < pinging_s);) {
        double before_s = clock_steady_s();

        r = ping(socket);
        trips[count++] = clock_steady_s() - before_s;
    }
    speed->latency_us = quantile(trips, count, 0.5) * 1e6 / 2;
    if (r < 0 || (r = stream(socket, warm_up_s, &speed->gbits)) < 0 ||
        (r = stream(socket, streaming_s, &speed->gbits)) < 0)
        return r;
    return stream_send(socket, &(char){SAY_END}, 1);
}

int network_answer(int socket)
{
    for (;;) {
        char word = 0;
        int r = stream_receive(socket, &word, 1);

        if (r < 0 || word == SAY_END)
            return r;
        r = word == SAY_BLOCK ? stream_receive(socket, block, sizeof(block) - 1)
                              : stream_send(socket, &word, 1);
        if (r < 0)
            return r;
    }
}
