# The daemon's bench and its programs, and what the fault tests need.
ALL_BENCHES += scale
$(BUILD)/bin/scale-%: $(BUILD)/obj/tests/bench/scale_%.o $(BUILD)/obj/common.a
	@mkdir -p $(@D)
	$(CC) $(OWN_LDFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

.PHONY: scale-programs fault-test-packages
bench: scale-programs
scale-programs:
	@etc/need-packages build +strace
	@$(MAKE) -s -j$(JOBS) $(BUILD)/bin/scale-jobs $(BUILD)/bin/scale-lookup

check-cluster: fault-test-packages
fault-test-packages:
	@etc/need-packages +strace
