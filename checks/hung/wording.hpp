// Sentences about the job's processes.
#pragma once

#include "hung/job_view.hpp"

namespace cc::checks::hung {

using Alike = std::vector<const Seen*>;

HostIds hosts_of(const Alike& group);
std::vector<int> ranks_of(const Alike& group);
// As in "ranks 0-1,3", "orted" or "the ssh to node2".
std::string subject_of(const Alike& group);
std::string subject_of(const std::vector<int>& ranks);
// As in "rank 2 on node2 waits to open /tmp/results". The predicate is in the singular.
std::string sentence_about(const JobView& view, const Alike& group, const std::string& predicate);
std::string predicate_for(const Alike& group, const std::string& predicate);

std::string predicate_of_wait(const JobView& view, const Wait& wait);
// As in "is in MPI_Recv, called from solve (halo.c:23)".
std::string predicate_of_stack(const Stack& stack);
// As in ", in solve (halo.c:23)"; or "".
std::string place_of(const Seen& seen);
void note_source(const Stack& stack, Finding& finding);
// As in "gzip (process 812 on node2) is stopped by a signal".
std::string describe_link(const JobView& view, const WaitChain::Link& link, HostId host);
// A detail for each process that the member's wait leads to.
void describe_chain(const JobView& view, const Seen& seen, Finding& finding);
// As it is written in C++ or Fortran, without parameters and the compiler's additions.
std::string readable_name(const std::string& symbol);
// As in "40 s", "12 min" or "3 h 5 min".
std::string duration_text(std::int64_t seconds);

}  // namespace cc::checks::hung
