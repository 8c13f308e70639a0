// Sentences about the job's processes.
#pragma once

#include "hung/job_view.hpp"

namespace cc::checks::hung {

using Alike = std::vector<const Seen*>;

HostIds hosts_of(const Alike& group);
std::vector<int> ranks_of(const Alike& group);
// As in "ranks 0-1,3", "orted" or "the ssh to node2".
std::string subject_of(const Alike& group);
// As in "rank 2 on node2 waits to open /tmp/results". The predicate is in the singular.
std::string sentence_about(const JobView& view, const Alike& group, const std::string& predicate);
std::string predicate_for(const Alike& group, const std::string& predicate);

std::string predicate_of_wait(const JobView& view, const Wait& wait);
// As in "is in MPI_Recv, called from solve".
std::string predicate_of_stack(const Stack& stack);
// Without C++'s encoding and parameters.
std::string readable_name(const std::string& symbol);
// As in "40 s", "12 min" or "3 h 5 min".
std::string duration_text(std::int64_t seconds);

}  // namespace cc::checks::hung
