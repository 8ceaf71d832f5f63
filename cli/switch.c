/* prebench off, prebench on */
#include "cli/cli.h"
#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/identity.h"
#include "common/base/text.h"
#include "common/store/off_switch.h"

int cli_become_service(const struct invocation *invocation, struct error *error)
{
    CLEANUP(identity_free) struct identity service = {0};
    const char *name = invocation->policy.service_user;
    struct stat store;

    if (!invocation->config)
        return fail(error, -EPERM, "there is no site policy; name one with --config");
    if (identity_of_account(&service, name, NULL) == 0)
        return identity_assume(&service) < 0 ? fail(error, -EPERM, "only root or %s can do this", name) : 0;
    /* The daemons then write as themselves. */
    if (geteuid() == 0 || (stat(invocation->store, &store) == 0 && store.st_uid == geteuid()))
        return 0;
    return fail(error, -EPERM, "only root or the owner of %s can do this", invocation->store);
}

static int turn(const struct invocation *invocation, const struct off_switch *state)
{
    struct error error;

    if (cli_become_service(invocation, &error) < 0)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    if (off_switch_write(invocation->store, state, &error) < 0)
        return cli_fail(EXIT_FAILURE, "%s; without the store, use `switch` in the policy's [site]",
                        error.text);
    if (state->off)
        puts("prebench is off for the whole cluster. `prebench on` undoes this.");
    else if (invocation->policy.switched_off)
        printf("The store's switch is on, but %s still has `switch = off`.\n", invocation->config);
    else
        puts("prebench is on. Jobs that started while it was off stay unwatched.");
    return EXIT_SUCCESS;
}

static int turn_off(struct invocation *invocation)
{
    struct off_switch state = {.off = true, .time = clock_unix_s()};

    for (int i = 0; i < invocation->operand_count; i++)
        if (!TEXT_APPEND(state.reason, "%s%s", i ? " " : "", invocation->operands[i]))
            return cli_fail(EXIT_USAGE, "the reason is longer than %zu bytes", sizeof(state.reason) - 1);
    cli_warn_of_policy(invocation);
    return turn(invocation, &state);
}

static int turn_on(struct invocation *invocation)
{
    return turn(invocation, &(struct off_switch){.off = false});
}

const struct subcommand off_command = {
    .name = "off",
    .operands = "[REASON]",
    .summary = "Switch prebench off for the whole cluster (for admins)",
    .details = "No runaway is stopped from now on. Within six polls, new jobs start as if prebench were not "
               "installed,\n"
               "and those that asked for it get the reason in their output.\n",
    .optional = OPERANDS_ANY,
    .lenient = true,
    .no_json = true,
    .run = turn_off,
};

const struct subcommand on_command = {
    .name = "on",
    .summary = "Switch it on again",
    .no_json = true,
    .run = turn_on,
};
