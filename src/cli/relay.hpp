// --hung --job: a batch job's launcher runs on the job's first node, so that node is the head of the run.
// This program goes there as a job step, gathers, and sends the snapshot back to be judged here.
#pragma once

#include "cli/gather.hpp"

namespace cc {

// Asks each scheduler that is installed. Throws Error.
std::pair<const Scheduler&, LiveJobs::Batch> find_job(const std::string& id, Millis limit);

// Like gather, for the job of --job. Throws Error.
Snapshot gather_for_batch_job(const Criteria& criteria, Clock::time_point began);

// The program's hidden mode on that node: it reads a request, and prints the snapshot. Throws Error.
constexpr const char* relay_option = "--gather-for-login-node";
int gather_for_login_node();

}  // namespace cc
