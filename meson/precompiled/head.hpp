// As host.hpp, with what nearly every file of the head reads besides.
#include "clustercheck/check.hpp"
#include "meson/precompiled/host.hpp"
