#include "trial/record/inquiry.hpp"

namespace cc {

std::string describe_suspect(const Suspect& suspect) {
  const std::string& name = suspect.name;
  const auto with_value = [&](const char* sign) {
    if (suspect.is_absent) return "no " + name;
    return suspect.value.empty() ? name : name + sign + shorten(suspect.value, 200);
  };
  switch (suspect.kind) {
    case SuspectKind::option:
    case SuspectKind::way_around: return suspect.value.empty() ? name : suspect.value;
    case SuspectKind::variable: return with_value("=");
    case SuspectKind::login_variable: return with_value("=") + " in a login";
    case SuspectKind::parameter: return text("{} in {}", with_value(" = "), suspect.file);
    case SuspectKind::limit: return with_value(" ");
    case SuspectKind::kernel_setting: return with_value(" = ");
    case SuspectKind::library: break;
  }
  if (suspect.is_absent) return name + " missing";
  return (suspect.good_value ? "another " : "an extra ") + name;
}

Settings settings_for(const Changes& changes, const Inquiry& inquiry, const Settings& ways_around) {
  Settings settings;
  for (const int position : changes) {
    const Suspect& suspect = inquiry.suspects[static_cast<std::size_t>(position)];
    if (suspect.kind == SuspectKind::option)
      settings.push_back({.key = text("without word {}", suspect.words.at(0)),
                          .arguments = {},
                          .dropped_words = suspect.words});
    if (suspect.kind == SuspectKind::variable)
      settings.push_back({.key = suspect.name, .arguments = {}, .unsets_variable = true});
    for (const Setting& way : ways_around)
      if (suspect.kind == SuspectKind::way_around && way.key == suspect.name) settings.push_back(way);
  }
  return settings;
}

}  // namespace cc
