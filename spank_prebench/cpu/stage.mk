# The CPU check. Only prebench-inspect needs libelf.
LIBS += -lelf
PROGRAMS += libexec/prebench/prebench-inspect
ARCHIVES := $(BUILD)/obj/cpu.a $(ARCHIVES)
PLUGIN_ARCHIVES += $(BUILD)/obj/cpu.a

$(BUILD)/obj/cpu.a: $(call objects,$(filter-out %/main.c,$(wildcard spank_prebench/cpu/*.c)))
$(BUILD)/libexec/prebench/prebench-inspect: $(call objects,spank_prebench/cpu/main.c) $(BUILD)/obj/cpu.a \
	$(BUILD)/obj/common.a
