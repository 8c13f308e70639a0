#include <ares.h>
#include <arpa/inet.h>
#include <poll.h>
#include <sys/utsname.h>

#include <list>

#include "dns/facts.hpp"
#include "lib/base/digest.hpp"

namespace cc::checks::dns {
namespace {

constexpr Millis slow_answer = 1s, longest_wait = 50ms;

std::string own_hostname() {
  utsname own{};
  uname(&own);
  return own.nodename;
}

Setup setup_of(const Root& root) {
  Setup setup;
  for (const auto& line : root.config_lines("/etc/nsswitch.conf"))
    if (line.starts_with("hosts:")) setup.order = trim(after(line, ":"));
  const Strings resolver = root.config_lines("/etc/resolv.conf");
  constexpr std::size_t used_by_glibc = 3;
  for (const auto& line : resolver)
    if (line.starts_with("nameserver ") && setup.nameservers.size() < used_by_glibc &&
        (setup.order.empty() || has(split(setup.order), "dns")))
      setup.nameservers.push_back(split(line)[1]);
  // Installers map a host's own name to a loopback address, which says nothing about other names.
  const std::string own = own_hostname();
  Strings lines = root.config_lines("/etc/hosts");
  for (auto& line : lines) {
    if (!is_loopback(before(line, " "))) continue;
    Strings words =
        without(split(line), [&](const std::string& word) { return first_label(word) == first_label(own); });
    line = join(words, " ");
  }
  // The host's own domain is searched where resolv.conf names none.
  setup.digest = short_digest(join(
      {setup.order, join(resolver, "\n"), join(lines, "\n"), after(own, "."), environment("LOCALDOMAIN")},
      "\n\n"));
  return setup;
}

FileEntries file_entries(const Names& wanted, OperationContext& /*context*/) {
  const std::set<std::string> names(wanted.names.begin(), wanted.names.end());
  FileEntries entries;
  for (const auto& line : read_hosts_file())
    for (const auto& name : line.names)
      if (names.contains(name)) entries.addresses.emplace(name, line.address);
  return entries;
}

// One question to one nameserver. c-ares skips NSS, so it explains answers but never gives the verdict.
class Question {
 public:
  Question(const std::string& server, const std::string& name, int family)
      : answer{server, name, ServerState::silent, {}} {
    std::string dns_only = "b";
    ares_options options{};
    options.flags = ARES_FLAG_NOCHECKRESP;  // a server that declines is still alive
    options.timeout = 900;
    options.tries = 2;
    options.lookups = dns_only.data();
    options.sock_state_cb = [](void* self, ares_socket_t socket, int readable, int) {
      static_cast<Question*>(self)->socket_ = readable != 0 ? socket : -1;
    };
    options.sock_state_cb_data = this;
    if (ares_init_options(&channel_, &options,
                          ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_LOOKUPS |
                              ARES_OPT_SOCK_STATE_CB) != ARES_SUCCESS)
      throw Error("cannot set up the DNS client");
    ares_set_servers_ports_csv(channel_, (is_ipv6(server) ? "[" + server + "]" : server).c_str());
    ares_addrinfo_hints hints{};
    hints.ai_family = family;
    hints.ai_flags = ARES_AI_NOSORT;
    ares_getaddrinfo(channel_, name.c_str(), nullptr, &hints, finish, this);
  }
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;
  ~Question() { ares_destroy(channel_); }

  pollfd stream() const { return {done ? -1 : socket_, POLLIN, 0}; }
  void advance(bool readable, Clock::duration waited) {
    waited_ += waited;
    ares_process_fd(channel_, readable ? socket_ : ARES_SOCKET_BAD, ARES_SOCKET_BAD);
  }

  ServerAnswer answer;
  bool done = false;

 private:
  static void finish(void* data, int status, int timeouts, ares_addrinfo* found) {
    auto& self = *static_cast<Question*>(data);
    self.done = true;
    if (status == ARES_ECONNREFUSED && timeouts == 0)
      self.answer.state = ServerState::refuses;
    else if (status != ARES_ECONNREFUSED && status != ARES_ETIMEOUT && status != ARES_EDESTRUCTION)
      self.answer.state = self.waited_ > slow_answer ? ServerState::slow : ServerState::answers;
    for (const auto* node = found == nullptr ? nullptr : found->nodes; node != nullptr; node = node->ai_next)
      add_once(self.answer.addresses, SocketAddress(node->ai_addr).address().to_text());
    if (found != nullptr) ares_freeaddrinfo(found);
  }

  ares_channel channel_ = nullptr;
  ares_socket_t socket_ = -1;
  Clock::duration waited_{};
};

ServerAnswers server_answers(const Names& wanted, OperationContext& context) {
  const auto deadline = Clock::now() + context.limit - 500ms;
  std::list<Question> questions;
  for (const auto& server : setup_of(Root()).nameservers)
    for (const auto& name : wanted.names.empty() ? Strings{own_hostname()} : wanted.names)
      if (is_address(server))
        questions.emplace_back(server, name, wanted.names.empty() ? AF_INET : AF_UNSPEC);
  while (Clock::now() < deadline && any_in(questions, [](const auto& one) { return !one.done; })) {
    std::vector<pollfd> streams;
    for (const auto& question : questions) streams.push_back(question.stream());
    const auto began = Clock::now();
    poll(streams.data(), streams.size(), static_cast<int>(longest_wait.count()));
    // Any time beyond longest_wait was spent waiting for a processor, which is not the server's fault.
    const auto waited = std::min<Clock::duration>(Clock::now() - began, longest_wait);
    auto stream = streams.begin();
    for (auto& question : questions) question.advance((stream++)->revents != 0, waited);
  }
  ServerAnswers result;
  for (const auto& question : questions) {
    const ServerAnswer& answer = question.answer;
    result.answers.push_back(wanted.names.empty() ? ServerAnswer{answer.server, "", answer.state, {}}
                                                  : answer);
  }
  return result;
}

}  // namespace

Implementations operations() {
  return {implement(
              read_setup, [](const RootArguments& where, auto&) { return setup_of(Root(where.root)); },
              Blocking::never),
          implement(search_hosts_file, file_entries, Blocking::never),
          implement(look_up,
                    [](const Names& wanted, OperationContext& context) {
                      return Lookups{resolve(wanted.names, context.limit - 300ms)};
                    }),
          implement(ask_servers, server_answers)};
}

}  // namespace cc::checks::dns
