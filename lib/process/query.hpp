// Clients that put a question to a server, as scontrol and qstat do.
#pragma once

#include "lib/process/process.hpp"

namespace cc {

// Why the client has given no answer: its silence, or else its first complaint.
inline std::string why_unanswered(const Output& told, std::string_view client, std::string_view server) {
  if (!told.status) return text("{} did not answer in time; is {} running?", client, server);
  const Strings complaints = split(told.err + told.out, "\n");
  return complaints.empty() ? text("{} failed", client) : shorten(complaints.front(), 200);
}

}  // namespace cc
