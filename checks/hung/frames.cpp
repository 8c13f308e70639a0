// From a rank's frames to the MPI call that it is in, and the user's function that made the call.
#include "hung/host.hpp"
#include "lib/program/program.hpp"

namespace cc::checks::hung {
namespace {

struct Frame {
  std::string state;  // STACK/REGISTERS: digests of the stack from there outwards, and of its registers
  std::string file, offset, symbol;
  std::string source = {};  // FILE:LINE
  std::string inlined =
      {};  // the function that this line is in, if the compiler has copied that into `symbol`
};
using Sample = std::vector<Frame>;  // the innermost frame first

// Fewer samples span too little time to say that a rank stays where it is.
constexpr std::size_t samples_to_be_still = 4;

bool is_in_mpi_library(const Frame& frame) {
  const std::string name = base_name(frame.file);
  return is_mpi_library(name) ||
         starts_with_any(name, {"libmpi_", "libmpich", "libmpicxx", "libmpifort", "mca_"});
}

// What an MPI library or a compiler's runtime brings along, with threads of its own.
bool is_runtime(const std::string& file) {
  const std::string name = base_name(file);
  return is_in_mpi_library({"", file, "", ""}) || name.ends_with("-fi.so") ||
         starts_with_any(name, {"libpmi", "libevent", "libuc", "libfabric", "libpsm", "libibverbs",
                                "librdmacm", "libhcoll", "libiomp", "libomp", "libcuda", "libhsa"});
}

bool is_in_python(const Frame& frame) {
  return contains(frame.file, "/mpi4py/") || starts_with_any(base_name(frame.file), {"python", "libpython"});
}

bool is_in_system_library(const Frame& frame) {
  return starts_with_any(base_name(frame.file), {"libc.", "libc-", "libm.", "libm-", "libpthread", "ld-",
                                                 "[vdso", "libstdc++", "libgfortran", "libgomp"});
}

// MPI_Recv for PMPI_Recv, and for Fortran's mpi_recv_, mpi_recv_f08ts_ and ompi_recv_f; or "". A user's
// function may have a name like Fortran's, so those count only in the library.
std::string call_of(const Frame& frame) {
  const std::string symbol = before(frame.symbol, "@");
  // Open MPI's MPI_Finalize ends with a jump to this, and so leaves no frame.
  if (symbol == "ompi_mpi_finalize") return "MPI_Finalize";
  std::string name = lower(symbol);
  const bool is_of_c = starts_with_any(symbol, {"MPI_", "PMPI_"});
  const bool is_of_fortran =
      starts_with_any(name, {"mpi_", "pmpi_"}) || (name.starts_with("ompi_") && name.ends_with("_f"));
  if (!is_of_c && !(is_of_fortran && is_in_mpi_library(frame))) return "";
  name = before(after(name, "mpi_"), "_f08");
  name.erase(name.find_last_not_of('_') + 1);
  if (name.ends_with("_f")) name.resize(name.size() - 2);
  if (!name.empty()) name.front() = static_cast<char>(std::toupper(name.front()));
  return "MPI_" + name;
}

struct Position {
  std::string call, function;
  std::string state;      // the caller's address, and the digest of its stack
  std::string registers;  // their digest; a sample of a thread that sleeps has none
  std::string source;
  bool moves_data = false;

