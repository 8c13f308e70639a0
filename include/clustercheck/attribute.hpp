// Attributes: the values that hosts should share with each other, a baseline or a site rule.
#pragma once

#include "clustercheck/finding.hpp"

namespace cc {

// What a value belongs to. image: the installed files. hardware: the machine and its running kernel.
// identity: one host, so it is meant to differ between hosts. session: one login.
CC_ENUM(Scope, image, hardware, identity, session)

// Whether another value means another kind of machine, not a fault. when_common: if several hosts have it.
// incompatible: it does, and is a fault too, unless classes keep the kinds apart.
enum class KindMarker { never, always, when_common, incompatible };

// One difference that the comparator found, for a trait that words its own finding.
struct Difference {
  std::string culprits, reference;  // host names, ready to print
  std::string value, expected;
  std::string key = {};  // of the attribute, where the trait has many instances
};

// How a value is compared with a site's rule, and how it is shown.
enum class Form {
  plain,
  version,    // 2.36 is more than 2.4
  options,    // separated by commas; a rule names the options that must be there
  amount,     // as in "2048 MiB (12.5%)"; a rule bounds either figure, and the value changes by itself
  inventory,  // lines of a name and perhaps a version; changes are shown as added, removed and changed
};

// How a round of patches changes an attribute.
enum class Patching {
  never,
  raises,    // its version, or those in its inventory
  rewrites,  // it is a digest, so only the host's other attributes tell that patches have changed it
};

// Describes one attribute. Its name is stable: baselines and configuration files use it.
struct Trait {
  std::string name;
  std::string label;
  Scope scope = Scope::hardware;
  std::string code = {};  // of the finding when hosts differ; empty if they may differ
  Severity severity = Severity::warning;
  std::string fix = {};
  double tolerance = 0;  // for numbers: 0.05 lets a value be 5% off the reference
  KindMarker marker = KindMarker::never;
  bool across_classes = false;  // compare all hosts, whatever their class or kind
  bool only_when_lower = false;
  Strings masked_by = {};  // earlier traits whose difference explains this one
  void (*reword)(const Difference&, Finding&) = nullptr;
  std::vector<Cause> follows = {};
  Form form = Form::plain;
  Patching patching = Patching::never;
  bool may_appear = false;  // it is no drift if the baseline has absent_value
  // The host alone decides which keys there are, and no option does. --accept then drops those that have
  // gone.
  bool has_keys_of_host = false;
  // For redaction. If the value comes from a fact of a marked type, name the type, as in shape_of<HostName>.
  Shape (*shape)() = form == Form::version || form == Form::inventory ? shape_of<Version>
                                                                      : shape_of<std::string>;
};

// The value of something that is not there. No pattern or bound allows it.
inline const std::string absent_value = "absent";

struct Attribute {
  const Trait* trait;
  std::string value;         // a list has one item per line, and differences show only the changed lines
  std::string shown = {};    // a fuller form for people; not compared
  std::string key = {};      // for a trait with many instances, such as one per network
  bool is_harmless = false;  // a difference does not matter to this job, so it is only a note
};
using Attributes = std::vector<Attribute>;

}  // namespace cc
