#include "lib/base/host_range.hpp"

#include <random>

#include "support.hpp"

using namespace cc;

TEST_CASE("ranges expand in Slurm's order, with the lower bound's padding") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"c[08-10]", "c08 c09 c10"},
      {"c[9-011]", "c9 c10 c11"},
      {"c[001-2]", "c001 c002"},
      {"c[7,2],c2", "c7 c2 c2"},
      {"a b,,c,", "a b c"},
      {"c[1-2]-ib", "c1-ib c2-ib"},
      {"x[1-2]y[5-6]", "x1y5 x1y6 x2y5 x2y6"},
      {"[1-2]y[3-4]z[5]", "1y3z5 2y3z5 1y4z5 2y4z5"}};
  for (const auto& [list, names] : cases) CHECK_EQ(join(expand_hosts(list), " "), names);
}

TEST_CASE("bad and absurd ranges are refused") {
  for (const char* list : {"c[5-2]", "c[1-2", "c1]", "c[]", "c[x-y]", "c[1-9/3]", "c[[1]]", "c[1--2]",
                           "c[1-999999999]", "a[1-999]b[1-999]", "c[0-9223372036854775807]"})
    CHECK_MESSAGE(!error_of([&] { expand_hosts(list); }).empty(), list);
}

TEST_CASE("folding") {
  CHECK_EQ(fold_hosts({"c3", "c1", "head", "c2", "c10", "c1"}), "c[1-3,10],head");
  CHECK_EQ(fold_hosts({"c099", "c100", "c9"}), "c[9,099-100]");
  CHECK_EQ(fold_hosts({"c1.rack4", "c2.rack4"}), "c[1-2].rack4");
  CHECK_EQ(fold_hosts({"c1-ib", "c2-ib"}, Folding::trailing_only), "c1-ib,c2-ib");
  CHECK_EQ(fold_briefly(expand_hosts("c[1,3,5,7-9],d"), 6), "c[1,3,5] and 4 more");
}

TEST_CASE("folding and expanding round-trip") {
  std::mt19937 random(7);  // the same cases on every run
  const Strings parts{"", "n", "gpu-", ".a", "0", "00", "1", "9", "10", "99", "100"};
  for (int trial = 0; trial < 1500; ++trial) {
    Strings names(random() % 25);
    for (auto& name : names)
      name = text("{}{}{}{}", parts[random() % parts.size()], random() % 12, parts[random() % parts.size()],
                  parts[random() % 4]);
    Strings again =
        expand_hosts(fold_hosts(names, trial % 2 == 0 ? Folding::anywhere : Folding::trailing_only));
    std::sort(again.begin(), again.end());
    sort_unique(names);
    REQUIRE_EQ(join(again, " "), join(names, " "));
  }
}
