#pragma once

#define PREBENCH_VERSION "0.1.0"
