# Advice on where a workload runs best. Only the command uses it.
ARCHIVES := $(BUILD)/obj/advice.a $(ARCHIVES)

$(BUILD)/obj/advice.a: $(call objects,$(wildcard spank_prebench/advice/*.c))
