#include "common/html/html.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/version.h"

/* The series' colours can be distinguished with the common kinds of colour blindness too. */
static const char stylesheet[] =
    ":root{color-scheme:light dark;--ink:#1c2430;--muted:#5c6878;--paper:#fff;--panel:#f4f6f9;--rule:#dde2e9;"
    "--good:#12754a;--warn:#9a6200;--bad:#c22f2f;--series-0:#0072b2;--series-1:#d55e00;--series-2:#009e73;"
    "--series-3:#b8569a;--series-4:#b98a00;--series-5:#3ba3d8;--series-6:#7057c9;--series-7:#7a5c44}\n"
    "@media screen and (prefers-color-scheme:dark){:root{--ink:#e3e8ef;--muted:#9aa7b8;--paper:#12161c;"
    "--panel:#1b212a;--rule:#303946;--good:#56cf97;--warn:#eab34e;--bad:#ff8078;--series-0:#5aaff0;"
    "--series-1:#ff9450;--series-2:#3fcf9f;--series-3:#e592c9;--series-4:#e8cb4a;--series-5:#a5dcf5;"
    "--series-6:#a896f5;--series-7:#c4a284}}\n"
    "*{box-sizing:border-box}\n"
    "body{margin:0 auto;max-width:72rem;padding:2rem 1.25rem;background:var(--paper);color:var(--ink);"
    "font:15px/1.5 system-ui,sans-serif;overflow-wrap:break-word}\n"
    "h1{margin:0;font-size:1.7rem;line-height:1.25}\n"
    "h2{margin:2.2rem 0 .7rem;font-size:1.2rem}h3{margin:1.4rem 0 .4rem;font-size:1rem}\n"
    "header{margin-bottom:1.5rem}header p{margin:.3rem 0 0}p,ul{margin:.6rem 0}\n"
    "footer{margin-top:2.5rem;padding-top:.7rem;border-top:1px solid var(--rule);font-size:.85rem}\n"
    "pre{font:.88em/1.45 ui-monospace,monospace}\n"
    "pre{margin:.6rem 0;padding:.6rem .8rem;border:1px solid var(--rule);border-radius:6px;"
    "background:var(--panel);white-space:pre-wrap;overflow-wrap:anywhere}\n"
    "th,.muted,.label,.note{color:var(--muted)}summary{cursor:pointer}\n"
    ".scroll{overflow-x:auto}table{width:100%;border-collapse:collapse}\n"
    "th,td{padding:.35rem .6rem;border-bottom:1px solid var(--rule);text-align:left;vertical-align:top}\n"
    "th{font-size:.85rem;font-weight:600}\n"
    ".number{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
    ".good{--tone:var(--good)}.warn{--tone:var(--warn)}.bad{--tone:var(--bad)}\n"
    ".callout{margin:.8rem 0;padding:.6rem 1rem;border-left:4px solid var(--tone,var(--series-0));"
    "border-radius:0 6px 6px 0;background:var(--panel)}\n"
    ".cards{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(12rem,100%),1fr));gap:.9rem}\n"
    ".card{min-width:0;padding:.8rem 1rem;border-radius:8px;background:var(--panel)}\n"
    ".card pre{margin-bottom:0;background:var(--paper)}.label,.note{font-size:.85rem}\n"
    ".figure{color:var(--tone,inherit);font-size:1.6rem;font-weight:650;line-height:1.3}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(28rem,100%),1fr));gap:0 2rem}\n"
    ".plot{max-width:46rem;margin:1rem 0;break-inside:avoid}.plot>svg{display:block;width:100%}\n"
    ".plot{container-type:inline-size}.plot>.narrow{display:none;max-width:27rem}\n"
    "@container(max-width:490px){.plot>.wide{display:none}.plot>.narrow{display:block}}\n"
    ".plot figcaption{font-weight:600}.plot text{fill:var(--muted);font-size:13px}\n"
    ".plot .grid{stroke:var(--rule)}.plot .dashed{stroke-dasharray:6 5}\n"
    ".plot .line{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}\n"
    ".plot .range{stroke:currentColor;stroke-width:1.5;opacity:.6}\n"
    ".plot .point{fill:currentColor;stroke:var(--paper)}.plot .band{fill:var(--muted);opacity:.2}\n"
    ".plot .mark line{stroke:var(--tone,var(--muted));stroke-dasharray:3 4;stroke-width:1.5}\n"
    ".plot .mark text{fill:var(--tone,var(--muted));stroke:var(--paper);stroke-width:4;paint-order:stroke}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:.1rem 1.1rem;margin:.2rem 0;padding:0;list-style:none;"
    "font-size:.85rem}.legend svg{margin-right:.35rem}\n"
    "@media print{*{print-color-adjust:exact}body{padding:0;font-size:12px}.scroll{overflow:visible}"
    "table,th{font-size:8.5px}th,td{padding:.2rem;overflow-wrap:anywhere}h2,h3{break-after:avoid}"
    ".plots{grid-template-columns:1fr 1fr}.callout,.card{break-inside:avoid}}\n";

