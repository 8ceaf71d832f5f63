# Trial runs through Slurm. Only the command uses them, and they call advice.a.
ARCHIVES := $(BUILD)/obj/sweep.a $(ARCHIVES)

$(BUILD)/obj/sweep.a: $(call objects,$(wildcard spank_prebench/sweep/*.c))

DATA += share/prebench/kubernetes-job.yaml

# Slurm loads PMIx, with which the tests start LAMMPS on two nodes, by its unversioned name.
.PHONY: sweep-test-packages
check-cluster: sweep-test-packages
sweep-test-packages:
	@etc/need-packages +libpmix-dev
