// The probe's side: a helper for each port, which later steps reach through its pipes in /proc.
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <list>
#include <set>

#include "lib/base/digest.hpp"
#include "lib/verbs/messages.hpp"
#include "lib/verbs/verbs.hpp"

namespace cc {
extern const std::string_view embedded_verbs_helper;
}

namespace cc::verbs {
namespace {

constexpr Millis time_to_answer = 400ms;

// Messages are small enough for a pipe to keep each whole.
template <class Message>
std::optional<Message> receive(const Fd& stream, Clock::time_point deadline) {
  pollfd readable{stream.get(), POLLIN, 0};
  Message message{};
  if (!stream || poll(&readable, 1, millis_until(deadline)) <= 0 ||
      read(stream.get(), &message, sizeof message) != sizeof message)
    return std::nullopt;
  return message;
}

std::string why_it_stopped(const wire::Greeting& greeting, const std::string& library) {
  if (greeting.step == wire::Step::library) return greeting.loader_error.data();
  if (greeting.step == wire::Step::provider) return library + " has no provider for it";
  return std::strerror(greeting.error);
}

OpenPort await_opening(Process& helper, const PortRequest& request, const std::string& library,
                       Clock::time_point deadline) {
  OpenPort port;
  const auto greeting = receive<wire::Greeting>(helper.out, deadline);
  if (!greeting) {
    read_some(helper.err.get(), port.problem);
    port.problem = port.problem.empty() ? "it did not answer" : shorten(trim(port.problem), 200);
    return port;
  }
  port.opening = static_cast<Opening>(greeting->step);
  if (port.opening != Opening::done) port.problem = why_it_stopped(*greeting, library);
  if (port.opening != Opening::done) return port;
  const wire::Endpoint& own = greeting->own;
  port.process = helper.id();
  port.address = {static_cast<int>(own.lid), static_cast<int>(own.mtu),
                  to_base64(std::string(own.gid.begin(), own.gid.end())), own.buffer, own.key};
  for (int queue = 0; queue < request.queues; ++queue)
    if (const auto answer = receive<wire::Answer>(helper.out, deadline))
      port.queues.push_back(static_cast<int>(answer->number));
  return port;
}

OpenPorts open_ports(const OpenArguments& arguments, OperationContext& context) {
  if (embedded_verbs_helper.empty()) {
    OpenPort unopened;
    unopened.problem = "this clustercheck was built without RDMA; build it with -Drdma=enabled";
    return {std::vector(arguments.ports.size(), unopened)};
  }
  const auto deadline = Clock::now() + context.limit - time_to_answer;
  const std::string library = locate_companion(arguments.library, "libibverbs.so.1", context.limit / 2);
  const MemoryProgram program("clustercheck-verbs", embedded_verbs_helper);
  const auto helpers = std::make_shared<std::list<Process>>();
  for (const PortRequest& request : arguments.ports)
    helpers->emplace_back(
        Command{.argv = {program.path(), library, before(request.port, ":"), after(request.port, ":"),
                         std::to_string(request.gid_index), std::to_string(request.key_index),
                         std::to_string(request.queues), std::to_string(arguments.buffer_bytes)},
                .role = Role::own_program});
  OpenPorts opened;
  for (Process& helper : *helpers)
    opened.ports.push_back(await_opening(helper, arguments.ports[opened.ports.size()], library, deadline));
  // The helpers are never reaped, so no other process can get their ids.
  context.afterwards = [helpers] {
    for (;;) pause();
  };
  return opened;
}

wire::Command command_for(const Orders& orders, const Order& order, std::uint32_t ticket) {
  // An acknowledgement is awaited for 4 microseconds times 2 to this power, eight times over.
  const std::uint32_t exponent = orders.is_patient ? 16 : 15;
  const auto queue = static_cast<std::uint32_t>(order.queue);
  if (orders.verb == Verb::exchange) return {wire::Action::begin, ticket, queue, 0, {}};
  if (orders.verb == Verb::stream)
    return {wire::Action::stream, ticket, queue, static_cast<std::uint32_t>(orders.duration_ms), {}};
  wire::Endpoint peer{order.peer.buffer,
                      static_cast<std::uint32_t>(order.peer.key),
                      static_cast<std::uint32_t>(order.peer_queue),
                      static_cast<std::uint32_t>(order.peer.lid),
                      static_cast<std::uint32_t>(order.peer.mtu),
                      {}};
  from_base64(order.peer.gid).copy(reinterpret_cast<char*>(peer.gid.data()), peer.gid.size());
  return {wire::Action::connect, ticket, queue, exponent, peer};
}

Report report_of(Verb verb, const wire::Answer& answer) {
  constexpr int retries_exceeded = 12;
  Report report{Fate::ok, "", 0, static_cast<std::int64_t>(answer.round_trip_us)};
  if (answer.microseconds > 0)
    report.kilobits = static_cast<std::int64_t>(answer.bytes * 8000 / answer.microseconds);
  if (answer.error == 0) return report;
  if (verb == Verb::connect)
    return {Fate::no_path,
            answer.error == ETIMEDOUT ? "nobody on the link has that address" : std::strerror(answer.error)};
  const bool is_silence = answer.error == wire::no_completion || answer.error == retries_exceeded;
  return {answer.passed == 0 ? Fate::blocked : Fate::large_lost,
          is_silence ? "no answer" : text("completion status {}", answer.error)};
}

// The port's counters, under the names that Soft-RoCE and mlx5 give them. Other jobs' traffic is in them too.
Report read_counters(const std::string& port) {
  const std::string folder = text("/sys/class/infiniband/{}/ports/{}/", before(port, ":"), after(port, ":"));
  const auto sum = [&](const Strings& names) {
    std::int64_t total = 0;
    for (const auto& name : names) total += to_integer(Root().line(folder + name)).value_or(0);
    return total;
  };
  Report counters;
  counters.packets = sum({"hw_counters/sent_pkts", "counters/port_xmit_packets"});
  counters.resent = sum(
      {"hw_counters/completer_retry_err", "hw_counters/packet_seq_err", "hw_counters/local_ack_timeout_err"});
  return counters;
}

class Conversation {
 public:
  explicit Conversation(int process)
      : commands_(open(text("/proc/{}/fd/0", process).c_str(), O_WRONLY | O_CLOEXEC)),
        answers_(open(text("/proc/{}/fd/1", process).c_str(), O_RDONLY | O_CLOEXEC)) {}

