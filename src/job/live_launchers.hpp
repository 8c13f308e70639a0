// For --hung: finding the user's launcher among this host's processes.
#pragma once

#include "config/options.hpp"
#include "lib/process/process_table.hpp"

namespace cc {

// The user's launchers on this host, without those that a launcher or clustercheck has started. With a
// `job`, only those of that job.
std::vector<ProcessEntry> find_launchers(const std::string& job, Millis limit);

// The scheduler's job whose variables all of them have, or "".
std::string common_job_of(const std::vector<ProcessEntry>& launchers);
// A script whose launcher has ended, and which is stopped. Hydra reads the terminal even from the background,
// and the terminal then stops the script around it.
std::optional<ProcessEntry> find_stopped_script();

// The one that the options mean. For a scheduler's job that runs no launcher, it is the job's script. Throws
// BadUsage, which lists the launchers if there are several.
ProcessEntry choose_launcher(const Options& options);

// Of the schedulers whose jobs --job can name.
std::string titles_with_live_jobs();

bool is_launcher(const ProcessEntry& process);
std::int64_t age_in_seconds(const ProcessEntry& process);

}  // namespace cc
