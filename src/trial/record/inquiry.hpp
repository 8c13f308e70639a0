// The experiments that follow a trial launch whose failure no rule explains.
#pragma once

#include "trial/record/result.hpp"

namespace cc {

CC_ENUM(SuspectKind, option, variable, login_variable, parameter, limit, library, kernel_setting, way_around)

// Something that an experiment can change. An option or a variable of the launch is left out, and a way
// around is added. What a host has by itself gets a good host's value, or else is left out too.
struct Suspect {
  SuspectKind kind = SuspectKind::option;
  std::string name;        // of a library, its path; of an option, its words without any confidential value
  std::string value = {};  // of an option, all its words
  FilePath file = {};      // that sets a parameter
  HostIds hosts = {};      // that have it, unless it belongs to the launch
  bool is_absent = false;  // these hosts lack what the good host has
  std::optional<HostId> good_host = {};
  std::optional<std::string> good_value = {};  // nothing if the good host lacks the setting
  std::vector<int> words = {};                 // an option's positions in the launch line
  bool can_be_tried = true;
  CC_FIELDS(kind, name, value, file, hosts, is_absent, good_host, good_value, words, can_be_tried)

  bool belongs_to_hosts() const { return !hosts.empty(); }
};

// Positions in Inquiry::suspects, in ascending order.
using Changes = std::vector<int>;

// How an experiment differs from the launch as it was given.
struct Variation {
  HostIds hosts;  // the part of the list to launch on; empty to keep the line's own choice of hosts
  Changes changes = {};
  CC_FIELDS(hosts, changes)
  bool operator==(const Variation&) const = default;
};

struct Experiment {
  Variation variation;
  TrialEnding ending = TrialEnding::undecided;
  std::int64_t duration_ms = 0;
  bool failed_alike = false;  // in the same way as the launch that was given
  CC_FIELDS(variation, ending, duration_ms, failed_alike)
};

CC_ENUM(InquiryEnding, not_made, finished, out_of_time, past_deadline, interrupted)

struct Inquiry {
  InquiryEnding ending = InquiryEnding::not_made;
  HostIds hosts;  // that the launch gives ranks, with one name for each machine
  // A value is saved only if it is no secret, and is part of what the experiments found.
  std::vector<Suspect> suspects;
  std::vector<Experiment> experiments;  // in the order of their launches
  Quotations harmless_lines;            // the launcher printed these in passes on several hosts
  std::optional<HostId>
      compared_with;  // the good host, once the culprits' settings were compared with its own
  CC_FIELDS(ending, hosts, compared_with, suspects, experiments, harmless_lines)

  bool empty() const { return ending == InquiryEnding::not_made; }
};

// As in "--mca coll self", "UCX_TLS=rc in a login" or "btl = self in /etc/openmpi/openmpi-mca-params.conf".
std::string describe_suspect(const Suspect& suspect);
// The corrections to the launch line that make these changes. Those to a host's own settings have none.
Settings settings_for(const Changes& changes, const Inquiry& inquiry, const Settings& ways_around);

}  // namespace cc
