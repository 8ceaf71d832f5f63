/* The features and levels that isa.h knows, and where a CPU shows them. */
#pragma once

enum isa_word {
    CPUID_1_ECX,
    CPUID_1_EDX,
    CPUID_7_EBX,
    CPUID_7_ECX,
    CPUID_7_EDX,
    CPUID_7_1_EAX,
    CPUID_EXTENDED_ECX,
    ARM_HWCAP,
    ARM_HWCAP2,
    ISA_WORD_COUNT
};

/* The bits of XCR0 that show that the kernel saves a feature's registers. Without them it faults. */
enum { SAVES_YMM = 0x6, SAVES_ZMM = 0xe6, SAVES_TILES = 0x60000 };

/* Each table ends with an entry that has no name. */
struct isa_feature {
    const char *name;
    enum isa_word word;
    unsigned bit;
    unsigned saves;
    const char *alias; /* as compilers spell it */
};
extern const struct isa_feature isa_features[];

/* In rising order for each architecture. */
struct isa_level {
    const char *name;
    const char *features;
};
extern const struct isa_level isa_levels[];
