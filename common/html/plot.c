#include "common/html/plot.h"

#include <math.h>
#include <string.h>

#include "common/html/html.h"

/* Each plot is drawn at two widths, and the stylesheet shows one, so that its text is never scaled far down.
 */
enum { WIDE = 560, NARROW = 340, HEIGHT = 310, TOP = 14, RIGHT_MARGIN = 26, BOTTOM = HEIGHT - 46 };
/* A letter's size is a guess, since the reader's font is not known. */
enum { LETTER = 8, ROW = 15, COLOURS = 8, LABELS_MAX = 32 };

struct box {
    double left, right, baseline;
};

struct canvas {
    FILE *to;
    struct scale x, y;
    double left, right;
    size_t label_count;
    struct box labels[LABELS_MAX];
};

static double x_of(const struct canvas *canvas, double value)
{
    return canvas->left + scale_fraction(&canvas->x, value) * (canvas->right - canvas->left);
}

static double y_of(const struct canvas *canvas, double value)
{
    return BOTTOM - scale_fraction(&canvas->y, value) * (BOTTOM - TOP);
}

static bool shows(const struct canvas *canvas, double x, double y)
{
    return scale_holds(&canvas->x, x) && scale_holds(&canvas->y, y);
}

static void include(struct canvas *canvas, size_t count, const double *x, const double *y)
{
    for (size_t i = 0; y && i < count; i++)
        if (shows(canvas, x[i], y[i])) {
            scale_include(&canvas->x, x[i]);
            scale_include(&canvas->y, y[i]);
        }
}

static bool lay_out(struct canvas *canvas, const struct plot *plot)
{
    size_t widest = 0;

    scale_init(&canvas->x, &plot->x);
    scale_init(&canvas->y, &plot->y);
    for (const struct plot_series *s = plot->series; s != plot->series + plot->series_count; s++) {
        include(canvas, s->count, s->x, s->y);
        include(canvas, s->count, s->x, s->low);
        include(canvas, s->count, s->x, s->high);
    }
    include(canvas, plot->band.count, plot->band.x, plot->band.low);
    include(canvas, plot->band.count, plot->band.x, plot->band.high);
    if (canvas->x.min > canvas->x.max)
        return false;
    for (size_t i = 0; i < plot->mark_count; i++)
        scale_include(plot->marks[i].vertical ? &canvas->x : &canvas->y, plot->marks[i].at);
    scale_finish(&canvas->x);
    scale_finish(&canvas->y);
    for (size_t i = 0; i < canvas->y.tick_count; i++)
        widest =
            (size_t)fmax((double)widest, (double)strlen(scale_format(&canvas->y, canvas->y.ticks[i]).text));
    canvas->left = (double)(30 + LETTER * widest);
    return true;
}

static void draw_line(FILE *to, const char *kind, double x1, double y1, double x2, double y2)
{
    html_printf(to, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>", kind, x1, y1, x2,
                y2);
}

static void draw_text(FILE *to, double x, double y, const char *anchor, const char *text)
{
    html_printf(to, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, text);
}

static void draw_axes(const struct canvas *canvas)
{
    double free_x = -INFINITY;

    for (size_t i = 0; i < canvas->x.tick_count; i++) {
        struct short_text tick = scale_format(&canvas->x, canvas->x.ticks[i]);
        double half = (double)(LETTER * strlen(tick.text)) / 2;
        double x = x_of(canvas, canvas->x.ticks[i]);

        draw_line(canvas->to, "grid", x, TOP, x, BOTTOM);
        /* Where the numbers would touch, some ticks have none. */
        if (x - half < free_x)
            continue;
        draw_text(canvas->to, x, BOTTOM + 19, "middle", tick.text);
        free_x = x + half + LETTER;
    }
    for (size_t i = 0; i < canvas->y.tick_count; i++) {
        double y = y_of(canvas, canvas->y.ticks[i]);

        draw_line(canvas->to, "grid", canvas->left, y, canvas->right, y);
        draw_text(canvas->to, canvas->left - 7, y + 4, "end",
                  scale_format(&canvas->y, canvas->y.ticks[i]).text);
    }
    draw_text(canvas->to, (canvas->left + canvas->right) / 2, HEIGHT - 6, "middle", canvas->x.axis.label);
    fputs("<g transform=\"rotate(-90)\">", canvas->to);
    draw_text(canvas->to, -(TOP + BOTTOM) / 2.0, 13, "middle", canvas->y.axis.label);
    fputs("</g>\n", canvas->to);
}