  void say(const wire::Command& command) {
    if (!write_all(commands_.get(), {reinterpret_cast<const char*>(&command), sizeof command})) return;
    if (command.action != wire::Action::await) awaited_.insert(command.ticket);
  }

  // Answers that are there already are still taken after the deadline.
  std::optional<wire::Answer> next_answer(Clock::time_point deadline) {
    while (!awaited_.empty()) {
      const auto answer = receive<wire::Answer>(answers_, deadline);
      if (!answer || awaited_.erase(answer->ticket) > 0) return answer;
    }
    return std::nullopt;
  }

 private:
  Fd commands_, answers_;
  std::set<std::uint32_t> awaited_;
};

Reports give_orders(const Orders& orders, OperationContext& context) {
  constexpr Millis longest_exchange = 6s;
  const Millis time = context.limit - time_to_answer;
  const auto deadline = Clock::now() + time;
  const auto first_ticket = static_cast<std::uint32_t>(std::stoul(random_token().substr(0, 7), nullptr, 16));
  std::vector<Report> counters;
  std::map<int, Conversation> helpers;
  for (const Order& order : orders.orders) {
    const auto ticket = first_ticket + static_cast<std::uint32_t>(counters.size());
    counters.push_back(orders.verb == Verb::stream ? read_counters(order.port) : Report{});
    helpers.try_emplace(order.process, order.process).first->second.say(command_for(orders, order, ticket));
  }
  const auto patience = static_cast<std::uint32_t>(std::min(time - time_to_answer, longest_exchange).count());
  for (auto& [process, helper] : helpers)
    if (orders.verb == Verb::exchange) helper.say({wire::Action::await, 0, 0, patience, {}});
  Reports made{std::vector<Report>(orders.orders.size())};
  for (auto& [process, helper] : helpers) {
    while (const auto answer = helper.next_answer(deadline)) {
      const std::size_t position = answer->ticket - first_ticket;
      Report& report = made.reports[position] = report_of(orders.verb, *answer);
      if (orders.verb != Verb::stream) continue;
      const Report now = read_counters(orders.orders[position].port);
      report.packets = now.packets - counters[position].packets;
      report.resent = now.resent - counters[position].resent;
    }
  }
  return made;
}

Adapters read_adapters(const NoArguments& /*none*/, OperationContext& /*context*/) {
  return {ports_in(Root()), geteuid() == 0 ? std::nullopt : soft_limit(RLIMIT_MEMLOCK)};
}

}  // namespace

Implementations implement_all(const Operations& operations) {
  return {implement(operations.read_adapters, read_adapters), implement(operations.open_ports, open_ports),
          implement(operations.give_orders, give_orders)};
}

}  // namespace cc::verbs
