// The parts of this check that plan and judge on the head, by file.
#pragma once

#include "paths/facts.hpp"

namespace cc::checks::paths {

// By path, what each host has there.
using SharedPlaces = std::map<std::string, std::map<HostId, const Directory*>>;
// By host, the paths that do not respond.
using Hangs = std::map<HostId, Strings>;

// Whether examine_directory, asked under this label, gave no answer in time.
inline bool directory_hangs(const Cluster& cluster, HostId host, const std::string& label) {
  const Result* result = cluster.evidence.result(result_key(examine_directory.name, label), host);
  return result != nullptr && result->ending == Ending::timed_out;
}

// Who needs a folder. The trial launch says something only about the launcher's needs.
enum class Asker { launcher, job };

// What is wrong with a folder. Hosts with equal problems share a finding.
struct Problem {
  std::string code;
  Severity severity;
  std::string path, what;
  std::string fix;  // empty for a missing working directory, whose fix depends on all hosts
  std::string effect = {};
  bool takes_root = false;  // to make the folder
  Asker asker = Asker::launcher;
  auto operator<=>(const Problem&) const = default;
};

// A problem on one host.
struct PathFault {
  Problem problem;
  const Directory* folder;  // null if there is none

  // As for two folders on one full disk.
  bool has_cause_of(const PathFault& other) const;
};

// A question about one of the job's paths, with one host's answer.
struct Answer {
  Question question;
  const Sighting& sighting;
};

inline bool is_network_type(const std::string& type) {
  return type.starts_with("nfs") || type.starts_with("fuse") || has(split(network_types), type);
}

// mounts.cpp
void judge_mounts(const Cluster& cluster, const SharedPlaces& places, Findings& findings);
void remark_on_unshared(const Cluster& cluster, const SharedPlaces& working, Findings& findings);
Tasks plan_expected_mounts(const Cluster& cluster);
Hangs hanging_expected_mounts(const Cluster& cluster);
std::vector<const Trait*> mount_traits();
Attributes mount_attributes(const Cluster& cluster, HostId host);

// outputs.cpp
Tasks plan_outputs(const Cluster& cluster);
void judge_outputs(const Cluster& cluster, Findings& findings);

// job_paths.cpp
// Of the programs that have ranks on the host.
Strings working_directories_on(const Cluster& cluster, HostId host);
// If the job starts in the head's home, it is no surprise that the ranks run in their own.
bool may_start_in_own_home(const Cluster& cluster, const std::string& directory);
Question question_about(const Cluster& cluster, Use use, const std::string& directory,
                        const std::string& name);
// One answer for each question. A question that the host did not answer was `not_tried`.
std::vector<Answer> answers_of(const Cluster& cluster, HostId host, const std::vector<Question>& questions,
                               std::string_view label);
// Adds a finding about a path of the job. On the hosts where an earlier finding says that a folder above the
// path is missing or not mounted, the new finding is linked to that one, and so is folded into it.
void add_or_link(Finding finding, const std::string& path, Findings& findings);

// How hosts lack a file that the job reads.
struct Absence {
  Sight sight;          // missing or unreadable
  std::string problem;  // as in the Sighting
  auto operator<=>(const Absence&) const = default;
};
// Collects the files that hosts lack. Files of one folder that the same hosts lack in the same way have one
// cause, such as a copy that was not made, and share a finding.
class Absences {
 public:
  void note(HostId host, const Answer& answer);
  // `noun` goes before the path in the message, as in "the input".
  void report(const Cluster& cluster, const std::string& noun, Severity severity, Findings& findings) const;

 private:
  Groups<std::pair<Absence, std::string>> hosts_;
};

// arguments.cpp
Candidates candidates_in_line(const Cluster& cluster);

// enclosed_inputs.cpp
// Returns the programs whose inputs a trial has seen from inside, so that the view from outside does not
// count.
std::set<int> judge_enclosed_inputs(const Cluster& cluster, Findings& findings);

// inputs.cpp
Tasks plan_picking_inputs(const Cluster& cluster);
Tasks plan_inputs_on(const Cluster& cluster, const HostIds& hosts);
void judge_inputs(const Cluster& cluster, Findings& findings);
Hangs hanging_inputs(const Cluster& cluster);

// requirements.cpp
Tasks plan_requirements(const Cluster& cluster);
std::vector<Answer> required_on(const Cluster& cluster, HostId host);
void judge_needs(const Cluster& cluster, Findings& findings);
void note_unseen_requirements(const Cluster& cluster, Findings& findings);
Hangs hanging_requirements(const Cluster& cluster);

// room.cpp
// The working directories that enough hosts can write to for the job to be taken to write there.
std::set<std::string> meant_to_be_written(const SharedPlaces& places);
// For a working directory that can be entered.
std::optional<Problem> problem_with_output(const std::string& path, const Directory& found,
                                           bool is_writable_elsewhere);
std::vector<PathFault> faults_of_written_folders(const Cluster& cluster, HostId host);
void report_on_job_folder(const Cluster& cluster, const Problem& problem, const HostIds& hosts,
                          Findings& findings);

// hangs.cpp
// `places` has the launcher's folders, and `mounts` the mount points that hang under the job's paths.
void judge_hangs(const Hangs& places, const std::vector<Hangs>& mounts, Findings& findings);

}  // namespace cc::checks::paths
