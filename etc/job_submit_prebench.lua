-- Gives jobs whole nodes or whole cores in the controller, where no user can get round it. In job_submit.lua:
--
--   local prebench = dofile("/usr/local/share/prebench/job_submit_prebench.lua")
--   local rules = {exclusive = {"long"}, cores = {"long", "chemistry"}}   -- partitions; "*" is all of them
--
--   function slurm_job_submit(job, partitions, uid) return prebench.submit(job, partitions, rules) end
--   function slurm_job_modify(change, job, partitions, uid) return prebench.modify(change, job, uid, rules) end
local prebench = {}

local WHOLE_NODES = 0 -- as a value of `shared`

local function covers(names, partitions)
    for _, name in ipairs(names or {}) do
        -- A job can name several partitions, and may then run in any of them.
        if name == "*" or string.find("," .. partitions .. ",", "," .. name .. ",", 1, true) then
            return true
        end
    end
    return false
end

local function default_partition(partitions)
    for name, partition in pairs(partitions) do
        if partition.flag_default ~= 0 then
            return name
        end
    end
    return ""
end

function prebench.submit(job, partitions, rules)
    local partition = job.partition or default_partition(partitions)

    if covers(rules.exclusive, partition) then
        job.shared = WHOLE_NODES
    end
    -- The user's own --threads-per-core or --hint wins, as it does in the plugin.
    if covers(rules.cores, partition) and job.threads_per_core == slurm.NO_VAL16 and
        (job.ntasks_per_core == nil or job.ntasks_per_core == slurm.NO_VAL16) then
        job.threads_per_core = 1
    end
    return slurm.SUCCESS
end

-- Slurm lets no user change how a job shares, not even through this script, so one that was submitted elsewhere
-- cannot be moved in.
function prebench.modify(change, job, uid, rules)
    if uid ~= 0 and change.partition and covers(rules.exclusive, change.partition) and
        not covers(rules.exclusive, job.partition or "") then
        slurm.log_user("prebench: jobs in this partition take whole nodes; submit the job there afresh")
        return slurm.ESLURM_ACCESS_DENIED or slurm.ERROR
    end
    return slurm.SUCCESS
end

return prebench
