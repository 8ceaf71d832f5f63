# Tests, linters and benchmarks. Each target first installs the Debian packages that it lacks.
CHECKED := $(BUILD)/checked
UNIT_TESTS := $(patsubst tests/unit/%.c,bin/%,$(wildcard tests/unit/test_*.c))
C_FILES := $(wildcard $(addsuffix /*.[ch],spank_prebench cli tests $(addsuffix /*,common spank_prebench watchdogd cli tests tests/gauntlet etc)))
ARCHIVES := $(call archives,$(ALL_FOLDERS))
ALL_BENCHES := calibration images scale sizes profile launch short replay repeats scorecard gauntlet suspicion
SCRIPTS = $(shell grep -rlE --exclude-dir=seeds '^\#!/.*(bash|bats)' .ci etc tests) etc/package/completion.bash

.PHONY: check check-unit check-cli check-cluster check-guest check-release checked unit-tests lint format bench

# They stand in bin/ so that they find the profiles.
$(BUILD)/bin/test_%: $(BUILD)/obj/tests/unit/test_%.o $(BUILD)/obj/tests/unit/support.o $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(OWN_LDFLAGS) $(LDFLAGS) -Wl,--start-group $^ -Wl,--end-group $(LIBS) -lcmocka -o $@
.PRECIOUS: $(BUILD)/obj/%.o
unit-tests: $(addprefix $(BUILD)/,$(UNIT_TESTS))

# The tests run programs that are built with ASan and UBSan. Slurm cannot load ASan, so the plugin has only UBSan.
checked:
	@etc/need-packages build unit bats
	@$(MAKE) -s -j$(JOBS) all
	@$(MAKE) -s -j$(JOBS) BUILD=$(CHECKED) FORTIFY= CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all' \
		unit-tests $(addprefix $(CHECKED)/,$(PROGRAMS) $(DATA))
	@$(MAKE) -s -j$(JOBS) BUILD=$(CHECKED)/plugin CFLAGS='-O1 -g' LDFLAGS=-static-libubsan \
		SANITIZE='-fsanitize=undefined -fno-sanitize-recover=all' $(CHECKED)/plugin/lib/slurm/spank_prebench.so
	@cp -r $(CHECKED)/plugin/lib $(CHECKED)
	@rm -rf $(CHECKED)/sanitizer-reports && mkdir -m 1777 $(CHECKED)/sanitizer-reports

ifdef SANITIZE
$(PLUGIN) $(addprefix $(BUILD)/,$(PROGRAMS)): $(call objects,tests/sanitizer_log.c)
endif

check: check-unit check-cli check-cluster

check-unit: checked
	@failed=; for test in $(UNIT_TESTS); do $(CHECKED)/$$test || failed=1; done; [ -z "$$failed" ]

check-cli: checked
	@etc/need-packages +qemu-user $(if $(filter x86_64,$(shell uname -m)),+gcc-aarch64-linux-gnu +libc6-dev-arm64-cross)
	@etc/need-packages nwchem lammps mpi +gromacs
	PATH="$(abspath $(CHECKED))/bin:$(abspath $(CHECKED))/sbin:$$PATH" \
		bash -o pipefail -c 'bats --tap tests/cli | tests/tap-summary cli'

# Slurm loads PMIx, with which the tests start LAMMPS on two nodes, by the unversioned name in libpmix-dev.
cluster-packages:
	@etc/need-packages cluster nwchem lammps mpi +snakemake +podman +crun +busybox-static +uidmap
	@etc/need-packages +python3-aiosmtpd +openssl +docker-registry +libpmix-dev +strace
	@etc/need-packages +g++ +gfortran +golang-go +chromium +fonts-dejavu-core +gromacs +python3-torch

check-cluster: checked cluster-packages
	@[ -x $(CHECKED)/bin/promtool ] || etc/need-promtool $(CHECKED)/bin/promtool
	@[ -x $(CHECKED)/bin/py-spy ] || etc/need-py-spy $(CHECKED)/bin/py-spy
	@$(if $(filter scrontab,$(FILES)),[ -x $(CHECKED)/bin/scrontab ] || etc/need-scrontab $(CHECKED)/bin/scrontab)
	-@$(if $(filter upgrade,$(or $(FILES),upgrade)),tests/upgrade/build-previous $(CHECKED)/previous)
	tests/cluster/run $(CHECKED) $(FILES)

check-guest: deb
	@etc/need-packages cluster bats guest +libtirpc3 +netbase +strace
	bash -o pipefail -c 'tests/guest/run $(BUILD) $(MACHINES) | tests/tap-summary guest'

# The cluster tests on Debian's newest Slurm, with cgroup v2. It takes hours, so it is not part of CI.
.PHONY: cluster-packages check-newest
check-newest:
	@etc/need-packages guest newest
	tests/newest/run $(FILES)

# Too slow for every change: the packages, systemd with cgroup v2, and each compiler with and without libbpf.
check-release: deb
	@etc/need-packages cluster nwchem bats guest +rpm +podman +crun +git
	DEB=$$(realpath $(BUILD)/deb/*.deb) BUILD=$(BUILD) JOBS=$(JOBS) bats --tap $(if $(FILTER),--filter '$(FILTER)') tests/release

FUZZED := $(BUILD)/fuzzed
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SANITIZE := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
.PHONY: fuzzers check-fuzz fuzz

$(BUILD)/bin/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(call objects,tests/fuzz/support.c tests/fuzz/mutation.c) \
		$(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) -fsanitize=fuzzer $(SANITIZE) $(LDFLAGS) -Wl,--start-group $^ -Wl,--end-group -Wl,--as-needed $(LIBS) -o $@

fuzzers:
	@etc/need-packages build fuzz
	@$(MAKE) -s -j$(JOBS) BUILD=$(FUZZED) CC=clang BPF=0 FORTIFY= CFLAGS='-O1 -gline-tables-only' \
		SANITIZE='$(FUZZ_SANITIZE)' $(addprefix $(FUZZED)/,$(addprefix bin/fuzz_,$(FUZZERS)) $(DATA))

check-fuzz: fuzzers
	tests/fuzz/run $(FUZZED) $(FUZZERS)

fuzz: fuzzers
	FUZZ_SECONDS=$(or $(FUZZ_SECONDS),600) tests/fuzz/run $(FUZZED) $(FUZZERS)

lint:
	@etc/need-packages build unit lint +libopenmpi-dev +libglobalarrays-dev +libomp-dev
	@echo layers; tests/lint-layers
	@echo docs; tests/lint-docs && $(MAKE) -s $(BUILD)/obj/job_options && { $(OPTIONS_PAGE); } | diff doc/options.md -
	@echo clang-format; clang-format --dry-run -Werror $(C_FILES)
	@echo shellcheck; shellcheck -x $(SCRIPTS)
	@echo clang-tidy; $(MAKE) -s -k -j$(JOBS) $(TIDY_TARGETS)

TIDY_FILES := $(addprefix tidy/,$(filter-out %.bpf.c,$(filter %.c,$(C_FILES))))
TIDY_TARGETS += $(TIDY_FILES)
tidy/tests/gauntlet/%: OWN_CPPFLAGS += -fopenmp $(addprefix -isystem ,$(shell mpicc.openmpi --showme:incdirs))
$(TIDY_FILES): tidy/%:
	clang-tidy --quiet $* -- $(OWN_CPPFLAGS) $(WARNINGS) -fno-caret-diagnostics \
		$(if $(ANALYSER_NODES),-Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_NODES))

format:
	@clang-format -i $(C_FILES)

# It stands in bin/ so that it finds the profiles.
$(BUILD)/bin/scorecard: $(call objects,$(wildcard tests/bench/score*.c)) $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(OWN_LDFLAGS) $(LDFLAGS) -Wl,--start-group $^ -Wl,--end-group $(LIBS) -o $@

$(BUILD)/bin/survey-nodes: $(BUILD)/obj/tests/bench/survey_nodes.o $(call archives,watchdogd/verdict $(COMMON))
	@mkdir -p $(@D)
	$(CC) $(OWN_LDFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/bin/steady-triad: $(BUILD)/obj/tests/bench/steady_triad.o $(call archives,spank_prebench/calibration $(COMMON))
	@mkdir -p $(@D)
	$(CC) $(OWN_LDFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/bin/scale-%: $(BUILD)/obj/tests/bench/scale_%.o $(call archives,$(COMMON))
	@mkdir -p $(@D)
	$(CC) $(OWN_LDFLAGS) $(LDFLAGS) -Wl,--start-group $^ -Wl,--end-group $(LIBS) -o $@

bench:
	@etc/need-packages build cluster bench +time +strace
	@$(MAKE) -s -j$(JOBS) all $(addprefix $(BUILD)/bin/,scorecard survey-nodes steady-triad scale-jobs scale-lookup)
	@failed=; for bench in $(or $(BENCHES),$(ALL_BENCHES)); do tests/bench/$$bench $(BUILD) || failed=1; done; [ -z "$$failed" ]
