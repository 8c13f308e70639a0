#include "checks/registry.hpp"

#include <list>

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

namespace {

// A check together with another that is a part of it.
class Joined final : public Check {
 public:
  Joined(const Check& whole, const Check& part) : whole_(whole), part_(part) {}

  CheckInfo info() const override { return whole_.info(); }
  Tasks plan(const Cluster& cluster, int round) const override {
    return both(whole_.plan(cluster, round), part_.plan(cluster, round));
  }
  std::vector<const Trait*> traits() const override { return both(whole_.traits(), part_.traits()); }
  Attributes attributes(const Cluster& cluster, HostId host) const override {
    return both(whole_.attributes(cluster, host), part_.attributes(cluster, host));
  }
  void judge(const Cluster& cluster, Findings& findings) const override {
    whole_.judge(cluster, findings);
    part_.judge(cluster, findings);
  }

 private:
  template <class List>
  static List both(List first, const List& second) {
    append(first, second);
    return first;
  }

  const Check &whole_, &part_;
};

std::vector<RegisteredCheck> with_parts_joined(const std::vector<RegisteredCheck>& listed) {
  static std::list<Joined> joined;
  std::vector<RegisteredCheck> checks;
  for (const auto& [name, check] : listed) {
    if (!check.info().part_of.empty()) continue;
    const Check* whole = &check;
    for (const RegisteredCheck& other : listed)
      if (other.check.info().part_of == name) whole = &joined.emplace_back(*whole, other.check);
    checks.push_back({name, *whole});
  }
  return checks;
}

}  // namespace

const std::vector<RegisteredCheck>& all_checks() {
#define REGISTER(name) {#name, checks::name::check()},
  static const std::vector<RegisteredCheck> registered = with_parts_joined({CC_CHECKS(REGISTER)});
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
