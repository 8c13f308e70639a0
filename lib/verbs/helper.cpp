// Sends messages over one RDMA port through the job's own libibverbs. messages.hpp has the protocol.
#include "lib/base/helper.hpp"

#include <infiniband/verbs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "lib/verbs/messages.hpp"

namespace {

using namespace cc::helper;
using namespace cc::verbs::wire;

constexpr std::uint32_t small_bytes = 8, depth = 8, messages_of_exchange = 3;
constexpr int remote_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;

// Posting and polling are inline in the header, and go through the device's own table.
struct Verbs {
  ibv_device** (*list_devices)(int*);
  const char* (*device_name)(ibv_device*);
  ibv_context* (*open_device)(ibv_device*);
  int (*query_port)(ibv_context*, std::uint8_t, ibv_port_attr*);
  int (*query_gid)(ibv_context*, std::uint8_t, int, ibv_gid*);
  ibv_pd* (*make_domain)(ibv_context*);
  ibv_mr* (*register_memory)(ibv_pd*, void*, std::size_t, int);
  ibv_cq* (*make_completions)(ibv_context*, int, void*, ibv_comp_channel*, int);
  ibv_qp* (*make_queue)(ibv_pd*, ibv_qp_init_attr*);
  int (*modify_queue)(ibv_qp*, ibv_qp_attr*, int);
};
Verbs verbs;

bool load_verbs(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  const auto bind = [&]<class Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlvsym(library, name, "IBVERBS_1.1"));
    return function != nullptr;
  };
  return library != nullptr && bind("ibv_get_device_list", verbs.list_devices) &&
         bind("ibv_get_device_name", verbs.device_name) && bind("ibv_open_device", verbs.open_device) &&
         bind("ibv_query_port", verbs.query_port) && bind("ibv_query_gid", verbs.query_gid) &&
         bind("ibv_alloc_pd", verbs.make_domain) && bind("ibv_reg_mr", verbs.register_memory) &&
         bind("ibv_create_cq", verbs.make_completions) && bind("ibv_create_qp", verbs.make_queue) &&
         bind("ibv_modify_qp", verbs.modify_queue);
}

std::uint64_t now_us() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000 + time.tv_nsec / 1000);
}

void say(const auto& message) {
  if (write(STDOUT_FILENO, &message, sizeof message) != sizeof message) _exit(1);
}

struct Queue {
  ibv_qp* pair;
  Endpoint peer;
  bool is_unreachable, is_exchanging;
  Answer answer;
};

class Port {
 public:
  explicit Port(const char** arguments)
      : number_(static_cast<std::uint8_t>(take_number(arguments[3]))),
        gid_index_(static_cast<std::uint8_t>(take_number(arguments[4]))),
        key_index_(static_cast<std::uint16_t>(take_number(arguments[5]))),
        count_(static_cast<std::uint32_t>(take_number(arguments[6]))),
        buffer_bytes_(static_cast<std::uint32_t>(take_number(arguments[7]))) {}

  bool open(const char* library, const char* device) {
    Greeting greeting{};
    greeting.step = open_step_by_step(library, device, greeting.own);
    greeting.error = errno;
    if (const char* problem = greeting.step == Step::library ? dlerror() : nullptr)
      std::memcpy(greeting.loader_error.data(), problem,
                  std::min(std::strlen(problem), greeting.loader_error.size() - 1));
    say(greeting);
    for (std::uint32_t index = 0; index < count_ && greeting.step == Step::done; ++index) {
      Answer answer{};
      answer.number = queues_[index].pair->qp_num;
      say(answer);
    }
    return greeting.step == Step::done;
  }

  void obey(const Command& command) {
    if (command.action == Action::await) return await_exchanges(command);
    if (command.queue >= count_) return;
    Queue& queue = queues_[command.queue];
    queue.answer = {};
    queue.answer.ticket = command.ticket;
    if (command.action == Action::begin) {
      queue.is_exchanging = true;
      return send(queue, IBV_WR_SEND, small_bytes);
    }
    queue.answer.error =
        command.action == Action::connect ? connect(queue, command) : stream(queue, command.limit);
    say(queue.answer);
  }

