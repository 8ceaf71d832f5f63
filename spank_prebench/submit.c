#include "spank_prebench/submit.h"

#include "common/identity.h"

void submit_check(const struct plugin *plugin)
{
    struct policy policy;
    struct identity self;
    struct subject subject = {0};
    struct settings settings;
    struct error error;

    if (!options_any(&plugin->options) || identity_of_self(&self) < 0)
        return;
    /* A submit host need not have the nodes' policy file. */
    if (plugin_load_policy(plugin, &policy, &error) == -EINVAL)
        plugin_say("the site's policy has a fault, which its admin should mend: %s", error.text);
    policy_identify(&policy, self.uid, self.groups, self.group_count, &subject);
    policy_resolve(&policy, &subject, &plugin->options, &settings);
    /* SPANK does not tell the partition, QOS or account, whose sections could still allow the value. */
    for (int i = 0; i < SETTING_COUNT; i++)
        settings.overruled[i] &= !policy_varies_by_placement(&policy, i);
    plugin_say_overruled(&settings);
    policy_free(&policy);
    identity_free(&self);
}
