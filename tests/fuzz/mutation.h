/* Mutating JSON value by value. Changed bytes alone would seldom get past jansson to our own code. */
#pragma once

#include "common/base/fields.h"

/* libFuzzer's hook. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max, unsigned seed);

/* For that hook. `complete` adds every key that the object's format has, so seeds need not list them. Text
 * that is no JSON object, and a share of the rest, gets libFuzzer's own mutations. */
size_t mutate_json(uint8_t *data, size_t size, size_t max, unsigned seed, void (*complete)(json_t *object));