 private:
  Step open_step_by_step(const char* library, const char* name, Endpoint& own) {
    if (!load_verbs(library)) return Step::library;
    // The library lists only the devices for which it has a provider.
    ibv_device** device = verbs.list_devices(nullptr);
    while (device != nullptr && *device != nullptr && std::strcmp(verbs.device_name(*device), name) != 0)
      ++device;
    if (device == nullptr || *device == nullptr) return Step::provider;
    ibv_context* context = verbs.open_device(*device);
    ibv_gid gid{};
    if (context == nullptr || verbs.query_port(context, number_, &attributes_) != 0 ||
        verbs.query_gid(context, number_, gid_index_, &gid) != 0)
      return Step::device;
    domain_ = verbs.make_domain(context);
    if (domain_ == nullptr) return Step::device;
    region_ = verbs.register_memory(domain_, std::calloc(buffer_bytes_, 1), buffer_bytes_, remote_access);
    if (region_ == nullptr) return Step::memory;
    own = {reinterpret_cast<std::uintptr_t>(region_->addr),
           region_->rkey,
           0,
           attributes_.lid,
           attributes_.active_mtu,
           {}};
    std::memcpy(own.gid.data(), gid.raw, own.gid.size());
    completions_ =
        verbs.make_completions(context, static_cast<int>(count_ * (depth + 2)), nullptr, nullptr, 0);
    queues_ = static_cast<Queue*>(std::calloc(count_, sizeof(Queue)));
    for (std::uint32_t index = 0; index < count_; ++index)
      if (completions_ == nullptr || queues_ == nullptr || !make_queue(queues_[index])) return Step::queues;
    return Step::done;
  }

