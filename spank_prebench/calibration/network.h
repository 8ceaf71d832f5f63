/* TCP latency and bandwidth over one connection. */
#pragma once

struct link_speed {
    double latency_us; /* half of a round trip */
    double gbits;
};

/* One end measures while the other answers. Both return a negative errno if the connection fails. */
int network_measure(int socket, struct link_speed *speed);
int network_answer(int socket);
