#pragma once

#include "clustercheck/check.hpp"
#include "lib/program/linking.hpp"

namespace cc::checks::system {

struct Image {
  Version os, glibc;
  bool has_machine_id = false;
  CC_FIELDS(os, glibc, has_machine_id)
};

struct Software {
  Strings missing_tools;
  // Each is a name and a version. Unset if there is no database of dpkg or apk.
  std::optional<Marked<TextKind::version, Strings>> packages;
  std::optional<Marked<TextKind::version, Strings>> rpm_packages;
  Quotation rpm_problem;  // why a database of rpm could not be read
  CC_FIELDS(missing_tools, packages, rpm_packages, rpm_problem)
};

void read_rpm_packages(const Root& root, Millis limit, Software& software);

struct UsersArguments {
  std::string root;
  bool is_gate = false;  // /dev and /run then are not what the nodes will have
  CC_FIELDS(root, is_gate)
};

// A file or a folder that every job needs, and that ordinary users cannot use.
struct Barrier {
  FilePath wanted;
  std::optional<Denial> denial;  // nothing if it is missing
  bool stops_jobs = false;
  CC_FIELDS(wanted, denial, stops_jobs)
};

struct UsersView {
  std::vector<Barrier> barriers;
  ObstaclesByProgram broken_tools;
  FilePath nologin;
  CC_FIELDS(barriers, broken_tools, nologin)
};

UsersView look_as_user(const UsersArguments& arguments, OperationContext& context);
Tasks plan_users_view(const Cluster& cluster);
void judge_users_view(const Cluster& cluster, Findings& findings);

struct Kernel {
  Version release;
  std::string governor, huge_pages;
  std::int64_t memory_mib = 0;
  CC_FIELDS(release, governor, huge_pages, memory_mib)
};

struct Time {
  std::int64_t ms = 0;  // since 1970
  CC_FIELDS(ms)
  void validate() const {
    if (ms < 0) throw Error("a time before 1970");
  }
};

inline constexpr Operation<RootArguments, Image> read_image{"system.image"};
inline constexpr Operation<RootArguments, Software> read_software{"system.software"};
inline constexpr Operation<UsersArguments, UsersView> read_users_view{"system.users-view"};
inline constexpr Operation<NoArguments, Kernel> read_kernel{"system.kernel"};
inline constexpr Operation<NoArguments, Time> read_clock{"system.clock"};

}  // namespace cc::checks::system
