/* Lengths of time as users write and read them, and the clocks. All are in seconds. */
#pragma once

#define DURATION_FORMS "a time such as 90s, 10m, 2h30m, 1:30:00 or 2-12 (a bare number is minutes)"
#define DURATION_MAX_S (3650.0 * 86400)

/* Reads units (d, h, m, s, ms, or spelled out) or one of Slurm's forms. Returns 0 or -EINVAL. */
int duration_parse(const char *text, double *seconds);

struct short_text {
    char text[32];
};

/* "0.4s", "95s", "10m", "2h36m": a form that duration_parse reads. */
struct short_text duration_format(double seconds);
/* Valid to the end of the enclosing expression. */
#define DURATION(seconds) (duration_format(seconds).text)

/* A Unix time in the local zone, to the second. */
struct short_text date_format(double unix_s);
#define DATE(unix_s) (date_format(unix_s).text)

/* For every limit: it does not jump when the wall clock is set. */
double clock_steady_s(void);
/* For dates that users and other nodes read. */
double clock_unix_s(void);
/* The CPU time that the calling thread has had. */
double clock_thread_s(void);
