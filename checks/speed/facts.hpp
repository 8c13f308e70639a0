#pragma once

#include "lib/net/sockets.hpp"
#include "lib/verbs/verbs.hpp"

namespace cc::checks::speed {

struct SinkArguments {
  std::string token;
  PortRange ports;
  bool with_ipv6 = false;
  CC_FIELDS(token, ports, with_ipv6)
};
struct Sink {
  int port = 0;  // zero if the range had no free port
  CC_FIELDS(port)
};

struct Stream {
  IpAddress from, to;  // `from` is empty if the kernel chooses
  int port = 0;
  CC_FIELDS(from, to, port)
};
struct StreamArguments {
  std::string token;
  int duration_ms = 0;
  std::vector<Stream> streams;  // all at once
  CC_FIELDS(token, duration_ms, streams)
};

// What the sender measured of one stream. All is zero if it could not connect.
struct Figures {
  std::int64_t kilobits = 0;  // per second
  std::int64_t round_trip_us = 0, packets = 0, resent = 0;
  CC_FIELDS(kilobits, round_trip_us, packets, resent)
};
struct Streamed {
  std::vector<Figures> figures;  // as asked
  CC_FIELDS(figures)
};

// What precedes the number of a scheduler's job; see Scheduler.
struct JobMarks {
  Variables supervisors;
  Strings control_groups;
  CC_FIELDS(supervisors, control_groups)
};

struct Consumer {
  int id = 0;
  std::string name;
  std::int64_t uid = 0, cpu_percent = 0, resident_kib = 0;
  std::string job;  // the id of the scheduler's job, if the process belongs to a job
  CC_FIELDS(id, name, uid, cpu_percent, resident_kib, job)
};
struct Load {
  std::int64_t cpu_percent = 0;  // of one CPU, without our own processes
  std::int64_t total_kib = 0, available_kib = 0;
  Consumer busiest, largest;
  Strings jobs;  // the ids of the scheduler's jobs on the host
  CC_FIELDS(cpu_percent, total_kib, available_kib, busiest, largest, jobs)
};

// The sink stays until it is dismissed, and takes only streams that begin with the run's token.
inline constexpr Operation<SinkArguments, Sink> open_sink{"speed.sink"};
inline constexpr Operation<StreamArguments, Streamed> send_streams{"speed.stream"};
inline constexpr Operation<JobMarks, Load> watch_load{"speed.load"};
inline constexpr verbs::Operations rdma_steps{{"speed.adapters"}, {"speed.open"}, {"speed.send"}};

// The labels of the two stages.
inline constexpr const char* first_stage = "first";
inline constexpr const char* second_stage = "again";

Load measure_load(const JobMarks& marks, OperationContext& context);

}  // namespace cc::checks::speed
