#include "collect/probe/protocol.hpp"

namespace cc {

std::string frame_reply(std::string_view marker, std::string_view json) {
  constexpr std::size_t piece = 900;
  std::string frames;
  for (; json.size() > piece; json.remove_prefix(piece))
    frames += text("{}+{}\n", marker, json.substr(0, piece));
  return frames + text("{}.{}\n", marker, json);
}

void LineSplitter::feed(std::string_view data, const std::function<void(std::string_view)>& on_line) {
  while (!data.empty()) {
    const auto end = data.find('\n');
    partial_ += data.substr(0, end);
    data.remove_prefix(end == std::string_view::npos ? data.size() : end + 1);
    if (end != std::string_view::npos || partial_.size() >= longest_) on_line(std::exchange(partial_, {}));
  }
}

FrameReader::Event FrameReader::read(std::string_view line) {
  constexpr std::size_t limit = 1U << 20U;
  // Noise that lacks its final newline runs into our line.
  const auto at = line.find(marker_);
  const std::string_view frame = at == std::string_view::npos ? "" : line.substr(at + marker_.size());
  const bool is_piece = frame.starts_with('+') || frame.starts_with('.');
  noise_ += is_piece ? at : line.size() + 1;
  if (noise_ > limit) throw Error("it sent more than {} of unexpected output", size_text(limit));
  if (frame.starts_with(':')) return {Event::Kind::control, before(frame.substr(1), " "), after(frame, " ")};
  if (!is_piece) {
    if (!trim(line).empty()) last_noise_ = shorten(trim(line), 200);
    return {};
  }
  reply_ += frame.substr(1);
  if (reply_.size() > limit) throw Error("it sent a reply of more than {}", size_text(limit));
  return frame[0] == '+' ? Event{} : Event{Event::Kind::reply, "", std::exchange(reply_, {})};
}

}  // namespace cc