/* Safe between tags and in a quoted attribute. */
static void html_text(FILE *to, const char *text)
{
    AUTO_FREE char *clean = text ? strdup(text) : NULL;

    if (!clean)
        return;
    /* Cleaning keeps every byte's position. */
    text_set(clean, strlen(text) + 1, text);
    for (size_t i = 0; clean[i]; i++)
        if (strchr("&<>\"'", clean[i]))
            fprintf(to, "&#%d;", clean[i]);
        else
            fputc(strchr("\n\t", text[i]) ? text[i] : clean[i], to);
}

static void write_argument(FILE *to, const char *specifier, va_list *arguments)
{
    char type = specifier[strlen(specifier) - 1];

    /* NOLINTBEGIN(bugprone-branch-clone): the branches differ in the type that they take */
    if (type == '%')
        fputc('%', to);
    else if (type == 's')
        html_text(to, va_arg(*arguments, const char *));
    else if (strchr("efg", type))
        fprintf(to, specifier, va_arg(*arguments, double));
    else if (strstr(specifier, "ll"))
        fprintf(to, specifier, va_arg(*arguments, long long));
    else if (strpbrk(specifier, "lz"))
        fprintf(to, specifier, va_arg(*arguments, long));
    else
        fprintf(to, specifier, va_arg(*arguments, int));
    /* NOLINTEND(bugprone-branch-clone) */
}

void html_printf(FILE *to, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    while (*format) {
        size_t length = *format == '%' ? strcspn(format + 1, "%sdiuxefg") + 2 : strcspn(format, "%");
        char specifier[16];

        text_set_bytes(specifier, sizeof(specifier), format, length);
        if (*format == '%')
            write_argument(to, specifier, &arguments);
        else
            fwrite(format, 1, length, to);
        format += length;
    }
    va_end(arguments);
}

/* Only a script that bears it runs, so a slip in escaping cannot run a user's text. */
static const char *nonce(void)
{
    static char text[33];

    if (!text[0])
        TEXT_FORMAT(text, "%016" PRIx64 "%016" PRIx64, random_bits(), random_bits());
    return text;
}

static void html_begin(FILE *to, const struct page *page)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
          "form-action 'none'; img-src data:; style-src 'unsafe-inline'",
          to);
    if (page->script)
        fprintf(to, "; script-src 'nonce-%s'", nonce());
    html_printf(to,
                "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<link rel=\"icon\" href=\"data:,\">\n<title>%s</title>\n",
                page->title);
    fprintf(to, "<style>\n%s%s</style>\n</head>\n<body>\n", stylesheet, page->css ? page->css : "");
    html_printf(to, "<header><h1>%s</h1><p class=\"muted\">%s</p></header>\n<main>\n", page->title,
                page->subtitle);
}

int html_save(const char *path, const struct page *page, void (*body)(FILE *to, const void *context),
              const void *context, struct error *error)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);

    if (!memory)
        return fail_memory(error);
    html_begin(memory, page);
    body(memory, context);
    fputs("</main>\n<footer class=\"muted\">Made by prebench " PREBENCH_VERSION "</footer>\n", memory);
    if (page->script)
        fprintf(memory, "<script nonce=\"%s\">\n%s</script>\n", nonce(), page->script);
    fputs("</body>\n</html>\n", memory);
    if (fclose(memory) != 0)
        return fail_memory(error);
    if (text_equal(path, "-"))
        return fwrite(text, 1, length, stdout) == length ? 0 : fail_errno(error, "cannot write the page");
    AUTO_FCLOSE FILE *file = fopen(path, "we");

    if (!file || fwrite(text, 1, length, file) != length || fflush(file) != 0)
        return fail_errno(error, "cannot write %s", path);
    return 0;
}
