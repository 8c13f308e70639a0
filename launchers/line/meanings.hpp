// What each known option does to a launch.
#pragma once

#include "clustercheck/starter.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {

class Interpreter {
 public:
  Interpreter(LaunchLine& line, const Grammar& grammar, SettingSources allowed)
      : line_(line), launch_(line.launch), grammar_(grammar), allowed_(std::move(allowed)) {}

  // Applies an option to the program that is being read, and says in `span` which setting the option sets.
  // Throws Error for a senseless value.
  void apply(const std::string& name, const LaunchOption& option, const Strings& values, OptionSpan& span);
  void set_program_variable(const std::string& name, const std::string& value, OptionSpan& span);
  bool is_allowed(const std::string& variable) const { return has(allowed_.variables, variable); }

  std::string app_file;
  bool has_rank_table = false;

 private:
  Strings expand(const std::string& list);
  void apply_to_hosts(const std::string& name, Meaning meaning, const std::string& value, OptionSpan& span);
  void apply_to_placement(const std::string& name, Meaning meaning, const std::string& value,
                          OptionSpan& span);
  void apply_to_environment(Meaning meaning, const Strings& values, OptionSpan& span);
  void set_variable(const std::string& name, const std::string& value, Variables& into,
                    OptionSpan& span) const;
  void export_variable(const std::string& entry, OptionSpan& span);
  void choose_exports(const std::string& list, OptionSpan& span);
  void set_mapping(const std::string& policy);
  void set_ranks_per_host(const std::string& name, const std::string& value);

  LaunchLine& line_;
  Launch& launch_;
  const Grammar& grammar_;
  SettingSources allowed_;
  std::size_t host_words_ = 0;
  int total_ranks_ = 0;
};

}  // namespace cc
