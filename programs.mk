# Each program, and the only folders that it is linked from. A later layer is named before an earlier one, so a
# call against the layers does not link.
COMMON := common/ipc common/store common/model common/config common/slurm common/linux common/base
AS_USER := watchdogd/report watchdogd/observe watchdogd/stacks watchdogd/progress common/html
BEFORE_JOB := spank_prebench/image spank_prebench/calibration spank_prebench/cpu spank_prebench/placement
COMMAND := cli/run cli/sweep cli/advice cli/tables watchdogd/notify watchdogd/cluster watchdogd/job \
	watchdogd/verdict $(AS_USER) $(BEFORE_JOB)
DAEMON := watchdogd/daemon watchdogd/notify watchdogd/loop watchdogd/cluster watchdogd/job watchdogd/verdict watchdogd/stacks
ALL_FOLDERS := $(DAEMON) watchdogd/helper watchdogd/profiler watchdogd/survey watchdogd/unwind watchdogd/gpu $(COMMAND) $(COMMON)

# $(call program,PATH,SOURCES,FOLDERS)
define program
PROGRAMS += $(1)
MAINS += $(2)
$(BUILD)/$(1): $(call objects,$(2)) $(call archives,$(3) $(COMMON))
endef
helper_program = $(call program,libexec/prebench/$(1),$(2)/main.c,$(2) $(3))

$(eval $(call program,bin/prebench,$(wildcard cli/*.c cli/check/*.c),$(COMMAND)))
$(eval $(call program,sbin/prebench-watchdogd,watchdogd/daemon/main.c,$(DAEMON)))
$(eval $(call helper_program,prebench-helper,watchdogd/helper,watchdogd/cluster $(AS_USER)))
$(eval $(call helper_program,prebench-profiler,watchdogd/profiler,watchdogd/unwind $(AS_USER)))
$(eval $(call helper_program,prebench-survey,watchdogd/survey,watchdogd/unwind $(AS_USER)))
$(eval $(call helper_program,prebench-gpu,watchdogd/gpu))
$(eval $(call program,libexec/prebench/prebench-courier,$(wildcard watchdogd/sender/*.c),watchdogd/notify))
$(eval $(call helper_program,prebench-topology,spank_prebench/placement))
$(eval $(call helper_program,prebench-inspect,spank_prebench/cpu))
$(eval $(call helper_program,prebench-calibrate,spank_prebench/calibration))
$(eval $(call helper_program,prebench-image,spank_prebench/image))
$(eval $(call program,libexec/prebench/bin/podman,spank_prebench/image/shim.c))
$(PLUGIN): $(call objects,$(wildcard spank_prebench/*.c)) $(call archives,$(BEFORE_JOB) $(COMMON))

# The fields that squeue knows depend on the release, such as 2205. Only the plugin may include Slurm's headers.
$(call objects,common/slurm/job_info.c) tidy/common/slurm/job_info.c: OWN_CPPFLAGS += -DBUILT_FOR_SLURM=$(subst .,,$(SLURM_RELEASE))

# Only the tests build this one.
MAINS += spank_prebench/calibration/selftest.c

# Nodes are compared by these loops, so they must not depend on how a site builds the rest.
$(call objects,$(addprefix spank_prebench/calibration/,kernels.c patterns.c)): override CFLAGS += -O2 -fno-fast-math