static void draw_band(const struct canvas *canvas, const struct plot_band *band)
{
    if (!band->count)
        return;
    fputs("<polygon class=\"band\" points=\"", canvas->to);
    /* Out along the top, and back along the bottom. */
    for (size_t step = 0; step < 2 * band->count; step++) {
        size_t i = step < band->count ? step : 2 * band->count - 1 - step;

        if (shows(canvas, band->x[i], band->low[i]) && shows(canvas, band->x[i], band->high[i]))
            fprintf(canvas->to, "%.1f,%.1f ", x_of(canvas, band->x[i]),
                    y_of(canvas, step < band->count ? band->high[i] : band->low[i]));
    }
    fputs("\"/>\n", canvas->to);
}

static bool has_point(const struct canvas *canvas, const struct plot_series *series, size_t i)
{
    return i < series->count && shows(canvas, series->x[i], series->y[i]);
}

static void draw_point(const struct canvas *canvas, const struct plot_series *series, size_t i)
{
    double x = x_of(canvas, series->x[i]);

    if (series->low && series->high && shows(canvas, series->x[i], series->low[i]) &&
        shows(canvas, series->x[i], series->high[i]))
        draw_line(canvas->to, "range", x, y_of(canvas, series->low[i]), x, y_of(canvas, series->high[i]));
    html_printf(
        canvas->to,
        "<circle class=\"point\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\"><title>%s%s%s, %s</title></circle>\n", x,
        y_of(canvas, series->y[i]), series->name, series->name ? ": " : "",
        scale_format(&canvas->x, series->x[i]).text, scale_format(&canvas->y, series->y[i]).text);
}

/* Opens a group in the series' colour, and returns the classes of its line. */
static const char *begin_series(FILE *to, const struct plot *plot, size_t index)
{
    size_t colour = 0;

    if (plot->series[index].style == PLOT_GUIDE) {
        fputs("<g style=\"color:var(--muted)\">", to);
        return "line dashed";
    }
    for (size_t i = 0; i < index; i++)
        colour += plot->series[i].style != PLOT_GUIDE;
    fprintf(to, "<g style=\"color:var(--series-%zu)\">", colour % COLOURS);
    return colour < COLOURS ? "line" : "line dashed";
}

static void draw_series(const struct canvas *canvas, const struct plot *plot, size_t index)
{
    const struct plot_series *series = &plot->series[index];
    const char *kind = begin_series(canvas->to, plot, index);

    fprintf(canvas->to, "<path class=\"%s\" d=\"", kind);
    for (size_t i = 0; i < series->count; i++)
        if (has_point(canvas, series, i))
            fprintf(canvas->to, "%c%.1f %.1f", has_point(canvas, series, i - 1) ? 'L' : 'M',
                    x_of(canvas, series->x[i]), y_of(canvas, series->y[i]));
    fputs("\"/>\n", canvas->to);
    /* A line would not show a point that has no neighbour. */
    for (size_t i = 0; i < series->count; i++)
        if (has_point(canvas, series, i) &&
            (series->style == PLOT_LINE_POINTS ||
             !(has_point(canvas, series, i - 1) || has_point(canvas, series, i + 1))))
            draw_point(canvas, series, i);
    fputs("</g>\n", canvas->to);
}

