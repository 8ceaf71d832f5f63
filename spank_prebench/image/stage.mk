# Images: the program that loads them, which alone needs libarchive, and the podman that a job finds first.
IMAGE := spank_prebench/image
PROGRAMS += libexec/prebench/prebench-image libexec/prebench/bin/podman
ARCHIVES := $(BUILD)/obj/image.a $(ARCHIVES)
PLUGIN_ARCHIVES += $(BUILD)/obj/image.a

$(BUILD)/obj/image.a: $(call objects,$(filter-out %/main.c %/shim.c,$(wildcard $(IMAGE)/*.c)))
$(BUILD)/libexec/prebench/prebench-image: $(call objects,$(IMAGE)/main.c) $(BUILD)/obj/image.a \
	$(BUILD)/obj/common.a
$(BUILD)/libexec/prebench/prebench-image $(BUILD)/bin/test_image: LIBS += -larchive
$(BUILD)/libexec/prebench/bin/podman: $(call objects,$(IMAGE)/shim.c) $(BUILD)/obj/common.a

ALL_BENCHES += images
.PHONY: image-test-packages
check-cluster: image-test-packages
image-test-packages:
	@etc/need-packages +docker-registry
