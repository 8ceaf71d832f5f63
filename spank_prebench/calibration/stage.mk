# Calibration: a program of its own, and an archive for the command and the unit tests.
CALIBRATION := spank_prebench/calibration
PROGRAMS += libexec/prebench/prebench-calibrate
ARCHIVES := $(BUILD)/obj/calibration.a $(ARCHIVES)
LIBS += -lpthread

$(BUILD)/obj/calibration.a: $(call objects,$(filter-out %/main.c %/selftest.c,$(wildcard $(CALIBRATION)/*.c)))
$(BUILD)/libexec/prebench/prebench-calibrate: $(call objects,$(CALIBRATION)/main.c) $(ARCHIVES)

# Nodes are compared by these loops, so they must not depend on how a site builds the rest.
$(call objects,$(CALIBRATION)/kernels.c $(CALIBRATION)/patterns.c): override CFLAGS += -O2 -fno-fast-math

# The plugin takes only launch.c. Its object comes after common.a on the command line, so that is named again.
$(PLUGIN): $(call objects,$(CALIBRATION)/launch.c)
$(PLUGIN): private LIBS := $(BUILD)/obj/common.a $(LIBS)

ALL_BENCHES += calibration
.PHONY: calibration-test-packages
check-cli: calibration-test-packages
calibration-test-packages:
	@etc/need-packages +qemu-user $(if $(filter x86_64,$(shell uname -m)),+gcc-aarch64-linux-gnu +libc6-dev-arm64-cross)
