# The program that sends mail and HTTP. Nothing else links libcurl.
COURIER := $(filter-out %/way.c,$(wildcard watchdogd/courier/*.c))
MAINS += $(COURIER)
PROGRAMS += libexec/prebench/prebench-courier

$(BUILD)/libexec/prebench/prebench-courier: private LIBS += -lcurl
$(BUILD)/libexec/prebench/prebench-courier: $(call objects,$(COURIER)) $(BUILD)/obj/watchdogd.a \
	$(BUILD)/obj/common.a
