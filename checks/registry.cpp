#include "checks/registry.hpp"

#include "check_list.hpp"

namespace cc {

extern const std::string_view embedded_pages;

#define DECLARE_CHECK(name) \
  namespace checks::name {  \
  const Check& check();     \
  }
CC_CHECKS(DECLARE_CHECK)
#define DECLARE_HEAD_OPERATIONS(name) \
  namespace checks::name {            \
  Implementations head_operations();  \
  }
CC_CHECKS_WITH_HEAD_OPERATIONS(DECLARE_HEAD_OPERATIONS)

const std::vector<RegisteredCheck>& all_checks() {
#define REGISTER(name) {#name, checks::name::check()},
  static const std::vector<RegisteredCheck> registered{CC_CHECKS(REGISTER)};
  return registered;
}

Implementations head_operations() {
  Implementations operations = host_operations();
#define ADD_HEAD_OPERATIONS(name) append(operations, checks::name::head_operations());
  CC_CHECKS_WITH_HEAD_OPERATIONS(ADD_HEAD_OPERATIONS)
  return operations;
}

const std::vector<Explanation>& explanations() {
  static const auto parsed = [] {
    std::vector<Explanation> pages;
    for (auto at = embedded_pages.find("\n## "); at != std::string_view::npos;
         at = embedded_pages.find("\n## ", at + 1)) {
      const std::string section = before(before(embedded_pages.substr(at + 4), "\n## "), "\n# ");
      const std::string content(trim(after(section, "\n")));
      pages.push_back(
          {before(section, "\n"), before(content, "\n"), std::string(trim(after(content, "\n")))});
    }
    return pages;
  }();
  return parsed;
}

const Explanation* explanation_of(std::string_view code) {
  for (const auto& page : explanations())
    if (page.code == code) return &page;
  return nullptr;
}

}  // namespace cc
