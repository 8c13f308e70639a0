#include "collect/transport/ssh_setups.hpp"

#include "support.hpp"

namespace {

using namespace cc;

// Goes through the targets as a run does, holds every inferred set-up against what the real ssh says,
// and returns the names that were inferred.
std::string inferred_names(const std::string& config, const std::vector<SshTarget>& targets,
                           const std::string& included = "") {
  const Tree tree{{"/included", included}};
  const std::string file = tree.path + "/config";
  replace_file(file, text("Include {}/included\n{}", tree.path, config));
  const Strings ssh{"ssh", "-F", file};
  SshSetups setups(ssh, 30s);
  Strings names;
  for (const auto& target : targets) {
    const SshSetup real = parse_ssh_setup(run(ssh_setup_command(ssh, target), 30s).out);
    REQUIRE_FALSE(real.hostname.empty());
    if (const auto guess = setups.infer(target)) {
      CHECK_MESSAGE((*guess == real), target.name);
      names.push_back(target.name);
    } else {
      setups.learn(target, real);
    }
  }
  return join(names, " ");
}

std::vector<SshTarget> targets_named(std::string_view names) {
  std::vector<SshTarget> targets;
  for (const auto& name : split(names)) targets.push_back({name, "", 0});
  return targets;
}

TEST_CASE("a set-up is shared only among hosts that the configuration treats alike") {
  const auto hosts = targets_named("n1 n2 n3 n4 n5");
  CHECK_EQ(inferred_names("Host n*\n Port 2222\nHost git\n HostName example.org\n", hosts), "n3 n4 n5");
  CHECK_EQ(inferred_names("Match final all\n ProxyJump gate\n", hosts), "n3 n4 n5");
  CHECK_EQ(inferred_names("HOST=\"n4\"\r\n Port 2222\r\n", hosts), "n3 n5");
  CHECK_EQ(inferred_names("Host n? !n4\n ProxyJump n4\n", hosts), "n3 n5");
  CHECK_EQ(inferred_names("", hosts, "Host *3\n UserKnownHostsFile /other\n"), "n4 n5");
  CHECK_EQ(inferred_names("", targets_named("n1 n1 n2 N3 10.1 10.0.0.2")), "10.0.0.2");
  CHECK_EQ(inferred_names("", {{"n1", "", 0}, {"n2", "", 0}, {"n3", "", 2222}, {"n4", "bob", 0}}), "");
  for (const char* config : {"Match host n4\n Port 2222\n", "HostName %h.cluster\n", "HostName n1\n",
                             "HostKeyAlias n1\n", "UserKnownHostsFile /keys/%h\n"})
    CHECK_EQ(inferred_names(config, hosts), "");
}

}  // namespace