static bool is_taken(const struct canvas *canvas, struct box box)
{
    for (const struct box *other = canvas->labels; other < canvas->labels + canvas->label_count; other++)
        if (box.left < other->right && other->left < box.right && fabs(box.baseline - other->baseline) < ROW)
            return true;
    return false;
}

/* A label that would cover another slides along its own line. */
static void draw_mark(struct canvas *canvas, const struct plot_mark *mark)
{
    double at = mark->vertical ? x_of(canvas, mark->at) : y_of(canvas, mark->at);
    double width = (double)(LETTER * strlen(mark->label ? mark->label : ""));
    bool before = mark->vertical && at + width > canvas->right + RIGHT_MARGIN && at > width;
    double left = !mark->vertical ? canvas->left + 6 : before ? at - 5 - width : at + 5;
    struct box box = {left, left + width, mark->vertical ? TOP + ROW : at < TOP + ROW ? at + ROW : at - 5};

    html_printf(canvas->to, "<g class=\"mark %s\">", mark->tone);
    if (mark->vertical)
        draw_line(canvas->to, "", at, TOP, at, BOTTOM);
    else
        draw_line(canvas->to, "", canvas->left, at, canvas->right, at);
    while (is_taken(canvas, box) &&
           (mark->vertical ? box.baseline < BOTTOM - ROW : box.right < canvas->right))
        box = mark->vertical ? (struct box){box.left, box.right, box.baseline + ROW}
                             : (struct box){box.left + LETTER, box.right + LETTER, box.baseline};
    if (canvas->label_count < LABELS_MAX)
        canvas->labels[canvas->label_count++] = box;
    draw_text(canvas->to, before ? box.right : box.left, box.baseline, before ? "end" : "start", mark->label);
    fputs("</g>\n", canvas->to);
}

static void draw_legend(FILE *to, const struct plot *plot)
{
    static const char item[] = "<li><svg width=\"22\" height=\"10\" aria-hidden=\"true\">";

    fputs("<ul class=\"legend\">", to);
    for (size_t i = 0; i < plot->series_count; i++) {
        if (!plot->series[i].name)
            continue;
        fputs(item, to);
        draw_line(to, begin_series(to, plot, i), 0, 5, 22, 5);
        if (plot->series[i].style == PLOT_LINE_POINTS)
            fputs("<circle class=\"point\" cx=\"11\" cy=\"5\" r=\"4\"/>", to);
        html_printf(to, "</g></svg>%s</li>\n", plot->series[i].name);
    }
    if (plot->band.count && plot->band.name) {
        fputs(item, to);
        html_printf(to, "<rect class=\"band\" width=\"22\" height=\"10\"/></svg>%s</li>\n", plot->band.name);
    }
    fputs("</ul>", to);
}

static void draw(struct canvas canvas, const struct plot *plot, int width)
{
    canvas.right = width - RIGHT_MARGIN;
    html_printf(canvas.to, "<svg class=\"%s\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
                width == WIDE ? "wide" : "narrow", width, HEIGHT, plot->title);
    draw_axes(&canvas);
    draw_band(&canvas, &plot->band);
    for (size_t i = 0; i < plot->series_count; i++)
        draw_series(&canvas, plot, i);
    for (size_t i = 0; i < plot->mark_count; i++)
        if (scale_holds(plot->marks[i].vertical ? &canvas.x : &canvas.y, plot->marks[i].at))
            draw_mark(&canvas, &plot->marks[i]);
    fputs("</svg>\n", canvas.to);
}

bool plot_write(FILE *to, const struct plot *plot)
{
    struct canvas canvas = {.to = to};

    if (!lay_out(&canvas, plot))
        return false;
    html_printf(to, "<figure class=\"plot\"><figcaption>%s</figcaption>\n", plot->title);
    draw(canvas, plot, WIDE);
    draw(canvas, plot, NARROW);
    draw_legend(to, plot);
    fputs("</figure>\n", to);
    return true;
}
