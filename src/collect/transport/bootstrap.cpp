#include "collect/transport/transport.hpp"

namespace cc {

extern const std::string_view embedded_bootstrap;

namespace {

// sshd copies its whole backlog for every packet that it adds, so it gets the probe a piece at a time.
// A job step has one input for all its tasks, which cannot wait for each.
std::size_t piece_size(const Delivery& delivery, bool broadcast) {
  return broadcast ? delivery.program.size() : 640U << 10U;
}

std::string on_one_line(std::string_view script) {
  std::string joined;
  for (const auto& written : split(script, "\n")) {
    const std::string line(trim(written));
    if (line.empty() || line.starts_with("#")) continue;
    const bool goes_on =
        one_of(line.substr(line.rfind(' ') + 1), {"{", "do", "then", "else", "&&", "||", "|"});
    joined += line + (goes_on ? " " : "; ");
  }
  return joined;
}

}  // namespace

std::string bootstrap_script(const Delivery& delivery, const Steps* steps) {
  const bool broadcast = steps != nullptr;
  const std::string place =
      broadcast ? text("node=${}; task=${}", steps->variables.node, steps->variables.task) : "node=; task=0";
  const bool keep = delivery.cache || !delivery.installed_path.empty();
  return text(
      "marker={}; size={}; packed={}; piece={}; sum=\"{}\"; name=probe-{}; installed={}; keep={:d}; "
      "all={:d}; "
      "patience={}; {}; {}",
      delivery.marker, delivery.program.size(), delivery.packed.size(), piece_size(delivery, broadcast),
      delivery.checksum, join(split(delivery.checksum), "-"), shell_quote(delivery.installed_path), keep,
      broadcast, broadcast ? 600 : 30, place, on_one_line(embedded_bootstrap));
}

Uploads uploads_of(const Delivery& delivery, bool broadcast) {
  const std::size_t size = piece_size(delivery, broadcast);
  const auto in_pieces = [&](std::string_view bytes, const std::string& form) {
    Upload pieces;
    for (std::size_t at = 0; at < bytes.size(); at += size)
      pieces.push_back(
          std::make_shared<const std::string>((broadcast ? form : "") + std::string(bytes.substr(at, size))));
    return pieces;
  };
  return {in_pieces(delivery.packed, "gzip\n"), in_pieces(delivery.program, "bare\n")};
}

}  // namespace cc
