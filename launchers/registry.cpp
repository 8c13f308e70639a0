// The starters and data planes of this build.
#include "clustercheck/starter.hpp"
#include "launcher_list.hpp"

namespace cc {

#define DECLARE_STARTER(name)       \
  namespace starters::name {        \
  std::vector<StarterKind> kinds(); \
  }
CC_STARTERS(DECLARE_STARTER)
#define DECLARE_PLANE(name) \
  namespace planes::name {  \
  PlaneKind kind();         \
  }
CC_PLANES(DECLARE_PLANE)

const std::vector<StarterKind>& all_starters() {
  static const auto registered = [] {
    std::vector<StarterKind> kinds;
#define ADD_STARTER(name) append(kinds, starters::name::kinds());
    CC_STARTERS(ADD_STARTER)
    return kinds;
  }();
  return registered;
}

const StarterKind& starter_kind(const std::string& name) {
  for (const StarterKind& kind : all_starters())
    if (kind.name == name) return kind;
  throw Error("'{}' is not a launcher that this clustercheck knows", shorten(name, 40));
}

const std::vector<PlaneKind>& all_planes() {
#define ADD_PLANE(name) planes::name::kind(),
  static const std::vector<PlaneKind> registered{CC_PLANES(ADD_PLANE)};
  return registered;
}

std::unique_ptr<DataPlane> choose_plane(const PlaneContext& context) {
  for (const PlaneKind& kind : all_planes())
    if (auto plane = kind.claim(context)) return plane;
  throw std::logic_error("the last data plane must claim every job");
}

}  // namespace cc
