# What the system gets beside the programs, and the packages.
PACKAGE := etc/package
VERSION := $(shell sed -n 's/.*PREBENCH_VERSION "\(.*\)"/\1/p' common/base/version.h)
MAN_PAGES := $(notdir $(wildcard $(PACKAGE)/man/*))
# Each is SOURCE:TARGET, the target below the prefix.
SYSTEM_FILES := $(PACKAGE)/prebench-watchdogd.service:lib/systemd/system/prebench-watchdogd.service \
	$(PACKAGE)/sysusers.conf:lib/sysusers.d/prebench.conf \
	$(PACKAGE)/completion.bash:share/bash-completion/completions/prebench \
	$(foreach page,$(MAN_PAGES),$(BUILD)/man/$(page):share/man/man$(subst .,,$(suffix $(page)))/$(page))

.PHONY: man install-system uninstall-system deb rpm
man: $(addprefix $(BUILD)/man/,$(MAN_PAGES))
all: man
install: install-system
uninstall: uninstall-system

$(BUILD)/obj/job_options: $(call objects,$(PACKAGE)/job_options.c) $(call archives,$(COMMON))
	$(CC) $(OWN_LDFLAGS) $(LDFLAGS) -Wl,--start-group $^ -Wl,--end-group $(LIBS) -o $@

$(BUILD)/man/%: $(PACKAGE)/man/% $(PACKAGE)/make-man $(BUILD)/obj/job_options $(BUILD)/bin/prebench \
		$(BUILD)/sbin/prebench-watchdogd $(BUILD)/share/prebench/prebench.conf
	@mkdir -p $(@D)
	$(PACKAGE)/make-man $(BUILD) $(VERSION) $< >$@.part
	@mv $@.part $@

# The page's own text ends at its first table. `make lint` fails if the tables are out of date.
OPTIONS_PAGE = sed '/^\#\# Job options/,$$d' doc/options.md && $(BUILD)/obj/job_options --tables
.PHONY: options-page
options-page: $(BUILD)/obj/job_options
	{ $(OPTIONS_PAGE); } >$(BUILD)/options.md
	cp $(BUILD)/options.md doc/options.md

install-system: man
	for pair in $(SYSTEM_FILES); do \
		sed 's|@PREFIX@|$(PREFIX)|' "$${pair%:*}" | install -D -m 644 /dev/stdin "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; \
	done

uninstall-system:
	for pair in $(SYSTEM_FILES); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; done

# Such as 22.05, from the headers that the plugin is built with.
SLURM_RELEASE = $(shell number=$$(echo SLURM_VERSION_NUMBER | $(CC) $(CPPFLAGS) -include slurm/slurm.h -E -P - | tail -n 1); \
	printf %d.%02d $$((number >> 16)) $$((number >> 8 & 255)))

deb:
	@etc/need-packages build +dpkg-dev
	@rm -rf $(BUILD)/deb
	$(MAKE) -s -j$(JOBS) install DESTDIR=$(BUILD)/deb/root PREFIX=/usr SLURM_PLUGIN_DIR=/usr/lib/slurm
	$(PACKAGE)/deb/make-deb $(BUILD)/deb $(VERSION) $(SLURM_RELEASE)

rpm:
	rm -rf $(BUILD)/rpm
	mkdir -p $(BUILD)/rpm/SOURCES
	tar -czf $(BUILD)/rpm/SOURCES/prebench-$(VERSION).tar.gz --transform 's|^|prebench-$(VERSION)/|S' \
		Makefile programs.mk layers README.md LICENSE cli common doc etc spank_prebench tests watchdogd
	rpmbuild -ba --define '_topdir $(abspath $(BUILD))/rpm' --define 'slurm_release $(SLURM_RELEASE)' \
		$(if $(filter 0,$(BPF)),--without bpf) $(RPMFLAGS) $(PACKAGE)/prebench.spec
