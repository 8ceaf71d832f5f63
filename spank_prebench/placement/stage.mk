# Placement. Only prebench-topology needs hwloc.
LIBS += -lhwloc
PROGRAMS += libexec/prebench/prebench-topology
ARCHIVES := $(BUILD)/obj/placement.a $(ARCHIVES)
PLUGIN_ARCHIVES += $(BUILD)/obj/placement.a

$(BUILD)/obj/placement.a: $(call objects,$(filter-out %/main.c,$(wildcard spank_prebench/placement/*.c)))
$(BUILD)/libexec/prebench/prebench-topology: $(call objects,spank_prebench/placement/main.c) \
	$(BUILD)/obj/placement.a $(BUILD)/obj/common.a