  // Posts receives for the peer's two messages in advance, so that this end has nothing to do when they come.
  bool make_queue(Queue& queue) {
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = completions_;
    wanted.cap = {depth, 2, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    wanted.sq_sig_all = 1;
    queue.pair = verbs.make_queue(domain_, &wanted);
    ibv_qp_attr first{};
    first.qp_state = IBV_QPS_INIT;
    first.pkey_index = key_index_;
    first.port_num = number_;
    first.qp_access_flags = remote_access;
    constexpr int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    if (queue.pair == nullptr || verbs.modify_queue(queue.pair, &first, mask) != 0) return false;
    ibv_sge whole = part_of_buffer(buffer_bytes_);
    ibv_recv_wr request{count_, nullptr, &whole, 1};
    ibv_recv_wr* refused = nullptr;
    for (int message = 0; message < 2; ++message)
      if (ibv_post_recv(queue.pair, &request, &refused) != 0) return false;
    return true;
  }

  ibv_sge part_of_buffer(std::uint32_t bytes) const {
    return {reinterpret_cast<std::uintptr_t>(region_->addr), bytes, region_->lkey};
  }

  ibv_ah_attr path_to(const Endpoint& peer) const {
    ibv_ah_attr path{};
    path.port_num = number_;
    path.dlid = static_cast<std::uint16_t>(peer.lid);
    path.is_global =
        attributes_.link_layer == IBV_LINK_LAYER_ETHERNET || (attributes_.flags & IBV_QPF_GRH_REQUIRED) != 0;
    std::memcpy(path.grh.dgid.raw, peer.gid.data(), peer.gid.size());
    path.grh.sgid_index = gid_index_;
    path.grh.hop_limit = 255;
    return path;
  }

  int connect(Queue& queue, const Command& command) {
    queue.peer = command.peer;
    // The kernel takes a second to give up on a neighbour, so it is asked only once.
    for (std::uint32_t index = 0; index < count_; ++index)
      if (queues_[index].is_unreachable && queues_[index].peer.gid == queue.peer.gid) return ETIMEDOUT;
    ibv_qp_attr state{};
    state.qp_state = IBV_QPS_RTR;
    state.path_mtu = std::min(attributes_.active_mtu, static_cast<ibv_mtu>(queue.peer.mtu));
    state.dest_qp_num = queue.peer.queue;
    state.max_dest_rd_atomic = state.max_rd_atomic = 1;
    state.min_rnr_timer = 12;
    state.ah_attr = path_to(queue.peer);
    const int error =
        verbs.modify_queue(queue.pair, &state,
                           IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    queue.is_unreachable = error == ETIMEDOUT;
    if (error != 0) return error;
    state.qp_state = IBV_QPS_RTS;
    state.timeout = static_cast<std::uint8_t>(command.limit);
    state.retry_cnt = state.rnr_retry = 7;
    return verbs.modify_queue(queue.pair, &state,
                              IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                  IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  }

  // A request that the library refuses never completes, and so ends as `no_completion`.
  void send(Queue& queue, ibv_wr_opcode operation, std::uint32_t bytes) const {
    ibv_sge part = part_of_buffer(bytes);
    ibv_send_wr request{};
    request.wr_id = static_cast<std::uint64_t>(&queue - queues_);
    request.sg_list = &part;
    request.num_sge = 1;
    request.opcode = operation;
    request.wr.rdma = {queue.peer.buffer, queue.peer.key};
    ibv_send_wr* refused = nullptr;
    ibv_post_send(queue.pair, &request, &refused);
  }

  // The queue whose next message has ended, or null at the deadline. A pause of zero spins.
  Queue* next_completion(std::uint64_t deadline, long pause_us, int& status) const {
    for (ibv_wc completion{}; now_us() < deadline;) {
      const bool found = ibv_poll_cq(completions_, 1, &completion) == 1;
      status = completion.status;
      if (found && completion.wr_id < count_) return &queues_[completion.wr_id];
      if (!found && pause_us > 0) pause_for(pause_us);
    }
    return nullptr;
  }

  void await_exchanges(const Command& command) {
    const std::uint64_t deadline = now_us() + command.limit * std::uint64_t{1000};
    const auto finish = [](Queue& queue, int status) {
      queue.is_exchanging = false;
      queue.answer.error = status;
      say(queue.answer);
    };
    while (std::any_of(queues_, queues_ + count_, [](const Queue& queue) { return queue.is_exchanging; })) {
      int status = 0;
      Queue* queue = next_completion(deadline, 1000, status);
      if (queue == nullptr) break;
      if (status != 0 || ++queue->answer.passed == messages_of_exchange)
        finish(*queue, status);
      else
        send(*queue, queue->answer.passed == 1 ? IBV_WR_SEND : IBV_WR_RDMA_READ, buffer_bytes_);
    }
    for (std::uint32_t index = 0; index < count_; ++index)
      if (queues_[index].is_exchanging) finish(queues_[index], no_completion);
  }

  int await_own(const Queue& queue, std::uint64_t deadline, long pause_us) const {
    int status = 0;
    for (const Queue* found = nullptr; (found = next_completion(deadline, pause_us, status)) != nullptr;)
      if (found == &queue) return status;
    return no_completion;
  }

  int time_round_trips(Queue& queue, std::uint64_t deadline) const {
    for (int trip = 0; trip < 4; ++trip) {
      const std::uint64_t began = now_us();
      send(queue, IBV_WR_RDMA_WRITE, small_bytes);
      if (const int status = await_own(queue, deadline, 0); status != 0) return status;
      const std::uint64_t took = now_us() - began + 1;
      queue.answer.round_trip_us = trip == 0 ? took : std::min(took, queue.answer.round_trip_us);
    }
    return 0;
  }

  // Measures until the last message has arrived, so that none is left to disturb the next round.
  int stream(Queue& queue, std::uint32_t duration_ms) const {
    constexpr std::uint64_t time_to_drain_us = 2'000'000;
    const std::uint64_t deadline = now_us() + duration_ms * std::uint64_t{1000} + time_to_drain_us;
    if (const int status = time_round_trips(queue, deadline); status != 0) return status;
    const std::uint64_t began = now_us();
    for (std::uint32_t message = 0; message < depth; ++message) send(queue, IBV_WR_RDMA_WRITE, buffer_bytes_);
    for (std::uint32_t in_flight = depth; in_flight > 0;) {
      if (const int status = await_own(queue, deadline, 20); status != 0)
        return queue.answer.bytes > 0 ? 0 : status;
      queue.answer.bytes += buffer_bytes_;
      queue.answer.microseconds = now_us() - began;
      if (queue.answer.microseconds / 1000 < duration_ms)
        send(queue, IBV_WR_RDMA_WRITE, buffer_bytes_);
      else
        --in_flight;
    }
    return 0;
  }

  std::uint8_t number_, gid_index_;
  std::uint16_t key_index_;
  std::uint32_t count_, buffer_bytes_;
  ibv_port_attr attributes_{};
  ibv_pd* domain_ = nullptr;
  ibv_mr* region_ = nullptr;
  ibv_cq* completions_ = nullptr;
  Queue* queues_ = nullptr;
};

}  // namespace

int main(int count, const char** arguments) {
  if (count != 8) return 2;
  Port port(arguments);
  if (!port.open(arguments[1], arguments[2])) return 1;
  for (Command command{}; read(STDIN_FILENO, &command, sizeof command) == sizeof command;) port.obey(command);
  return 0;
}
