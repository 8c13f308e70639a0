#include "lib/net/resolver.hpp"

#include <poll.h>

#include <list>

#include "lib/net/address.hpp"
#include "lib/process/process_table.hpp"

namespace cc {
namespace {

// One getent call. A batch would silently skip the names that fail.
struct Query {
  Query(Lookup& target, bool hurry)
      : lookup(target),
        hurried(hurry),
        process({{"getent", "ahosts", "--", target.name},
                 hurry ? Variables{{"RES_OPTIONS", "timeout:1 attempts:1"}} : Variables{}}) {}
  Lookup& lookup;
  bool hurried;
  bool is_repeated = false;
  Process process;
  std::string output;
};

void record_answer(const Query& query) {
  for (const auto& line : split(query.output, "\n")) {
    const Strings words = split(line);
    if (words.empty() || !is_address(words[0])) continue;
    add_once(query.lookup.addresses, words[0]);
    if (words.size() > 2 && words[2] != query.lookup.name) query.lookup.canonical = words[2];
  }
  // A hurried query may give up on a server that is only slow, so its failure proves nothing.
  if (!query.hurried || !query.lookup.addresses.empty()) query.lookup.timed_out = false;
}

void await(std::list<Query>& queries, Clock::time_point deadline) {
  while (!queries.empty() && Clock::now() < deadline) {
    std::vector<pollfd> outputs;
    for (const auto& query : queries) outputs.push_back({query.process.out.get(), POLLIN, 0});
    poll(outputs.data(), outputs.size(), millis_until(deadline));
    queries.remove_if([](Query& query) {
      if (!query.lookup.timed_out) return true;
      if (read_some(query.process.out.get(), query.output)) return false;
      record_answer(query);
      return true;
    });
    queries.remove_if([](const Query& query) { return !query.lookup.timed_out; });
  }
}

// Marks and returns the look-ups that wait for a server. A look-up that waits for a processor is left alone,
// since a second query would only add to the load.
std::vector<Lookup*> take_those_to_repeat(std::list<Query>& queries) {
  std::vector<Lookup*> waiting;
  for (Query& query : queries) {
    if (query.hurried || query.is_repeated) continue;
    const auto process = read_process(query.process.id());
    query.is_repeated = !process || !process->is_runnable;
    if (query.is_repeated) waiting.push_back(&query.lookup);
  }
  return waiting;
}

void mark_answers_from_file(std::vector<Lookup>& lookups) {
  for (const auto& line : read_hosts_file())
    for (auto& lookup : lookups)
      if (has(lookup.addresses, line.address))
        for (const auto& name : line.names) lookup.from_file |= lower(name) == lower(lookup.name);
}

}  // namespace

std::vector<Lookup> resolve(const Strings& names, Millis limit) {
  if (names.empty()) return {};
  if (!Root().which("getent", search_path_of_tools())) throw Error("getent is not on the PATH");
  const auto deadline = Clock::now() + limit;
  std::vector<Lookup> lookups(names.size());
  std::list<Query> queries;
  const auto ask = [&](Lookup& lookup, bool hurried) {
    try {
      queries.emplace_back(lookup, hurried).process.in.close();
      queries.back().process.err.close();
    } catch (const Error&) {
      // The login's limits on files or processes are low: finish the others first.
      if (queries.empty()) throw;
      await(queries, deadline);
      if (lookup.timed_out) queries.emplace_back(lookup, hurried);
    }
  };
  for (std::size_t index = 0; index < names.size(); ++index) {
    lookups[index].name = names[index];
    lookups[index].timed_out = true;
    ask(lookups[index], false);
  }
  while (!queries.empty() && Clock::now() < deadline) {
    await(queries, std::min(deadline, Clock::now() + 400ms));
    // A dead first nameserver costs the resolver five seconds, more than a round has.
    for (Lookup* lookup : take_those_to_repeat(queries)) ask(*lookup, true);
  }
  mark_answers_from_file(lookups);
  return lookups;
}

Strings pick_names(const Strings& names, const std::string& database, Millis limit,
                   const std::function<Share(const Output&)>& share_in) {
  if (names.empty()) return {};
  Command command{{"getent", database, "--"}};
  append(command.argv, names);
  const Share share = share_in(run(command, limit, 16U << 20U));
  if (share == Share::none) return {};
  if (share == Share::all || names.size() == 1) return names;
  const auto middle = names.begin() + std::ssize(names) / 2;
  Strings picked = pick_names({names.begin(), middle}, database, limit, share_in);
  append(picked, pick_names({middle, names.end()}, database, limit, share_in));
  return picked;
}

std::vector<HostsLine> read_hosts_file() {
  std::vector<HostsLine> lines;
  for (const auto& line : Root().config_lines("/etc/hosts")) {
    // An IPv6 address has many spellings.
    const auto address = IpAddress::parse(before(line, " "));
    lines.push_back({address ? address->to_text() : before(line, " "), split(after(line, " "))});
  }
  return lines;
}

}  // namespace cc
