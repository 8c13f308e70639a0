// Where an image's modulefiles are, and which of them are loaded together.
#include <set>

#include "image/modulefiles.hpp"

namespace cc::checks::image {
namespace {

bool makes_available(const Modulefile& parent, const Modulefile& module) {
  return any_in(parent.modules,
                [&](const std::string& folder) { return module.path.starts_with(folder + "/"); });
}

// Takes each module after those that it builds on.
class OrderOfLoading {
 public:
  explicit OrderOfLoading(const std::vector<Modulefile>& all) : all_(all) {}

  void take(const Modulefile& module, bool is_typed) {
    if (!taken_.insert(&module).second) return;
    take_latest([&](const Modulefile& other) { return makes_available(other, module); }, true);
    for (const auto& name : module.loads)
      take_latest([&](const Modulefile& other) { return other.goes_by(name); },
                  has(module.prerequisites, name));
    order.loaded.push_back(&module);
    if (is_typed) order.typed.push_back(&module);
  }

  LoadOrder order;

 private:
  void take_latest(const std::function<bool(const Modulefile&)>& fits, bool is_typed) {
    const Modulefile* latest = nullptr;
    for (const Modulefile& other : all_) {
      if (!fits(other)) continue;
      if (taken_.contains(&other)) return;
      if (latest == nullptr || is_older(base_name(latest->path), base_name(other.path))) latest = &other;
    }
    if (latest != nullptr) take(*latest, is_typed);
  }

  const std::vector<Modulefile>& all_;
  std::set<const Modulefile*> taken_;
};

}  // namespace

ModulePath system_module_path(const Root& root) {
  Strings folders{"/etc/modulefiles",
                  "/usr/share/modulefiles",
                  "/usr/share/Modules/modulefiles",
                  "/usr/share/modules/modulefiles",
                  "/usr/share/lmod/lmod/modulefiles",
                  "/usr/local/Modules/modulefiles"};
  Strings lines;
  for (const char* list : {"/etc/environment-modules/modulespath", "/usr/share/Modules/init/.modulespath",
                           "/etc/lmod/modulespath", "/etc/lmod/.modulespath"})
    append(lines, root.config_lines(list));
  Strings scripts = root.glob("/etc/profile.d/*.sh");
  append(scripts,
         {"/etc/environment-modules/initrc", "/etc/environment-modules/modulerc", "/etc/environment"});
  for (const auto& script : scripts)
    for (const auto& line : root.config_lines(script))
      if (contains_any(line, {"MODULEPATH=", "module use"})) lines.push_back(line);
  for (const auto& word : split(join(lines, " "), " :=\"'{};"))
    if (word.starts_with("/") && word.size() > 1 && !contains(word, "$")) add_once(folders, word);
  return {folders, !any_in(lines, [](const std::string& line) {
            return contains(after(line, "module use"), "$") && !contains(line, "$HOME");
          })};
}

std::vector<const Modulefile*> loaded_with(const Modulefile& module, const std::vector<Modulefile>& all) {
  std::vector<const Modulefile*> loaded{&module};
  for (std::size_t next = 0; next < loaded.size(); ++next) {
    const Modulefile& current = *loaded[next];
    for (const Modulefile& other : all)
      if (makes_available(other, current) ||
          any_in(current.loads, [&](const std::string& name) { return other.goes_by(name); }))
        add_once(loaded, &other);
  }
  return loaded;
}

LoadOrder load_order_of(const Modulefile& module, const std::vector<Modulefile>& all) {
  OrderOfLoading loading(all);
  loading.take(module, /*is_typed=*/true);
  return loading.order;
}

}  // namespace cc::checks::image
