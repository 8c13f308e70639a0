// Files that are given in a hostfile's place by mistake. Nearly any word could be a host's name, so the words
// of a script or a log would be handed to ssh.
#pragma once

#include <string>

namespace cc {

// Throws Error, with what to type instead, if the file plainly is no list of hosts.
void refuse_other_file(std::string_view content, const std::string& path);

// The words that submit the script, or else run it.
Strings command_for_script(const std::string& path, const std::string& script);

}  // namespace cc
