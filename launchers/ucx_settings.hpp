// UCX's settings, which come from variables and from ucx.conf.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Notes in Launcher::facts where the UCX beside the launcher looks for ucx.conf.
void find_ucx_files(Job& job);
// Of the places that UCX reads, a later one outranks an earlier one.
Strings ucx_files(const Job& job);
// A rank's variables on that host, with the settings of the files beneath them.
Variables ucx_variables(const PlaneContext& context, const HostSettings& host);
// The setting's name, with the file if one sets it.
std::string ucx_origin(const PlaneContext& context, const HostSettings& host, const std::string& name);

// A library that has this text reads ranges such as mlx5_[0-3]:1, as UCX does since 1.22.
constexpr const char* ucx_takes_ranges = "ucs_config_sscanf_allow_list_with_ranges";

}  // namespace cc
