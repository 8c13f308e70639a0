// What of a launch line may go into a trial. Whatever stays out is judged apart, or recorded as unseen.
#pragma once

#include "launchers/line/launch_line.hpp"
#include "lib/process/harm.hpp"

namespace cc {

struct KeptWrappers {
  Strings words;
  bool need_consent = false;
};

class Screening {
 public:
  // Returns a known option's words for the trial, or none.
  Strings screen_option(const LinePart& part);
  // Records this process's variables that the trial will not get.
  void screen_environment();
  // Records those that no rank may try.
  void screen_wrappers_of_program(const Strings& command);
  // Tries the harmless wrappers, and records the others as unseen. With consent, the trial keeps those too.
  KeptWrappers screen_wrappers_of_launcher(const Invocation& invocation, bool has_consent);
  void leave_unseen(const std::string& sentence) { add_once(unseen_, sentence); }

  // As in TrialPlan.
  const Strings& unseen() const { return unseen_; }
  const Strings& file_parameters() const { return file_parameters_; }
  const Variables& failed_wrappers() const { return failed_wrappers_; }
  bool withholds_arguments() const { return withholds_arguments_; }
  bool withholds_code() const { return withholds_code_; }

 private:
  void leave_untried(const std::string& what, const char* reason);
  // Each returns whether the setting may go into the trial.
  bool admit(const std::string& name, Harm harm);
  bool admit_parameter(const std::string& name, const std::string& value);
  bool admit_variable(const std::string& name, const std::string& value);
  std::string screen_export(const std::string& entry);
  Strings screen_exports(const LinePart& part);

  Strings unseen_, file_parameters_;
  Variables failed_wrappers_;
  bool withholds_code_ = false, withholds_arguments_ = false;
};

// A newer release of the launcher may know the option, and do anything with it. So only an option whose
// meaning is known from another launcher goes into a trial, which then quotes this launcher's refusal.
bool is_harmless_unknown_option(const LinePart& part, const Launch& launch, const Grammar& grammar);

}  // namespace cc
