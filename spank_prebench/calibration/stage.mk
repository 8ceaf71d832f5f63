# Calibration: a program of its own, and an archive from which the plugin takes only launch.c.
CALIBRATION := spank_prebench/calibration
PROGRAMS += libexec/prebench/prebench-calibrate
ARCHIVES := $(BUILD)/obj/calibration.a $(ARCHIVES)
PLUGIN_ARCHIVES += $(BUILD)/obj/calibration.a
LIBS += -lpthread

$(BUILD)/obj/calibration.a: $(call objects,$(filter-out %/main.c %/selftest.c,$(wildcard $(CALIBRATION)/*.c)))
$(BUILD)/libexec/prebench/prebench-calibrate: $(call objects,$(CALIBRATION)/main.c) $(ARCHIVES)

# Nodes are compared by these loops, so they must not depend on how a site builds the rest.
$(call objects,$(CALIBRATION)/kernels.c $(CALIBRATION)/patterns.c): override CFLAGS += -O2 -fno-fast-math

ALL_BENCHES += calibration
.PHONY: calibration-test-packages
check-cli: calibration-test-packages
calibration-test-packages:
	@etc/need-packages +qemu-user $(if $(filter x86_64,$(shell uname -m)),+gcc-aarch64-linux-gnu +libc6-dev-arm64-cross)
