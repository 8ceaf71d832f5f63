# The build folder has the layout of an installation, so the programs run from it as they are.
PREFIX ?= /usr/local
SLURM_PLUGIN_DIR ?= $(PREFIX)/lib/slurm
BUILD ?= build
JOBS ?= $(shell nproc)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wundef -Wvla -Wpointer-arith -Wimplicit-fallthrough $(if $(WERROR),-Werror)
FORTIFY := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
OWN_CPPFLAGS := -std=gnu11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
OWN_CFLAGS = $(WARNINGS) $(FORTIFY) -fPIC -fvisibility=hidden -fstack-protector-strong -fstack-clash-protection \
	-ffunction-sections -fdata-sections $(SANITIZE)
OWN_LDFLAGS = -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections $(SANITIZE)
# With --as-needed, a program depends only on the libraries that it calls.
LIBS := -ljansson -lpcre2-8 -lz -lsystemd -lhwloc -ldw -lelf -larchive -lcurl -lutil -lpthread -ldl -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
archives = $(patsubst %,$(BUILD)/obj/%.a,$(1))
PLUGIN := $(BUILD)/lib/slurm/spank_prebench.so
DATA := $(patsubst etc/%,share/prebench/%,$(wildcard etc/*.conf etc/*.lua etc/*.yaml etc/crash-messages etc/demo/* etc/profiles/*))
DOCS := README.md LICENSE $(wildcard doc/*.md doc/*.png)

.DEFAULT_GOAL := all
include programs.mk watchdogd/profiler/bpf.mk etc/package/package.mk

.PHONY: all install uninstall clean demo
all: $(PLUGIN) $(addprefix $(BUILD)/,$(PROGRAMS) $(DATA))

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(foreach folder,$(sort $(ALL_FOLDERS)),$(eval $(call archives,$(folder)): \
	$(call objects,$(filter-out $(MAINS) %.bpf.c,$(wildcard $(folder)/*.c)))))
$(BUILD)/obj/%.a:
	rm -f $@
	$(AR) rcs $@ $^

$(addprefix $(BUILD)/,$(PROGRAMS)):
	@mkdir -p $(@D)
	$(CC) -pie $(OWN_LDFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

# Slurm's own programs provide the SPANK functions, so the plugin does not link libslurm.
$(PLUGIN): spank_prebench/exports.map
	@mkdir -p $(@D)
	$(CC) -shared -Wl,--version-script=$(filter %.map,$^) $(OWN_LDFLAGS) $(LDFLAGS) $(filter-out %.map,$^) \
		$(LIBS) -o $@

$(BUILD)/share/prebench/%: etc/%
	@mkdir -p $(@D)
	cp $< $@

# A plugin outside the prefix finds the rest by a link beside it.
install: all
	for file in $(PROGRAMS) $(DATA); do \
		if [ -x "$(BUILD)/$$file" ]; then mode=755; else mode=644; fi; \
		install -D -m $$mode "$(BUILD)/$$file" "$(DESTDIR)$(PREFIX)/$$file" || exit; \
	done
	install -D -m 755 $(PLUGIN) "$(DESTDIR)$(SLURM_PLUGIN_DIR)/spank_prebench.so"
	[ "$(SLURM_PLUGIN_DIR)" = "$(PREFIX)/lib/slurm" ] || \
		ln -sfT "$(PREFIX)" "$(DESTDIR)$(SLURM_PLUGIN_DIR)/spank_prebench.prefix"
	sed -i 's|/usr/local/lib/slurm|$(SLURM_PLUGIN_DIR)|' "$(DESTDIR)$(PREFIX)/share/prebench/plugstack.conf"
	for file in $(DOCS); do install -D -m 644 $$file "$(DESTDIR)$(PREFIX)/share/doc/prebench/$$file" || exit; done

# The policy and the store are the site's, and stay.
uninstall:
	for file in $(PROGRAMS) $(DATA) $(addprefix share/doc/prebench/,$(DOCS)); do \
		rm -f "$(DESTDIR)$(PREFIX)/$$file" || exit; \
	done
	rm -f $(foreach suffix,so prefix,"$(DESTDIR)$(SLURM_PLUGIN_DIR)/spank_prebench.$(suffix)")
	for folder in libexec/prebench share/prebench share/doc/prebench; do \
		[ ! -d "$(DESTDIR)$(PREFIX)/$$folder" ] || find "$(DESTDIR)$(PREFIX)/$$folder" -type d -empty -delete; \
	done

clean:
	rm -rf $(BUILD)

demo:
	@etc/need-packages build cluster nwchem
	@$(MAKE) -s -j$(JOBS) all
	@$(BUILD)/share/prebench/demo/run

include tests/tests.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
