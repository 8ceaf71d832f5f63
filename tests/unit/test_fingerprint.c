/* The jobs of Snakemake and Nextflow. The scripts are made up, in the forms that those programs write. */
#include "tests/unit/support.h"

#include "common/model/fingerprint.h"

struct name {
    char text[100];
};

static struct name name_of(const char *directory, const char *script)
{
    char rule[RULE_SIZE];
    char fingerprint[20];
    struct name name = {""};

    write_file("script", script);
    if (fingerprint_rule("script", directory, rule, fingerprint, sizeof(fingerprint)))
        TEXT_FORMAT(name.text, "%s~%s", rule, fingerprint);
    return name;
}

#define SNAKEMAKE(file, rest)                                                                                \
    "#!/bin/sh\ncd /p && python -m snakemake --snakefile " file " " rest " --cores all\n"
#define NEXTFLOW(header) "#!/bin/bash\n#SBATCH -J nf-x\n" header "\nset -e\nNXF_DEBUG=${NXF_DEBUG:=0}\n"

static void a_rule_has_one_name_whatever_its_wildcards(void **state)
{
    struct name align = name_of("/p", SNAKEMAKE("'/p/Snakefile'", "--target-jobs 'align:sample=a'"));

    assert_contains(align.text, "snakemake:align~");
    assert_string_equal(name_of("/p", SNAKEMAKE("/p/Snakefile", "--target-jobs align:sample=b")).text,
                        align.text);
    assert_string_equal(
        name_of("/p", SNAKEMAKE("/p/Snakefile", "--allowed-rules align") "# properties = {}\n").text,
        align.text);
    assert_string_not_equal(name_of("/p", SNAKEMAKE("/q/Snakefile", "--target-jobs align:")).text,
                            align.text);
    assert_string_not_equal(name_of("/q", SNAKEMAKE("/p/Snakefile", "--target-jobs align:")).text,
                            align.text);
    /* A user's own script that starts the workflow. */
    assert_string_equal(name_of("/p", SNAKEMAKE("Snakefile", "--allowed-rules align")).text, "");
}

static void a_process_has_one_name_whatever_its_tag_and_its_folder(void **state)
{
    struct name star =
        name_of("/p/work/0a/1234", NEXTFLOW("### ---\n### name: 'RNASEQ:ALIGN:STAR (sample 1)'"));

    assert_contains(star.text, "nextflow:STAR~");
    assert_string_equal(name_of("/p/work/ff/99", NEXTFLOW("# NEXTFLOW TASK: RNASEQ:ALIGN:STAR (2)")).text,
                        star.text);
    assert_string_equal(name_of("/p/work/ff/99", NEXTFLOW("### name: 'RNASEQ:ALIGN:STAR'")).text, star.text);
    assert_string_not_equal(name_of("/p/work/ff/99", NEXTFLOW("### name: 'RNASEQ:OTHER:STAR'")).text,
                            star.text);
    assert_string_not_equal(name_of("/q/work/ff/99", NEXTFLOW("### name: 'RNASEQ:ALIGN:STAR'")).text,
                            star.text);
    assert_string_equal(name_of("/p", "#!/bin/bash\n### name: 'my script'\n").text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_folder(a_rule_has_one_name_whatever_its_wildcards),
        test_in_folder(a_process_has_one_name_whatever_its_tag_and_its_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
