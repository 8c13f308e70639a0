// The headers that nearly every file reads, which the build compiles once. Each file still includes what it
// uses: the linter reads it without these.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "clustercheck/operation.hpp"
