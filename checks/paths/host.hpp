// The parts of this check that run on the hosts.
#pragma once

#include "paths/facts.hpp"

namespace cc::checks::paths {

// Room is counted only up to `plenty`, so that hosts with enough of it give the same answer.
inline std::int64_t capped(std::uint64_t bytes, std::int64_t plenty) {
  return static_cast<std::int64_t>(std::min(bytes, static_cast<std::uint64_t>(plenty)));
}

Directory describe_directory(std::string path, std::int64_t plenty);
FolderDetails details_of(const std::string& path, const Directory& directory, std::int64_t plenty);
Quota read_quota(const std::string& folder, const Mount& mount, std::int64_t plenty);
// Writes a block to a file that vanishes by itself. False on an error, which errno tells. NFS has no files
// without a name; with `may_borrow_name`, the file there has one until it is open.
// Throws Error if that name stays.
bool write_nameless_file(const std::string& folder, bool may_borrow_name);

// The path that a rank on this host would mean. This and `look_at` block if a mount hangs.
std::string path_for_rank(const Question& question);
Sighting look_at(const std::string& path, const Question& question);

// Answers every question, and returns before the limit whatever the mounts do.
std::vector<Sighting> look_in_time(const std::vector<Question>& questions, Millis limit);

// For a path that is missing: fills in Sighting::misspelt and meant, if there is such a name.
void look_for_slip(const Question& question, Sighting& sighting);

}  // namespace cc::checks::paths
