// The line protocol between the head and a probe, on the probe's standard streams.
//
//   head to probe   TO BLANK JSON   a request; TO is "*" or comma-separated channel numbers
//                   "!" TEXT        asks for an ECHO; an empty line is a heartbeat
//   probe to head   MARKER ":" WORD [BLANK TEXT]   a control line
//                   MARKER "+" PIECE ... MARKER "." PIECE   a JSON reply
//
// A job step sends its input to every task, hence the addresses, and may cut output at 1,024 bytes, hence the
// pieces. Lines without the marker are noise from rc files.
#pragma once

#include "clustercheck/evidence.hpp"

namespace cc {

// The head works only with a probe of the same version. Raise it whenever a release changes an operation.
constexpr int protocol_version = 3;
constexpr Millis heartbeat_interval = 4s;
// A probe that hears nothing for this long ends itself.
constexpr unsigned probe_patience_seconds = 20;
// How long a probe that is ending waits for an operation that must tidy up.
constexpr Millis time_to_tidy_up = 5s;

struct Request {
  int id = 0;
  std::string operation;
  Value arguments;
  int limit_ms = 0;
  CC_FIELDS(id, operation, arguments, limit_ms)
};

struct Reply {
  int id = 0;
  Ending ending = Ending::answered;
  Value facts;
  std::string error;
  CC_FIELDS(id, ending, facts, error)
};

std::string frame_reply(std::string_view marker, std::string_view json);

// Cuts a byte stream into lines, and a line longer than the limit into pieces.
class LineSplitter {
 public:
  explicit LineSplitter(std::size_t longest = 65536) : longest_(longest) {}
  void feed(std::string_view data, const std::function<void(std::string_view)>& on_line);

 private:
  std::size_t longest_;
  std::string partial_;
};

// Reads one probe's lines in bounded memory.
class FrameReader {
 public:
  struct Event {
    enum class Kind { nothing, control, reply } kind = Kind::nothing;
    std::string word, content;
  };

  explicit FrameReader(std::string marker) : marker_(std::move(marker)) {}
  // Throws Error when a reply, or the noise in all, passes the limit.
  Event read(std::string_view line);
  const std::string& last_noise() const { return last_noise_; }

 private:
  std::string marker_, reply_, last_noise_;
  std::size_t noise_ = 0;
};

}  // namespace cc