  bool operator==(const Position& other) const {
    return call == other.call && function == other.function && state == other.state &&
           (registers.empty() || other.registers.empty() || registers == other.registers);
  }
};

// Open MPI polls in libevent, which it may have built into a library of its own.
bool is_event_loop(const Frame& frame) {
  return base_name(frame.file).starts_with("libevent") ||
         contains_any(frame.symbol, {"event_base_loop", "poll_dispatch"});
}

// Inside its call, a rank may copy a large message or apply a reduction, perhaps one of the user's own. The
// C library's copying routines have no public names, and call nothing else.
bool is_moving_data(const Sample& frames, const Frame& caller) {
  const auto is_in_libc = [](const Frame& frame) {
    return starts_with_any(base_name(frame.file), {"libc.", "libc-"});
  };
  const auto is_users = [&](const Frame& frame) {
    return frame.file == caller.file || frame.file == frames.back().file;
  };
  const auto library = std::ranges::find_if(frames, is_in_mpi_library);
  if (library != frames.end() && std::any_of(frames.begin(), library, [&](const Frame& frame) {
        return is_users(frame) && !is_in_libc(frame);
      }))
    return true;
  const Frame& innermost = frames.front();
  // The loop carries no message, and the routine that unlocks its mutex has no public name either.
  if (frames.size() > 1 && is_in_libc(innermost) && is_event_loop(frames[1])) return false;
  const bool is_nameless_leaf = innermost.symbol.empty() && frames.size() > 1 && !is_in_libc(frames[1]);
  if (is_in_libc(innermost))
    return is_nameless_leaf || contains_any(innermost.symbol, {"process_vm_", "memcpy", "memmove"});
  return contains_any(innermost.symbol, {"ompi_op_", "_datatype_copy", "_convertor_", "MPIR_SUM"});
}

// A library between the program and MPI, such as PETSc or HDF5, seldom has lines. The program may.
void name_function(const Sample& frames, Sample::const_iterator caller, Position& position) {
  const auto has_source = [](const Frame& frame) { return !frame.source.empty() && !is_in_python(frame); };
  if (is_in_python(*caller)) {
    position.function = python_code;
    return;
  }
  const auto with_source = std::find_if(caller, frames.end(), has_source);
  const Frame& own = with_source == frames.end() ? *caller : *with_source;
  position.source = own.source;
  position.function = shorten(own.inlined.empty() ? before(own.symbol, "@") : own.inlined, 400);
  // In the user's own code the address changes from moment to moment, and would keep like ranks apart.
  if (position.function.empty())
    position.function = base_name(own.file) + (position.call.empty() ? "" : "+" + own.offset);
}

Position position_in(const Sample& frames) {
  Position position;
  auto caller = frames.begin();
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    const std::string call = call_of(*frame);
    if (call.empty() && !is_in_mpi_library(*frame)) continue;
    if (!call.empty() || position.call.empty()) position.call = call.empty() ? unknown_call : call;
    caller = frame + 1;
  }
  caller = std::find_if_not(caller, frames.end(), is_in_system_library);
  if (caller == frames.end()) return position;
  // The stack ends early, somewhere inside the MPI library.
  if (position.call.empty() && is_runtime(caller->file) &&
      !starts_with_any(base_name(caller->file), {"libiomp", "libomp", "libcuda", "libhsa"})) {
    position.call = unknown_call;
    return position;
  }
  if (caller->state != "?") position.state = caller->offset + " " + before(caller->state, "/");
  position.moves_data = !position.call.empty() && is_moving_data(frames, *caller);
  position.registers = after(caller->state, "/");
  name_function(frames, caller, position);
  return position;
}

}  // namespace

// The lines are "frame STATE OFFSET SYMBOL FILE", perhaps followed by "source FUNCTION FILE:LINE"; "end" or
// "discard" after each sample; "level NAME"; and "obstacle WORDS".
Stack read_samples(std::string_view printed) {
  Stack stack;
  std::vector<Position> positions;
  Sample frames;
  for (const auto& line : split(printed, "\n")) {
    const Strings words = split(line, "\t");
    if (words.size() == 5 && words[0] == "frame")
      frames.push_back({words[1], words[4], words[2], words[3] == "?" ? "" : words[3]});
    if (words.size() == 2 && words[0] == "obstacle") stack.obstacle = words[1];
    if (words.size() == 3 && words[0] == "source" && !frames.empty()) {
      if (words[1] != "?") frames.back().inlined = words[1];
      frames.back().source = words[2];
    }
    if (words.size() == 2 && words[0] == "level")
      stack.thread_level = words[1] == "serial" ? ThreadLevel::serial : ThreadLevel::multiple;
    if (line == "discard") frames.clear();
    if (line == "end") positions.push_back(position_in(std::exchange(frames, {})));
  }
  if (positions.empty()) {
    if (stack.obstacle.empty()) stack.obstacle = "no sample arrived in time";
    return stack;
  }
  const Position& last = positions.back();
  stack = {
      .call = last.call, .function = last.function, .place = last.state, .thread_level = stack.thread_level};
  if (const auto colon = last.source.rfind(':'); colon != std::string::npos) {
    stack.file = shorten(last.source.substr(0, colon), 400);
    stack.line = static_cast<int>(to_integer(last.source.substr(colon + 1)).value_or(0));
  }
  stack.is_still = positions.size() >= samples_to_be_still && !last.call.empty() && !last.state.empty() &&
                   all_in(positions, [&](const Position& position) { return position == last; });
  // A rank that only polls is in such a routine now and then.
  stack.is_still &= std::ranges::count_if(positions, &Position::moves_data) < 2;
  for (std::size_t index = 1; index < positions.size(); ++index) {
    const Position& earlier = positions[index - 1];
    const bool are_whole = !earlier.state.empty() && !positions[index].state.empty();
    stack.has_left_a_call |= are_whole && awaits_other_ranks(earlier.call) && positions[index] != earlier;
  }
  return stack;
}

// The lines are "thread ID FILE", with the library in which the thread sleeps.
std::set<pid_t> threads_of_libraries(std::string_view printed) {
  std::set<pid_t> threads;
  for (const auto& line : split(printed, "\n"))
    if (const Strings words = split(line, "\t");
        words.size() == 3 && words[0] == "thread" && is_runtime(words[2]))
      threads.insert(static_cast<pid_t>(to_integer(words[1]).value_or(0)));
  return threads;
}

}  // namespace cc::checks::hung
