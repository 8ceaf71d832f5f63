# Trial runs through Slurm. Only the command uses them, and they call advice.a.
ARCHIVES := $(BUILD)/obj/sweep.a $(ARCHIVES)

$(BUILD)/obj/sweep.a: $(call objects,$(wildcard spank_prebench/sweep/*.c))
