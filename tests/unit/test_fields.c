#include "tests/unit/support.h"

#include "common/base/fields.h"

struct counted {
    int64_t count;
};

static int decode_count(json_int_t count, struct counted *counted)
{
    static const struct field fields[] = {FIELD(struct counted, count), {0}};
    AUTO_JSON json_t *object = json_pack("{s:I}", "count", count);

    return fields_decode(fields, object, counted, NULL);
}

static void a_number_that_could_overflow_is_refused(void **state)
{
    struct counted counted;

    assert_int_equal(decode_count(-FIELD_INT_MAX, &counted), 0);
    assert_int_equal(decode_count(FIELD_INT_MAX, &counted), 0);
    assert_int_equal(counted.count, FIELD_INT_MAX);
    assert_int_equal(decode_count(FIELD_INT_MAX + 1, &counted), -EBADMSG);
    assert_int_equal(decode_count(INT64_MIN, &counted), -EBADMSG);
    assert_int_equal(counted.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_number_that_could_overflow_is_refused)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
